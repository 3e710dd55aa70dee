# Software: `torch.compile` with automatic mixed precision, on images with their channels last
#
# Not measured. The compiler moves the channels last in any case, so this is taken to run the same kernels.
format: 1
software: {base: pytorch_compiled_nchw, name: pytorch_compiled_nhwc}

# Software: `torch.compile` with automatic mixed precision, on images with their channels first
#
# It fuses chains of vector operations, leaves products to the libraries, and moves the channels last by itself. The
# constants under `starts` are fitted, to PyTorch 2.9 on a GPU and 2.4 on a CPU. Its training was not measured.
format: 1
software:
  base: pytorch_eager_nhwc
  name: pytorch_compiled_nchw
  kernels:
    convolution_launch: 30 us
  inference:
    fusion: chains
    vector_passes: 1.0
    convolution_speed:
      dense: 1.0
      grouped: 1.0
      depthwise: 1.0
  training:
    attention_efficiency: 0.87    # assumed, as is the next: `general`'s, with its option `compile`
    vector_passes: 0.7
  fits:
    - name: networks
      source: huggingface/pytorch-image-models aa4b5850
      table: serving/networks.csv
      where: [phase=inference]
      starts:
        {kernels.convolution_launch: 30 us, inference.vector_passes: 1, inference.convolution_speed.dense: 1,
         inference.convolution_speed.grouped: 1, inference.convolution_speed.depthwise: 1}

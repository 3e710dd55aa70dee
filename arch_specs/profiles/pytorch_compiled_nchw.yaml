# Software: `torch.compile` with automatic mixed precision, on images with their channels first
#
# It fuses chains of vector operations, leaves products to the libraries, and moves the channels last by itself. The
# constants under `starts` are fitted, to PyTorch 2.9 on a GPU and 2.4 on a CPU. Its training was not measured.
format: 1
software:
  base: pytorch_eager_nhwc
  name: pytorch_compiled_nchw
  kernels:
    convolution_launch: 14 us
  forward:
    fusion: chains
    vector_passes: 0.769
    convolution_speed:
      dense: 1.01
      grouped: 0.958
      depthwise: 0.636
  training:
    attention_efficiency: 0.87    # assumed, as is the next: `general`'s, with its option `compile`
    vector_passes: 0.7
  fits:
    - name: networks
      source: huggingface/pytorch-image-models aa4b5850
      table: serving/networks.csv
      where: [phase=inference]
      sha256: 0b362767bbfcaec3a52e1f8012c6f2db8b921efd769177f421af985eaa93c224
      rows: 150
      covers:
        - {chip: Core i9-10940X, checksum: cc434a30, kernels: [fp32_gemm, fp32_convolution, attention, vector]}
        - {chip: RTX 4090, checksum: ff5182b7, kernels: [gemm, convolution, attention, vector]}
      mape: 0.051
      mape_held_out: 0.058
      starts:
        {kernels.convolution_launch: 30 us, forward.vector_passes: 1, forward.convolution_speed.dense: 1,
         forward.convolution_speed.grouped: 1, forward.convolution_speed.depthwise: 1}

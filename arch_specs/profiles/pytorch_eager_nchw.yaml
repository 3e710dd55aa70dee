# Software: eager PyTorch with automatic mixed precision, on images in its default layout, with their channels first
#
# The matrix cores want channels last, so convolutions larger than 1x1 transpose their tensors.
# The constants under `starts` are fitted.
format: 1
software:
  base: pytorch_eager_nhwc
  name: pytorch_eager_nchw
  forward:
    layout_passes: 0.914
    convolution_speed:
      dense: 0.901
      grouped: 0.872
      depthwise: 0.778
  training:
    attention_efficiency: 0.194
    vector_passes: 2.03
    convolution_speed:
      dense: 0.798
      grouped: 1.14
      depthwise: 0.172
  fits:
    - name: networks
      source: huggingface/pytorch-image-models aa4b5850
      table: serving/networks.csv
      where: [phase=inference]
      sha256: 0b362767bbfcaec3a52e1f8012c6f2db8b921efd769177f421af985eaa93c224
      rows: 150
      covers:
        - {chip: RTX 3090, checksum: 5db1b41b, kernels: [gemm, convolution, attention, vector]}
        - {chip: RTX 4090, checksum: ff5182b7, kernels: [gemm, convolution, attention, vector]}
      mape: 0.042
      mape_held_out: 0.044
      starts:
        {forward.layout_passes: 1, forward.convolution_speed.dense: 1,
         forward.convolution_speed.grouped: 1, forward.convolution_speed.depthwise: 1}
    - name: network training
      source: huggingface/pytorch-image-models aa4b5850
      table: serving/networks.csv
      where: [phase=training]
      sha256: 0b362767bbfcaec3a52e1f8012c6f2db8b921efd769177f421af985eaa93c224
      rows: 45
      covers:
        - {chip: RTX 3090, checksum: 5db1b41b, kernels: [gemm, convolution, attention, vector]}
      mape: 0.07
      mape_held_out: 0.079
      starts:
        {training.attention_efficiency: 0.3, training.vector_passes: 1.5, training.convolution_speed.dense: 0.8,
         training.convolution_speed.grouped: 1, training.convolution_speed.depthwise: 0.5}

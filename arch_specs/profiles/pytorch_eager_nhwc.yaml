# Software: eager PyTorch with automatic mixed precision, on images with their channels last
#
# The constants under `starts` are fitted: those of inference to PyTorch 2.4, and those of training to 1.12, whose
# attention was not yet fused. The rest are assumed from how it works.
format: 1
software:
  base: pytorch
  name: pytorch_eager_nhwc
  kernels:
    convolution_launch: 13.3 us
    vector_l2_share: 0.481
  forward:
    autocast: true
    keeps_on_chip: false          # it plans nothing: a kernel finds in the cache what happens to be there
    convolution_speed:
      grouped: 1.32
      depthwise: 1.07
  training:
    sustained_share: 1            # no links are busy
    product_efficiency: 0.954
    attention_efficiency: 0.172
    vector_passes: 1.35
    optimizer_passes: 2.06
    convolution_speed:
      grouped: 0.822
      depthwise: 0.234
  fits:
    - name: networks
      source: huggingface/pytorch-image-models aa4b5850
      table: serving/networks.csv
      where: [phase=inference]
      sha256: 0b362767bbfcaec3a52e1f8012c6f2db8b921efd769177f421af985eaa93c224
      rows: 375
      covers:
        - {chip: RTX 3090, checksum: 5db1b41b, kernels: [gemm, convolution, attention, vector]}
        - {chip: RTX 4090, checksum: ff5182b7, kernels: [gemm, convolution, attention, vector]}
      mape: 0.036
      mape_held_out: 0.039
      starts:
        {kernels.vector_l2_share: 0.5, kernels.convolution_launch: 30 us, forward.convolution_speed.grouped: 1,
         forward.convolution_speed.depthwise: 1}
    - name: network training
      source: huggingface/pytorch-image-models aa4b5850
      table: serving/networks.csv
      where: [phase=training]
      sha256: 0b362767bbfcaec3a52e1f8012c6f2db8b921efd769177f421af985eaa93c224
      rows: 89
      covers:
        - {chip: RTX 3090, checksum: 5db1b41b, kernels: [gemm, convolution, attention, vector]}
      mape: 0.058
      mape_held_out: 0.066
      starts:
        {training.product_efficiency: 0.95, training.attention_efficiency: 0.3, training.vector_passes: 1.3,
         training.optimizer_passes: 2, training.convolution_speed.grouped: 1,
         training.convolution_speed.depthwise: 0.5}

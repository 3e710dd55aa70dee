# Software: eager PyTorch with automatic mixed precision, on images with their channels last
#
# The constants under `starts` are fitted: those of inference to PyTorch 2.4, and those of training to 1.12, whose
# attention was not yet fused. The rest are assumed from how it works.
format: 1
software:
  base: pytorch
  name: pytorch_eager_nhwc
  kernels:
    vector_l2_share: 0.5
  inference:
    autocast: true
    keeps_on_chip: false          # it plans nothing: a kernel finds in the cache what happens to be there
    vector_passes: 1.0
    convolution_speed:
      grouped: 1.0
      depthwise: 1.0
  training:
    sustained_share: 1            # no links are busy
    product_efficiency: 0.95
    attention_efficiency: 0.3
    vector_passes: 1.3
    optimizer_passes: 2
    convolution_speed:
      grouped: 1.0
      depthwise: 0.5
  fits:
    - name: networks
      source: huggingface/pytorch-image-models aa4b5850
      table: serving/networks.csv
      where: [phase=inference]
      starts:
        {kernels.vector_l2_share: 0.5, inference.vector_passes: 1, inference.convolution_speed.grouped: 1,
         inference.convolution_speed.depthwise: 1}
    - name: network training
      source: huggingface/pytorch-image-models aa4b5850
      table: serving/networks.csv
      where: [phase=training]
      starts:
        {training.product_efficiency: 0.95, training.attention_efficiency: 0.3, training.vector_passes: 1.3,
         training.optimizer_passes: 2, training.convolution_speed.grouped: 1,
         training.convolution_speed.depthwise: 0.5}

# Software: eager PyTorch with automatic mixed precision, on images in its default layout, with their channels first
#
# The matrix cores want channels last, so convolutions transpose their tensors. The constants under `starts` are fitted.
format: 1
software:
  base: pytorch_eager_nhwc
  name: pytorch_eager_nchw
  inference:
    vector_passes: 1.0
    layout_passes: 0.6
    convolution_speed:
      dense: 1.0
      grouped: 1.0
      depthwise: 1.0
  training:
    attention_efficiency: 0.3
    vector_passes: 1.5
    convolution_speed:
      dense: 0.8
      grouped: 1.0
      depthwise: 0.5
  fits:
    - name: networks
      source: huggingface/pytorch-image-models aa4b5850
      table: serving/networks.csv
      where: [phase=inference]
      starts:
        {inference.vector_passes: 1, inference.layout_passes: 0.6, inference.convolution_speed.dense: 1,
         inference.convolution_speed.grouped: 1, inference.convolution_speed.depthwise: 1}
    - name: network training
      source: huggingface/pytorch-image-models aa4b5850
      table: serving/networks.csv
      where: [phase=training]
      starts:
        {training.attention_efficiency: 0.3, training.vector_passes: 1.5, training.convolution_speed.dense: 0.8,
         training.convolution_speed.grouped: 1, training.convolution_speed.depthwise: 0.5}

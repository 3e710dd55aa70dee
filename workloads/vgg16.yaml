# VGG-16 on ImageNet: 138 M parameters, 15.5 GMAC an image
format: 1
workload:
  name: vgg16
  family: vgg
  depths: [2, 2, 3, 3, 3]
  global_batch: 256
  samples: 1_281_167
  epochs: 74
  optimizer: sgd

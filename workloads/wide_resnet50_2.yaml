# Wide ResNet-50-2 on ImageNet: 68.9 M parameters, 11.4 GMAC an image
format: 1
workload:
  name: wide_resnet50_2
  base: resnet50
  base_width: 128

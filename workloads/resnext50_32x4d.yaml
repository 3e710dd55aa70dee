# ResNeXt-50 (32x4d) on ImageNet: 25.0 M parameters, 4.23 GMAC an image
format: 1
workload:
  name: resnext50_32x4d
  base: resnet50
  groups: 32
  base_width: 4

# ResNet-18 on ImageNet: 11.7 M parameters, 1.81 GMAC an image
format: 1
workload:
  name: resnet18
  base: resnet50
  block: basic
  depths: [2, 2, 2, 2]

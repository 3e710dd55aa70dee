# MobileNetV1 on ImageNet: 4.2 M parameters, 0.57 GMAC an image
format: 1
workload:
  name: mobilenet_v1
  base: mobilenet_v2
  family: mobilenet_v1

# MobileNetV3-Small on ImageNet: 2.5 M parameters, 0.057 GMAC an image
format: 1
workload:
  name: mobilenet_v3_small
  base: mobilenet_v2
  family: mobilenet_v3_small

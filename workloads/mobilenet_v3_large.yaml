# MobileNetV3-Large on ImageNet: 5.5 M parameters, 0.22 GMAC an image
format: 1
workload:
  name: mobilenet_v3_large
  base: mobilenet_v2
  family: mobilenet_v3_large

# ViT-H/14 on ImageNet: 632 M parameters (Dosovitskiy et al., 2021)
format: 1
workload:
  base: vit_base
  name: vit_huge
  layers: 32
  hidden: 1280
  heads: 16
  patch_size: 14
  training_notes:
    - 300 epochs of ImageNet are assumed, as for the smaller sizes; the paper trains this one on larger sets

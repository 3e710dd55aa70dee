format: 1
chip: chip.yaml
workload: model.yaml
devices: 512
network:                          # innermost first; bandwidth is one device's, one way
  - {name: node, topology: switch, size: 8, bandwidth: 450 GB/s}
  - {name: fabric, topology: fat_tree, size: auto, bandwidth: 400 Gb/s}
software: megatron

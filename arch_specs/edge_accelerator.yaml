# An Eyeriss-like chip running ResNet-50: what does more silicon buy?
format: 1
chip: eyeriss
workload: {base: resnet50, precision: int16}
task: map                         # each layer alone; `infer` fuses layers and keeps tensors on chip
mapping: {objective: edp}         # every layer of every design gets its proven best mapping

explore:
  vary:
    chip.levels.dram.bandwidth: [1.6 GB/s, 3.2 GB/s, 6.4 GB/s]
    chip.levels.buffer.size: [16 KiB, 32 KiB, 64 KiB, 108 KiB, 256 KiB]
    chip.levels.buffer.fanout.x: [7, 14, 16, 28]
    chip.levels.buffer.fanout.y: [8, 12, 16, 32]
    chip.levels.weight_spad.size: [64 B, 128 B, 256 B, 448 B]
  minimize: [area_mm2, time_s, energy_j]
  evaluations: 200

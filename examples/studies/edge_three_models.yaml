# One edge chip must run ResNet-50, BERT and MobileNetV2. Which array and buffer suit all three?
format: 1
chip: eyeriss
task: map                         # each layer alone; `infer` fuses layers and keeps tensors on chip
mapping: {objective: edp}         # every layer of every design gets its proven best mapping
workloads:                        # a bare metric is their geometric mean; `bert.time_s` is one's own
  - {name: resnet, base: resnet50, precision: int16}
  - {name: bert, base: bert_base, precision: int16, seq_len: 128}
  - {name: mobilenet, base: mobilenet_v2, precision: int16}

explore:
  vary:
    array:                        # both sides change together
      - {name: 14x12, set: {chip.levels.buffer.fanout.x: 14, chip.levels.buffer.fanout.y: 12}}
      - {name: 16x16, set: {chip.levels.buffer.fanout.x: 16, chip.levels.buffer.fanout.y: 16}}
      - {name: 28x16, set: {chip.levels.buffer.fanout.x: 28, chip.levels.buffer.fanout.y: 16}}
    chip.levels.buffer.size: [8 KiB, 32 KiB, 108 KiB]
    chip.levels.dram.bandwidth: [1.6 GB/s, 6.4 GB/s]
  minimize: [area_mm2, time_s, energy_j]

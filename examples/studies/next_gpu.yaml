# An H100's successor at 3 nm: what should fill the same die, at each power limit?
format: 1
base: h100_cluster
devices: 64
chip: {name: Next GPU, process: 3 nm, clock: 2 GHz}     # area and price follow from the H100's
workload: {base: llama3_70b, global_batch: 256}
plan: {dp: 4, tp: 4, pp: 4, micro_batch: 1, zero: 1, schedule: 1f1b, stages: even}

explore:
  vary:
    chip.power: [500 W, 700 W, 1000 W]                  # a chip that would draw more lowers its clock
    chip.levels.l2.fanout: [132, 156, 180, 204]         # SMs
    chip.levels.l2.size: [12 MiB, 25 MiB, 50 MiB]
    chip.levels.hbm.bandwidth: [1600 GB/s, 2400 GB/s, 3350 GB/s, 4800 GB/s]
  by: [chip.power]
  maximize: [tokens_per_s]
  minimize: [price_usd]
  require:
    area_mm2: {max: 814 mm2}                            # the H100's die

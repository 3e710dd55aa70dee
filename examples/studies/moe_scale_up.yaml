# Qwen3 235B-A22B on 1,152 H100s: does a larger scale-up domain let us buy a thinner fabric?
format: 1
base: h100_cluster
devices: 1152                     # whole domains of every size below
technology: {base: technology, links: {switch_radix: 72}}   # so that one level of switches joins each of them
workload: {base: qwen3_235b_a22b, global_batch: 4608}
plan:                             # a short list keeps each design quick; the other keys are solved
  tp: [1, 4]
  ep: [8, 16, 32, 64]
  micro_batch: [2, 4]
  cp: 1
  expert_tp: 1
  schedule: 1f1b
  order: tp_dp_pp
  stages: even

explore:
  vary:
    network.node.size: [8, 16, 32, 64, 72]
    network.fabric.bandwidth: [50 Gb/s, 100 Gb/s, 200 Gb/s, 400 Gb/s, 800 Gb/s]
  by: [network.node.size]         # a front for each size, so that the losers show too
  minimize: [step_time_s, price_usd]

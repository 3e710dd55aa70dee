# Nemotron-4 340B on 9 trillion tokens (NVIDIA, 2024)
format: 1
workload:
  base: nemotron_8b
  name: nemotron4_340b
  layers: 96
  hidden: 18432
  heads: 96
  kv_heads: 8
  global_batch: 2304          # after a ramp over the first 400 billion tokens
  tokens: 9e12
  training_notes: []

# Llama 3 70B on 15 trillion tokens (Grattafiori et al., 2024)
format: 1
workload:
  base: llama3_8b
  name: llama3_70b
  layers: 80
  hidden: 8192
  ffn_hidden: 28672
  heads: 64
  global_batch: 2048
  training_notes:
    - the global batch is assumed, after the 405B model's

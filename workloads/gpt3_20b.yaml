# NeMo's GPT-3 20B, at the batch of NVIDIA's NeMo benchmarks
format: 1
workload:
  base: gpt3_175b
  name: gpt3_20b
  layers: 44
  hidden: 6144
  heads: 48
  vocab: 51200
  global_batch: 256
  training_notes:
    - the budget of 300 billion tokens is assumed, after GPT-3

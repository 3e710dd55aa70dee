# NeMo's GPT-3 5B, at the batch of NVIDIA's NeMo benchmarks
format: 1
workload:
  base: gpt3_175b
  name: gpt3_5b
  layers: 24
  hidden: 4096
  heads: 32
  vocab: 51200
  global_batch: 2048
  training_notes:
    - the budget of 300 billion tokens is assumed, after GPT-3

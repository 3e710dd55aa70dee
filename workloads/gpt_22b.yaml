# Megatron's GPT 22B, at its batch for one node (Korthikanti et al., 2022)
format: 1
workload:
  base: gpt3_175b
  name: gpt_22b
  layers: 48
  hidden: 6144
  heads: 64
  vocab: 51200
  global_batch: 4
  training_notes:
    - the budget of 300 billion tokens is assumed, after GPT-3

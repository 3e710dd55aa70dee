# Megatron's GPT 530B (Narayanan et al., 2021, Table 1)
format: 1
workload:
  base: gpt3_175b
  name: gpt_530b
  layers: 105
  hidden: 20480
  heads: 128
  vocab: 51200
  global_batch: 2520
  tokens: 270e9
  training_notes:
    - the budget of 270 billion tokens is assumed, after Megatron-Turing NLG

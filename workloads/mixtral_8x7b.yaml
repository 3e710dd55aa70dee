# Mixtral 8x7B: 47 B parameters, 13 B of them active (Jiang et al., 2024)
format: 1
workload:
  base: llama2_7b
  name: mixtral_8x7b
  ffn_hidden: 14336
  kv_heads: 8
  experts: 8
  top_k: 2
  training_notes:
    - the sequence length, global batch and budget of tokens are assumed, after Llama 2's

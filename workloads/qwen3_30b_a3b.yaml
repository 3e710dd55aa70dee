# Qwen3 30B-A3B on 36 trillion tokens: 3.3 B parameters are active (Yang et al., 2025)
format: 1
workload:
  base: llama3_8b
  name: qwen3_30b_a3b
  layers: 48
  hidden: 2048
  kv_heads: 4
  head_dim: 128
  qk_norm: true
  experts: 128
  top_k: 8
  ffn_hidden: 768
  vocab: 151936
  seq_len: 4096               # of all but the last stage
  global_batch: 1024
  tokens: 36e12
  training_notes:
    - the global batch is assumed, after NVIDIA's Megatron Bridge benchmarks

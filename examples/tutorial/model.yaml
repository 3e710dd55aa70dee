format: 1
workload:
  name: Wren 33B
  family: transformer
  layers: 48
  hidden: 7168
  heads: 56
  kv_heads: 8
  ffn_hidden: 24576
  gated_mlp: true
  norm: rmsnorm
  bias: false
  positions: rotary
  tied_embeddings: false
  vocab: 128000
  seq_len: 4096
  global_batch: 1024              # sequences in a step
  tokens: 2e12                    # in the whole run

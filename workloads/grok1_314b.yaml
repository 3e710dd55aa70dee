# Grok-1: 314 B parameters, a quarter of them active
# Shapes are those of xai-org/grok-1, run.py.
format: 1
workload:
  base: llama3_8b
  name: grok1_314b
  layers: 64
  hidden: 6144
  ffn_hidden: 32768
  heads: 48
  experts: 8
  top_k: 2
  norms_per_layer: 4
  vocab: 131072
  tied_embeddings: true
  global_batch: 1024
  tokens: 2e12
  training_notes:
    - the global batch is assumed, after NVIDIA's DGX Cloud benchmarks, and the budget of tokens after Llama 2's

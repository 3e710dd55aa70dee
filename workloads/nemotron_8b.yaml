# Nemotron-3 8B on 3.8 trillion tokens (NVIDIA's model card)
# Shapes are those of NVIDIA/NeMo, nemo/collections/llm/gpt/model/nemotron.py. Its squared ReLU is costed as a GELU.
format: 1
workload:
  name: nemotron_8b
  family: transformer
  layers: 32
  hidden: 4096
  heads: 32
  vocab: 256000
  seq_len: 4096
  bias: false
  positions: rotary
  tied_embeddings: false
  global_batch: 256
  tokens: 3.8e12
  training_notes:
    - the global batch is assumed, after NVIDIA's NeMo benchmarks

# Nemotron-3 22B
# Shapes are those of NVIDIA/NeMo, nemo/collections/llm/gpt/model/nemotron.py.
format: 1
workload:
  base: nemotron_8b
  name: nemotron_22b
  layers: 40
  hidden: 6144
  heads: 48
  training_notes:
    - the global batch is assumed, after NVIDIA's NeMo benchmarks, and the budget of tokens after the 8B model's

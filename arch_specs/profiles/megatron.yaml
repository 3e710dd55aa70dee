# Software: Megatron-LM as it runs without flags; `use: overlap` adds those that hide communication
#
# The constants under `starts` are fitted, and the rest assumed from how it works.
format: 1
software:
  base: general
  name: megatron
  overlap:
    tensor: 0.4
    pipeline: 0
    data: 0
    slowdown: 0.145
  training:
    dispatch_time: 119 us
    product_efficiency: 0.912
    sustained_share: 0.822
    attention_efficiency: 0.706
    fabric_efficiency: 1.0
    vector_passes: 0.826
    activation_copies: 1          # Transformer Engine's fused kernels keep no more than they need
    keeps_8bit_copies: true
  fits:
    - name: training
      source: NVIDIA/Megatron-LM v2.5 and d580efc6, calculon-ai/calculon caa4b11f, MooreThreads/SimuMax 4dcaae51
      table: training/runs.csv
      sha256: 2165d4679d503ed99df9f4c8c8e0479080568248f9015e1de6d1f7faa8dd06d9
      rows: 43
      mape: 0.032
      mape_held_out: 0.055
      covers:
        - {chip: A100 80 GB, checksum: 7a7d36a3, kernels: [gemm, vector]}
        - {chip: B200, checksum: 507303a3, kernels: [gemm, vector]}
        - {chip: H100 SXM, checksum: e997308a, kernels: [gemm, vector]}
      starts:
        {training.dispatch_time: 50 us, training.product_efficiency: 0.9, training.sustained_share: 0.9,
         training.attention_efficiency: 0.85, training.fabric_efficiency: 0.8, training.vector_passes: 1,
         overlap.slowdown: 0.2}

# Software: NVIDIA NeMo, with communication overlapped as in its recipes
#
# The constants under `starts` are fitted, and the rest assumed from how it works.
format: 1
software:
  base: general
  name: nemo
  gradient_precision: bf16
  overlap:
    tensor: 0.8
    pipeline: 0.9
    data: 0.9
    slowdown: 0.133
  training:
    dispatch_time: 81.7 us
    product_efficiency: 0.98
    sustained_share: 0.872
    attention_efficiency: 1.0
    older_flash_efficiency: 0.417
    fabric_efficiency: 0.661
    vector_passes: 1.27
    activation_copies: 1          # Transformer Engine's fused kernels keep no more than they need
    keeps_8bit_copies: true
    logit_copies: 3               # its loss is fused, and works in 32 bits
  fits:
    - name: training
      source: NVIDIA/dgxc-benchmarking 8f5cbb37, NVIDIA-NeMo/NeMo 633cb602
      table: training/runs.csv
      sha256: 2165d4679d503ed99df9f4c8c8e0479080568248f9015e1de6d1f7faa8dd06d9
      rows: 91
      mape: 0.051
      mape_held_out: 0.061
      covers:
        - {chip: B200, checksum: 507303a3, kernels: [narrow_gemm, vector]}
        - {chip: H100 SXM, checksum: e997308a, kernels: [gemm, narrow_gemm, vector]}
      starts:
        {training.dispatch_time: 50 us, training.product_efficiency: 0.9, training.sustained_share: 0.9,
         training.attention_efficiency: 0.85, training.older_flash_efficiency: 0.55, training.fabric_efficiency: 0.8,
         training.vector_passes: 1, overlap.slowdown: 0.2}

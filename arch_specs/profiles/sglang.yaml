# Software: SGLang, whose kernels are replayed from CUDA graphs
format: 1
software:
  base: general
  name: sglang
  kernel_launch: 1.58 us
  kernels:
    kv_cache: true
    quantise_efficiency: 0.508
    operand_l2_share: 0.113           # its benchmark takes turns among up to six sets of operands
  fits:
    - name: kernels
      source: ai-dynamo/aiconfigurator 095f58a5
      table: kernels/kernels.csv
      where: [source!=llmcompass]
      sha256: 0afcd7171f1f9354368466f6d8fa1a5112a22e4d24b668b559d1a341ccec4c71
      rows: 2450
      covers:
        - {chip: A100 80 GB, checksum: 7a7d36a3, kernels: [gemm, attention]}
        - {chip: B200, checksum: 507303a3, kernels: [gemm, attention]}
        - {chip: H100 SXM, checksum: e997308a, kernels: [gemm, narrow_gemm, attention]}
        - {chip: L40S, checksum: cf3c7726, kernels: [gemm]}
      mape: 0.086
      mape_held_out: 0.091
      starts:
        {kernel_launch: 1.5 us, kernels.quantise_efficiency: 0.6, kernels.operand_l2_share: 0.1}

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
  serving:
    scheduler: prompts_first
    kernel_gap: 1.11 us
    attention_efficiency: 0.924
    vector_traffic: 0.655
    all_reduce_latency: 4.09 us
    dispatch_time: 33.6 us
    sequence_time: 13.2 us
    request_time: 166 ms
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
    - name: serving
      source: ai-dynamo/aiconfigurator 095f58a5, SemiAnalysisAI/InferenceX ac1998a5
      table: serving/serving.csv
      sha256: db528390124aedd99ffa71de719c184e03d9f10ed33a87bf303f144e2d367853
      rows: 61
      mape: 0.078
      mape_held_out: 0.082
      covers:
        - {chip: H100 SXM, checksum: e997308a, kernels: [gemm, attention, vector]}
      starts:
        {serving.kernel_gap: 2.4 us, serving.attention_efficiency: 0.886, serving.vector_traffic: 1.49,
         serving.all_reduce_latency: 2.77 us, serving.dispatch_time: 34.6 us, serving.sequence_time: 9.78 us,
         serving.request_time: 28.3 ms}

# Software: TensorRT-LLM, which admits a request only if all its output will fit
format: 1
software:
  base: general
  name: trtllm
  serving:
    token_budget: 16384           # as in the measured runs
    block_tokens: 32
    reserves_output: true
    kernel_gap: 0.919 us
    product_efficiency: 0.973
    fp4_efficiency: 0.636
    attention_efficiency: 0.998
    vector_passes: 1.63
    all_reduce_latency: 4.28 us
    sequence_time: 16 us
    request_time: 35.1 ms
    burst_share: 0.0523
    bunched_prompts: 2.12
  fits:
    - name: serving
      source: ai-dynamo/aiconfigurator 095f58a5, SemiAnalysisAI/InferenceX ac1998a5
      table: serving/serving.csv
      sha256: db528390124aedd99ffa71de719c184e03d9f10ed33a87bf303f144e2d367853
      rows: 304
      mape: 0.09
      mape_held_out: 0.107
      covers:
        - {chip: B200, checksum: 507303a3, kernels: [narrow_gemm, attention, vector]}
        - {chip: H100 SXM, checksum: e997308a, kernels: [narrow_gemm, attention, vector]}
        - {chip: H200, checksum: "20244942", kernels: [narrow_gemm, attention, vector]}
      starts:
        {serving.kernel_gap: 2.33 us, serving.product_efficiency: 0.968, serving.fp4_efficiency: 0.715,
         serving.attention_efficiency: 0.911, serving.vector_passes: 1.38, serving.all_reduce_latency: 2.9 us,
         serving.sequence_time: 15.5 us, serving.request_time: 37.6 ms, serving.burst_share: 0.0592,
         serving.bunched_prompts: 1.51}

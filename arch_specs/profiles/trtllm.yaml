# Software: TensorRT-LLM, which admits a request only if all its output will fit
format: 1
software:
  base: general
  name: trtllm
  serving:
    token_budget: 16384           # as in the measured runs
    block_tokens: 32
    reserves_output: true
    kernel_gap: 1.02 us
    fp4_efficiency: 0.637
    attention_efficiency: 1.0
    vector_passes: 1.77
    all_reduce_latency: 4.04 us
    dispatch_time: 31.3 us
    sequence_time: 11.1 us
    request_time: 25.8 ms
    burst_share: 0.0502
    bunched_prompts: 2.19
  fits:
    - name: serving
      source: ai-dynamo/aiconfigurator 095f58a5, SemiAnalysisAI/InferenceX ac1998a5
      table: serving/serving.csv
      sha256: db528390124aedd99ffa71de719c184e03d9f10ed33a87bf303f144e2d367853
      rows: 304
      mape: 0.087
      mape_held_out: 0.101
      covers:
        - {chip: B200, checksum: 507303a3, kernels: [narrow_gemm, attention, vector]}
        - {chip: H100 SXM, checksum: e997308a, kernels: [narrow_gemm, attention, vector]}
        - {chip: H200, checksum: "20244942", kernels: [narrow_gemm, attention, vector]}
      starts:
        {serving.kernel_gap: 2.39 us, serving.fp4_efficiency: 0.72, serving.attention_efficiency: 0.881,
         serving.vector_passes: 1.45, serving.all_reduce_latency: 2.73 us, serving.dispatch_time: 34.8 us,
         serving.sequence_time: 10.3 us, serving.request_time: 28.3 ms, serving.burst_share: 0.0578,
         serving.bunched_prompts: 1.57}

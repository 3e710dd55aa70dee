# Software: TensorRT-LLM, which admits a request only if all its output will fit
format: 1
software:
  base: general
  name: trtllm
  serving:
    token_budget: 16384           # as in the measured runs
    block_tokens: 32
    reserves_output: true
    kernel_gap: 1 us
    fp4_efficiency: 0.638
    attention_efficiency: 1.0
    vector_traffic: 1.79
    all_reduce_latency: 4.07 us
    dispatch_time: 30.9 us
    sequence_time: 10.6 us
    request_time: 25.8 ms
    burst_share: 0.0503
    bunched_prompts: 2.18
  fits:
    - name: serving
      source: ai-dynamo/aiconfigurator 095f58a5, SemiAnalysisAI/InferenceX ac1998a5
      table: serving/serving.csv
      sha256: db528390124aedd99ffa71de719c184e03d9f10ed33a87bf303f144e2d367853
      rows: 304
      mape: 0.086
      mape_held_out: 0.101
      covers:
        - {chip: B200, checksum: 507303a3, kernels: [narrow_gemm, attention, vector]}
        - {chip: H100 SXM, checksum: e997308a, kernels: [narrow_gemm, attention, vector]}
        - {chip: H200, checksum: "20244942", kernels: [narrow_gemm, attention, vector]}
      starts:
        {serving.kernel_gap: 2.4 us, serving.fp4_efficiency: 0.725, serving.attention_efficiency: 0.886,
         serving.vector_traffic: 1.49, serving.all_reduce_latency: 2.77 us, serving.dispatch_time: 34.6 us,
         serving.sequence_time: 9.78 us, serving.request_time: 28.3 ms, serving.burst_share: 0.0576,
         serving.bunched_prompts: 1.56}

# Software: vLLM, which mixes chunks of prompts with the other requests' tokens
format: 1
software:
  base: general
  name: vllm
  serving:
    kernel_gap: 2.71 us
    gemm_efficiency: 0.722
    attention_efficiency: 0.825
    vector_traffic: 0.707
    all_reduce_latency: 2.25 us
    dispatch_time: 37.5 us
    sequence_time: 30.7 us
    request_time: 32.1 ms
    burst_share: 0.0642
    bunched_prompts: 0.9
  fits:
    - name: serving
      source: ai-dynamo/aiconfigurator 095f58a5, SemiAnalysisAI/InferenceX ac1998a5
      table: serving/serving.csv
      sha256: db528390124aedd99ffa71de719c184e03d9f10ed33a87bf303f144e2d367853
      rows: 245
      mape: 0.081
      mape_held_out: 0.085
      covers:
        - {chip: B200, checksum: 507303a3, kernels: [narrow_gemm, attention, vector]}
        - {chip: H100 SXM, checksum: e997308a, kernels: [gemm, narrow_gemm, attention, vector]}
        - {chip: H200, checksum: "20244942", kernels: [narrow_gemm, attention, vector]}
      starts:
        {serving.kernel_gap: 2.4 us, serving.gemm_efficiency: 0.95, serving.attention_efficiency: 0.886,
         serving.vector_traffic: 1.49, serving.all_reduce_latency: 2.77 us, serving.dispatch_time: 34.6 us,
         serving.sequence_time: 9.78 us, serving.request_time: 28.3 ms, serving.burst_share: 0.0576,
         serving.bunched_prompts: 1.56}

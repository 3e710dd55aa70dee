# Software: vLLM, which mixes chunks of prompts with the other requests' tokens
format: 1
software:
  base: general
  name: vllm
  serving:
    kernel_gap: 2.7 us
    product_efficiency: 0.723
    attention_efficiency: 0.817
    vector_passes: 0.666
    all_reduce_latency: 2.25 us
    dispatch_time: 37.6 us
    sequence_time: 31 us
    request_time: 32.2 ms
    burst_share: 0.0644
    bunched_prompts: 0.906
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
        {serving.kernel_gap: 2.39 us, serving.product_efficiency: 0.95, serving.attention_efficiency: 0.881,
         serving.vector_passes: 1.45, serving.all_reduce_latency: 2.73 us, serving.dispatch_time: 34.8 us,
         serving.sequence_time: 10.3 us, serving.request_time: 28.3 ms, serving.burst_share: 0.0578,
         serving.bunched_prompts: 1.57}

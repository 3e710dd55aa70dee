# Software: the serving engine of `general`, which is the one to name
#
# The constants under `starts` are fitted to vLLM, TensorRT-LLM and SGLang together. The rest are the defaults of
# vLLM's server on an H100.
format: 1
software:
  name: general_serving
  serving:
    scheduler: chunked_prefill
    token_budget: 8192
    memory_share: 0.9
    kernel_gap: 2.4 us
    fp4_efficiency: 0.725
    attention_efficiency: 0.886
    vector_traffic: 1.49
    all_reduce_latency: 2.77 us
    dispatch_time: 34.6 us
    sequence_time: 9.78 us
    request_time: 28.3 ms
    burst_share: 0.0576
    bunched_prompts: 1.56
  fits:
    - name: general_serving
      source: ai-dynamo/aiconfigurator 095f58a5, SemiAnalysisAI/InferenceX ac1998a5
      table: serving/serving.csv
      set: [software=general]
      sha256: db528390124aedd99ffa71de719c184e03d9f10ed33a87bf303f144e2d367853
      rows: 610
      mape: 0.108
      mape_held_out: 0.118
      covers:
        - {chip: B200, checksum: 507303a3, kernels: [narrow_gemm, attention, vector]}
        - {chip: H100 SXM, checksum: e997308a, kernels: [gemm, narrow_gemm, attention, vector]}
        - {chip: H200, checksum: "20244942", kernels: [narrow_gemm, attention, vector]}
      starts:
        {serving.kernel_gap: 2 us, serving.fp4_efficiency: 0.8, serving.attention_efficiency: 0.9,
         serving.vector_traffic: 1, serving.all_reduce_latency: 3 us, serving.dispatch_time: 30 us,
         serving.sequence_time: 20 us, serving.request_time: 30 ms, serving.burst_share: 0.05,
         serving.bunched_prompts: 1}

# GPU generation: kernels on NVIDIA Blackwell
#
# The constants under `starts` are fitted. Only 16-bit GEMMs and attention were measured: the rest follow Hopper.
format: 1
generation:
  base: hopper
  name: blackwell
  scale_up: blackwell_links
  sustained_matmul: 0.781
  waves:
    memory_efficiency: 0.854
    l2_efficiency: 0.284
    start_time: 0.15 us
    ramp_time: 1.31 us
    split_time: 3.43 us
  gemm:
    compute_efficiency: 0.874
    balanced_side: 123.0
    least_rows: 122.0
    tile_time: 0.224 us
    tail_saving: 0.781
  attention:
    packs_heads: false            # short prompts of many heads take as long as if each head had its own keys
    compute_share: 0.914
    memory_efficiency: 0.97
    balanced_side: 174.0
    split_time: 0.381 us
    prefill: {start_time: 6.14 us, task_time: 2.68 us}
    decode: {start_time: 7.11 us, task_time: 1.51 us}
  fits:
    - name: kernels
      source: ai-dynamo/aiconfigurator 095f58a5
      table: kernels/kernels.csv
      where: [source!=llmcompass]
      sha256: 0afcd7171f1f9354368466f6d8fa1a5112a22e4d24b668b559d1a341ccec4c71
      rows: 520
      covers:
        - {chip: B200, checksum: 507303a3, kernels: [gemm, attention]}
      mape: 0.091
      mape_held_out: 0.094
      starts:
        {waves.memory_efficiency: 0.85, waves.l2_efficiency: 0.25, waves.start_time: 1 us,
         waves.ramp_time: 1.5 us, waves.split_time: 2.5 us, gemm.compute_efficiency: 0.85,
         gemm.balanced_side: 128, gemm.least_rows: 96, gemm.tile_time: 0.5 us, gemm.tail_saving: 0.7,
         attention.compute_share: 0.85, attention.memory_efficiency: 0.85, attention.balanced_side: 256,
         attention.split_time: 3 us, attention.prefill.start_time: 7 us, attention.prefill.task_time: 1.5 us,
         attention.decode.start_time: 6 us, attention.decode.task_time: 1.5 us}
    - name: sustained
      source: ai-dynamo/aiconfigurator 095f58a5
      table: kernels/kernels.csv
      where: [source!=llmcompass, "gpu=l40s,h100-sxm,b200", op=gemm, "precision=bf16,fp16", measured_s>0.002]
      set: [software.kernels.sustained=true]
      sha256: 0afcd7171f1f9354368466f6d8fa1a5112a22e4d24b668b559d1a341ccec4c71
      rows: 8
      mape: 0.033
      mape_held_out: 0.048
      starts: {sustained_matmul: 0.7}

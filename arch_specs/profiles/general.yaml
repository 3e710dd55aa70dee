# Software: any GPU stack; the default for chips that run in waves, and for unknown frameworks
#
# The constants under `starts` are fitted, and the rest assumed from how it works.
format: 1
software:
  base: general_serving
  name: general
  kernel_launch: 1.6 us           # about what `sglang` and `vidur` were fitted to
  kernels:
    quantise_efficiency: 0.5      # likewise
  collectives: nccl
  runtime_memory: 1.5 GiB         # the CUDA context, and NCCL's buffers
  gradient_precision: fp32
  overlap:
    tensor: 0.5                   # an input gradient's collective runs beside the weight gradient
    context: 0.9
    pipeline: 0.5
    data: 0.7
    slowdown: 0.179
  training:
    dispatch_time: 64.7 us
    product_efficiency: 0.893
    sustained_share: 0.868
    attention_efficiency: 0.87
    older_flash_efficiency: 0.555
    fabric_efficiency: 1.0
    vector_passes: 0.957
    activation_copies: 1.29
    logit_copies: 4.19
    optimizer_passes: 1.4         # gradients are also unscaled, measured for clipping, and zeroed
    fragmentation: 0.05
  forward:
    kernel_gap: 1.6 us            # as `kernel_launch`, which was timed with no host in the way
  options:
    overlap:
      overlap: {tensor: 0.8, pipeline: 0.9, data: 0.9}
    no_overlap:
      overlap: {tensor: 0, context: 0, expert: 0, pipeline: 0, data: 0}
    async_tp: {overlap: {tensor: 0.8}}
    compile:
      training: {vector_passes: 0.7, activation_copies: 1}
    fused_loss: {training: {logit_copies: 2}}
    pure_bf16: {gradient_precision: bf16}
    all_to_all_cp: {training: {context_by: all_to_all}}
    op_recompute:
      training: {selective_keeps: alternate_products}
  fits:
    - name: general
      source: thirteen public sources, which the manual's page on accuracy names
      table: training/runs.csv
      set: [software=general]
      sha256: 2165d4679d503ed99df9f4c8c8e0479080568248f9015e1de6d1f7faa8dd06d9
      rows: 1595
      mape: 0.122
      mape_held_out: 0.124
      covers:
        - {chip: A100 40 GB, checksum: 7d7b047d, kernels: [gemm, vector]}
        - {chip: A100 80 GB, checksum: 7a7d36a3, kernels: [gemm, convolution, vector]}
        - {chip: B200, checksum: 507303a3, kernels: [gemm, narrow_gemm, vector]}
        - {chip: H100 96 GB 500 W, checksum: ee3d5fa8, kernels: [gemm, narrow_gemm, vector]}
        - {chip: H100 SXM, checksum: e997308a, kernels: [gemm, narrow_gemm, vector]}
        - {chip: H200, checksum: "20244942", kernels: [narrow_gemm, vector]}
        - {chip: V100 16 GB, checksum: 7fe4e129, kernels: [gemm, fp32_gemm, convolution, fp32_convolution, vector]}
        - {chip: V100 32 GB, checksum: 7fe4e129, kernels: [gemm, fp32_gemm, convolution, fp32_convolution, vector]}
      starts:
        {training.dispatch_time: 50 us, training.product_efficiency: 0.9, training.sustained_share: 0.9,
         training.attention_efficiency: 0.85, training.older_flash_efficiency: 0.55, training.fabric_efficiency: 0.8,
         training.vector_passes: 1, training.activation_copies: 1.2, training.logit_copies: 4, overlap.slowdown: 0.2}

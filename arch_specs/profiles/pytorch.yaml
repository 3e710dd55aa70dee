# Software: eager PyTorch, one call at a time, with the host's work in plain view
format: 1
software:
  base: general
  name: pytorch
  kernel_launch: 22.5 us
  kernels:
    convolution_launch: 122 us
  training:
    dispatch_time: 10 us          # assumed: autograd's share, beyond a call's own
    product_efficiency: 0.862
    vector_passes: 1.29
    activation_copies: 1.1        # assumed
    fused_accumulation: false
  forward:
    fusion: none
    loop_nest:                    # fitted to fp32 at batch 1 on one desktop processor
      efficiency: 0.535
      packing_passes: 0.896
      filter_passes: 3.16
      paging_passes: 5.08
  options:
    sync: {kernel_launch: 35 us}  # the host also waits for each call; assumed, within LLMCompass's floors of 13 to 53 us
  fits:
    - name: kernels
      source: sitar-lab/NeuSight 6945927d
      table: kernels/kernels.csv
      where: [source!=llmcompass]
      sha256: 0afcd7171f1f9354368466f6d8fa1a5112a22e4d24b668b559d1a341ccec4c71
      rows: 620
      covers:
        - {chip: A100 40 GB PCIe, checksum: 7d7b047d, kernels: [fp32_gemm, vector]}
        - {chip: A100 80 GB PCIe, checksum: 4594051c, kernels: [fp32_convolution]}
        - {chip: H100 SXM, checksum: e997308a, kernels: [fp32_gemm]}
        - {chip: V100 PCIe, checksum: 60b61572, kernels: [fp32_convolution, vector]}
      mape: 0.104
      mape_held_out: 0.111
      starts:
        {kernel_launch: 20 us, kernels.convolution_launch: 80 us}
    - name: training
      source: NVIDIA/DeepLearningExamples 729963dd
      table: training/runs.csv
      sha256: 2165d4679d503ed99df9f4c8c8e0479080568248f9015e1de6d1f7faa8dd06d9
      rows: 24
      mape: 0.042
      mape_held_out: 0.117
      covers:
        - {chip: A100 80 GB, checksum: 7a7d36a3, kernels: [gemm, vector]}
        - {chip: V100 16 GB, checksum: 7fe4e129, kernels: [gemm, fp32_gemm, convolution, fp32_convolution, vector]}
        - {chip: V100 32 GB, checksum: 7fe4e129, kernels: [gemm, fp32_gemm, convolution, fp32_convolution, vector]}
      starts:
        {training.product_efficiency: 0.9, training.vector_passes: 1}
    - name: networks
      source: huggingface/pytorch-image-models aa4b5850
      table: serving/networks.csv
      where: [phase=inference]
      sha256: 0b362767bbfcaec3a52e1f8012c6f2db8b921efd769177f421af985eaa93c224
      rows: 75
      covers:
        - {chip: Core i9-10940X, checksum: cc434a30, kernels: [fp32_gemm, fp32_convolution, attention, vector]}
      mape: 0.07
      mape_held_out: 0.084
      starts:
        {forward.loop_nest.efficiency: 0.7, forward.loop_nest.packing_passes: 1, forward.loop_nest.filter_passes: 2,
         forward.loop_nest.paging_passes: 2}

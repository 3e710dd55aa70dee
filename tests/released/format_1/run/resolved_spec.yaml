# Explored by dse 0.1.0+8ff0b3856c43 with --seed 0.
format: 1
chip:
  name: H100 SXM
  execution: waves
  generation:
    name: hopper
    scale_up: hopper_links
    waves: {memory_efficiency: 0.872, l2_efficiency: 0.365, start_time: 0.931 us, ramp_time: 0.96 us, split_time: 2.71 us}
    gemm:
      tile_sides: [16, 32, 64, 96, 128, 160, 192, 224, 256]
      splits: [1, 2, 3, 4, 6, 8, 16, 32]
      stages: 4
      stage_depth: 128 B
      accumulator_share: 0.5
      instruction_side: 64
      instruction_depth: 32 B
      compute_efficiency: 0.994
      balanced_side: 154
      least_rows: 74
      tile_time: 0.165 us
      tail_saving: 0.581
      convolution:
        pixel_sides: [64, 128, 256]
        channel_sides: [64, 128, 256]
        channel_step: 16 B
        compute_share: 0.724
        load_share: 4
    gemm_8bit:
      tile_sides: [32, 64, 128]
      splits: [1]
      compute_share: 1.01
      scaling_time: 0.803 us
    fp32_gemm:
      tile_sides: [32, 64, 128, 256]
      splits: [1, 2, 3, 4, 6, 8, 16, 32]
      stages: 2
      stage_depth: 32 B
      accumulator_share: 0.25
      instruction_side: 8
      instruction_depth: 4 B
      compute_efficiency: 0.794
      balanced_side: 71.6
      least_rows: 144
      tile_time: 0.305 us
      tail_saving: 0.538
      convolution:
        pixel_sides: [128]
        channel_sides: [32, 64, 128]
        channel_step: 4 B
        compute_share: 0.762
        load_share: 1.86
    attention:
      query_sides: [64, 128]
      key_sides: [16, 32, 64, 128]
      splits: [1, 2, 4, 8, 16, 32, 64, 128]
      flash_version: 3
      packs_heads: true
      compute_share: 0.705
      memory_efficiency: 0.865
      balanced_side: 200
      split_time: 3.51 us
      prefill: {start_time: 6.59 us, task_time: 3.1 us}
      decode: {start_time: 4.91 us, task_time: 3.17 us}
    vector:
      memory_efficiency: 0.97
      row_time: 1.97 us
      port_efficiency: {add: 0.693, gelu: 0.348, layernorm: 0.343, softmax: 0.234, silu_mul: 0.26, rmsnorm: 0.22}
      rows_in_flight: {layernorm: 26, softmax: 7.48, rmsnorm: 2}
    fits:
    - name: kernels
      source: ai-dynamo/aiconfigurator 095f58a5, microsoft/vidur 7d475133, sitar-lab/NeuSight 6945927d
      table: kernels/kernels.csv
      where: [source!=llmcompass]
      sha256: 0afcd7171f1f9354368466f6d8fa1a5112a22e4d24b668b559d1a341ccec4c71
      rows: 1385
      covers:
      - chip: H100 SXM
        checksum: e997308a
        kernels: [gemm, fp32_gemm, narrow_gemm, attention, vector]
      mape: 0.078
      mape_held_out: 0.086
      starts: {waves.memory_efficiency: '0.85', waves.start_time: 1 us, waves.ramp_time: 1.5 us, waves.split_time: 2.5 us,
        gemm.compute_efficiency: '0.85', gemm.balanced_side: '128', gemm.least_rows: '96', gemm.tile_time: 0.5 us, gemm.tail_saving: '0.7',
        fp32_gemm.compute_efficiency: '0.85', fp32_gemm.balanced_side: '24', fp32_gemm.least_rows: '256', fp32_gemm.tile_time: 0.5
          us, fp32_gemm.tail_saving: '0.7', vector.memory_efficiency: '0.9', vector.row_time: 2 us, vector.port_efficiency.add: '0.7',
        vector.port_efficiency.gelu: '0.3', vector.port_efficiency.layernorm: '0.25', waves.l2_efficiency: '0.25', attention.compute_share: '0.85',
        attention.memory_efficiency: '0.85', attention.balanced_side: '256', attention.split_time: 3 us, attention.prefill.start_time: 7
          us, attention.prefill.task_time: 1.5 us, attention.decode.start_time: 6 us, attention.decode.task_time: 1.5 us,
        vector.port_efficiency.silu_mul: '0.25', vector.port_efficiency.rmsnorm: '0.2', gemm_8bit.compute_share: '0.9', gemm_8bit.scaling_time: 0.5
          us}
    - name: sustained
      source: ai-dynamo/aiconfigurator 095f58a5, microsoft/vidur 7d475133
      table: kernels/kernels.csv
      where: [source!=llmcompass, 'gpu=l40s,h100-sxm,b200', op=gemm, 'precision=bf16,fp16', measured_s>0.002]
      set: [software.kernels.sustained=true]
      sha256: 0afcd7171f1f9354368466f6d8fa1a5112a22e4d24b668b559d1a341ccec4c71
      rows: 16
      mape: 0.036
      mape_held_out: 0.037
      starts: {sustained_matmul: 0.7}
    sustained_matmul: 0.819
  process: 4 nm
  clock: 1830 MHz
  levels:
  - {name: hbm, kind: hbm, size: 80 GiB, bandwidth: 3350 GB/s}
  - {name: l2, size: 50 MiB, fanout: 132}
  - {name: smem, size: 228 KiB, bandwidth: 64 B/cycle}
  - {name: registers, size: 256 KiB}
  compute: {fp32: 138.5, tf32: 1024, bf16: 2048, fp16: 2048, fp8: 4096, int8: 4096}
  vector: 128
  area: 814 mm2
  power: 700 W
  price: 28000 USD
  server: {bandwidth: 450 GB/s}
devices: 24
network:
- {name: node, topology: switch, size: 8, bandwidth: 450 GB/s, latency: 0.5 us}
- {name: fabric, topology: fat_tree, size: auto, bandwidth: 400 Gb/s, latency: 2 us}
scale_up:
  name: hopper_links
  ll: {start_time: 4.72 us, step_time: 0.319 us, relative_efficiency: 0.499}
  ll128: {start_time: 11 us, step_time: 2.15 us, relative_efficiency: 0.933}
  simple: {start_time: 15.9 us, step_time: 4.29 us, efficiency: 0.892}
  in_switch: {start_time: 28.8 us, efficiency: 0.662}
  messages: {start_time: 6.6 us, peer_time: 0.0548 us, efficiency: 0.798, send_recv_efficiency: 0.795, ramp_time: 9.55 us,
    own_copy_factor: 0.155}
  ramp_time: 0.722 us
  own_copy_factor: 0.57
  tree_relative_efficiency: 0.678
  fits:
  - name: collectives
    source: ai-dynamo/aiconfigurator 095f58a5, microsoft/vidur 7d475133, xxrjun/nccl-tests-cluster 455de4f8, aws-samples/awsome-distributed-training
      7217859f, dstackai/dstack 511c318c, GoogleCloudPlatform/cluster-toolkit 10470803
    table: network/collectives.csv
    sha256: 4e83d09ccbc68fdafc50ebc9c418ec3a8a7c09062b0bb22b3433d1a243ca5ff2
    rows: 383
    mape: 0.075
    mape_held_out: 0.121
    starts: {ll.start_time: 7 us, ll.step_time: 0.4 us, ll.relative_efficiency: 0.4, ll128.start_time: 18 us, ll128.step_time: 1.2
        us, ll128.relative_efficiency: 0.78, simple.start_time: 18 us, simple.step_time: 3.5 us, simple.efficiency: 0.83,
      in_switch.start_time: 30 us, in_switch.efficiency: 0.62, messages.start_time: 8 us, messages.peer_time: 0.1 us, messages.efficiency: 0.82,
      messages.send_recv_efficiency: 0.8, messages.ramp_time: 12 us, messages.own_copy_factor: 0.4, ramp_time: 2 us, own_copy_factor: 0.5,
      tree_relative_efficiency: 0.7}
scale_out:
  name: general_fabric
  ll: {start_time: 1.01 us, step_time: 0.318 us, relative_efficiency: 0.039}
  ll128: {start_time: 2.27 us, step_time: 1.23 us, relative_efficiency: 0.379}
  simple: {start_time: 3.62 us, step_time: 9.01 us, efficiency: 0.995}
  messages: {start_time: 22.7 us, peer_time: 2.41 us, efficiency: 0.945, send_recv_efficiency: 0.496, ramp_time: 19.6 us,
    incast: 0.00245}
  ramp_time: 0.545 us
  tree_relative_efficiency: 0.977
  tree_step_factor: 4.05
  proxy_share: 0.286
  jitter: 0.0128
  interference: 0.12
  fits:
  - name: collectives
    source: NetX-lab/Echo 15f0d12c, argonne-lcf/alcf-nccl-tests 385be336, xxrjun/nccl-tests-cluster 455de4f8, dstackai/dstack
      511c318c
    table: network/collectives.csv
    sha256: 4e83d09ccbc68fdafc50ebc9c418ec3a8a7c09062b0bb22b3433d1a243ca5ff2
    rows: 394
    mape: 0.124
    mape_held_out: 0.211
    starts: {ll.start_time: 3 us, ll.step_time: 1.5 us, ll.relative_efficiency: 0.04, ll128.start_time: 3 us, ll128.step_time: 4
        us, ll128.relative_efficiency: 0.4, simple.start_time: 5 us, simple.step_time: 12 us, simple.efficiency: 0.97, messages.start_time: 3
        us, messages.peer_time: 5 us, messages.efficiency: 0.9, messages.send_recv_efficiency: 0.5, messages.ramp_time: 1.5
        us, messages.incast: 0.005, ramp_time: 1.5 us, tree_relative_efficiency: 0.85, tree_step_factor: 2.5, proxy_share: 0.25,
      jitter: 0.03, interference: 0.15}
software:
  name: megatron
  serving: {scheduler: chunked_prefill, token_budget: 8192, memory_share: 0.9, kernel_gap: 2.4 us, fp4_efficiency: 0.725,
    attention_efficiency: 0.886, vector_traffic: 1.49, all_reduce_latency: 2.77 us, dispatch_time: 34.6 us, sequence_time: 9.78
      us, request_time: 28.3 ms, burst_share: 0.0576, bunched_prompts: 1.56}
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
    - chip: B200
      checksum: 507303a3
      kernels: [narrow_gemm, attention, vector]
    - chip: H100 SXM
      checksum: e997308a
      kernels: [gemm, narrow_gemm, attention, vector]
    - chip: H200
      checksum: '20244942'
      kernels: [narrow_gemm, attention, vector]
    starts: {serving.kernel_gap: 2 us, serving.fp4_efficiency: 0.8, serving.attention_efficiency: 0.9, serving.vector_traffic: 1,
      serving.all_reduce_latency: 3 us, serving.dispatch_time: 30 us, serving.sequence_time: 20 us, serving.request_time: 30
        ms, serving.burst_share: 0.05, serving.bunched_prompts: 1}
  - name: general
    source: thirteen public sources, which the manual's page on accuracy names
    table: training/runs.csv
    set: [software=general]
    sha256: 2165d4679d503ed99df9f4c8c8e0479080568248f9015e1de6d1f7faa8dd06d9
    rows: 1595
    mape: 0.122
    mape_held_out: 0.124
    covers:
    - chip: A100 40 GB
      checksum: 7d7b047d
      kernels: [gemm, vector]
    - chip: A100 80 GB
      checksum: 7a7d36a3
      kernels: [gemm, convolution, vector]
    - chip: B200
      checksum: 507303a3
      kernels: [gemm, narrow_gemm, vector]
    - chip: H100 96 GB 500 W
      checksum: ee3d5fa8
      kernels: [gemm, narrow_gemm, vector]
    - chip: H100 SXM
      checksum: e997308a
      kernels: [gemm, narrow_gemm, vector]
    - chip: H200
      checksum: '20244942'
      kernels: [narrow_gemm, vector]
    - chip: V100 16 GB
      checksum: 7fe4e129
      kernels: [gemm, fp32_gemm, convolution, fp32_convolution, vector]
    - chip: V100 32 GB
      checksum: 7fe4e129
      kernels: [gemm, fp32_gemm, convolution, fp32_convolution, vector]
    starts: {training.older_flash_efficiency: '0.55', training.logit_copies: '4'}
  - name: training
    source: NVIDIA/Megatron-LM v2.5 and d580efc6, calculon-ai/calculon caa4b11f, MooreThreads/SimuMax 4dcaae51
    table: training/runs.csv
    sha256: 2165d4679d503ed99df9f4c8c8e0479080568248f9015e1de6d1f7faa8dd06d9
    rows: 43
    mape: 0.032
    mape_held_out: 0.055
    covers:
    - chip: A100 80 GB
      checksum: 7a7d36a3
      kernels: [gemm, vector]
    - chip: B200
      checksum: 507303a3
      kernels: [gemm, vector]
    - chip: H100 SXM
      checksum: e997308a
      kernels: [gemm, vector]
    starts: {training.dispatch_time: 50 us, training.product_efficiency: 0.9, training.sustained_share: 0.9, training.attention_efficiency: 0.85,
      training.fabric_efficiency: 0.8, training.vector_passes: 1, overlap.slowdown: 0.2}
  kernel_launch: 1.6 us
  kernels: {quantise_efficiency: 0.5}
  collectives: nccl
  runtime_memory: 1.5 GiB
  gradient_precision: fp32
  overlap: {tensor: 0.8, context: 0.9, pipeline: 0.9, data: 0.9, slowdown: 0.145}
  training: {dispatch_time: 119 us, product_efficiency: 0.912, sustained_share: 0.822, attention_efficiency: 0.706, older_flash_efficiency: 0.555,
    fabric_efficiency: 1, vector_passes: 0.826, activation_copies: 1, logit_copies: 4.19, optimizer_passes: 1.4, fragmentation: 0.05,
    keeps_8bit_copies: true}
  forward: {kernel_gap: 1.6 us}
  options:
    overlap:
      overlap: {tensor: 0.8, pipeline: 0.9, data: 0.9}
    no_overlap:
      overlap: {tensor: 0, context: 0, expert: 0, pipeline: 0, data: 0}
    async_tp:
      overlap: {tensor: 0.8}
    compile:
      training: {vector_passes: 0.7, activation_copies: 1}
    fused_loss:
      training: {logit_copies: 2}
    pure_bf16: {gradient_precision: bf16}
    all_to_all_cp:
      training: {context_by: all_to_all}
    op_recompute:
      training: {selective_keeps: alternate_products}
technology:
  scaling:
    logic_area: {'65': 1.5, '45': 1, '28': 0.377, '16': 0.19, '7': 0.059, '5': 0.042, '3': 0.025}
    logic_energy: {'65': 3.5, '45': 2.8, '7': 1, '5': 0.7, '3': 0.48}
    sram_area: {'65': 6.8 mm2/MiB, '45': 3.26 mm2/MiB, '22': 0.78 mm2/MiB, '16': 0.62 mm2/MiB, '7': 0.226 mm2/MiB, '5': 0.176
        mm2/MiB, '3': 0.176 mm2/MiB}
    sram_energy: {'65': 1.85, '45': 1, '22': 0.24, '7': 0.15, '3': 0.072}
    nominal_clock: {'28': 700 MHz, '16': 940 MHz, '7': 1410 MHz, '3': 1410 MHz}
    leakage: {'65': 1 mW/mm2, '28': 30 mW/mm2, '7': 40 mW/mm2}
    wafer_price: {'55': 1937 USD, '40': 2274 USD, '28': 2891 USD, '14': 3984 USD, '10': 5992 USD, '7': 9346 USD, '5': 16988
        USD, '3': 30000 USD}
    defects: {'55': 0.07 /cm2, '20': 0.07 /cm2, '7': 0.09 /cm2, '5': 0.11 /cm2, '3': 0.2 /cm2}
    design_cost: {'55': 28 MUSD, '40': 38 MUSD, '28': 51 MUSD, '20': 70 MUSD, '14': 106 MUSD, '10': 174 MUSD, '7': 298 MUSD,
      '5': 542 MUSD, '3': 1000 MUSD}
  logic:
    macs:
      int8: {energy: 0.10 pJ, area: 419 um2}
      int16: {energy: 0.35 pJ, area: 1130 um2}
      int32: {energy: 1.51 pJ, area: 3632 um2}
      fp8: {energy: 0.30 pJ, area: 2912 um2}
      fp4: {energy: 0.13 pJ, area: 1456 um2}
      bf16: {energy: 0.59 pJ, area: 5824 um2}
      fp16: {energy: 0.72 pJ, area: 5824 um2}
      tf32: {energy: 0.72 pJ, area: 5824 um2}
      fp32: {energy: 1.69 pJ, area: 11884 um2}
    mac_area_overhead: 5.48
    lane_area_overhead: 29.3
    sm_area: 33.5 mm2
    clock_power: 0.104 W/mm2/GHz
    kernel_duty: 0.8
    voltage_slope: 0.5
    lowest_voltage: 0.8
  sram:
    narrow: {energy: 6.59 pJ/64 bit, exponent: 0.54}
    wide: {energy: 17.3 pJ/512 bit, exponent: 0.64}
    at_size: 8 KiB
    cells_per_port_bit: 119
    periphery: 141 B
    overhead: 6.89
    flip_flop_energy: 0.009 pJ/bit
    flip_flop_area: 7.6 um2/bit
  dram: {energy: 8 pJ/bit, size_cost: 2.4 USD/GB, bandwidth_cost: 0.236 USD/GBps, channel_bandwidth: 1.6 GB/s, channel_area: 0.25
      mm2}
  gddr: {energy: 6.5 pJ/bit, size_cost: 2.4 USD/GB, bandwidth_cost: 0.236 USD/GBps, channel_bandwidth: 84 GB/s, channel_area: 5
      mm2, channel_size: 6 GiB, channel_edge: 2.5 mm}
  hbm: {energy: 4.05 pJ/bit, size_cost: 7 USD/GB, bandwidth_cost: 0.236 USD/GBps, channel_bandwidth: 819 GB/s, channel_area: 14.5
      mm2, channel_size: 24 GiB, channel_edge: 11 mm}
  manufacture: {wafer_radius: 145 mm, scribe_lane: 0.2 mm, defect_clustering: 10, repairable_share: 0.72, reticle: 858 mm2,
    design_at_area: 300 mm2, fixed_design_share: 0.2, markup: 7, custom_markup: 2}
  package: {edge_share: 0.6, die_link_share: 0.1, die_link_energy: 0.25 pJ/bit, bonding_yield: 0.95, largest_interposer: 4720
      mm2, interposer_cost: 0.55 USD/mm2, assembly_cost: 1.31 USD/W}
  links:
    serdes_area: 0.039 mm2/GBps
    copper: {price: 4 USD/GBps, energy: 10 pJ/bit}
    reach_price: 0.22 USD/GBps
    optical: {price: 26.4 USD/GBps, energy: 52 pJ/bit}
    rack_devices: 72
    switch_radix: 64
    switch_port_price: 13 USD/GBps
    fabric_port_price: 21.8 USD/GBps
    reduction_markup: 1.1
    nic_price: 30 USD/GBps
  facility: {host_price: 5000 USD, host_power: 250 W, pue: 1.2, cooling_price: 2 USD/W, electricity: 0.10 USD/kWh, lifetime: 4
      years}
  host: {memory: 256 GiB, memory_bandwidth: 60 GB/s, link_bandwidth: 50 GB/s}
  reliability: {mtbf: 50000 h, restart: 10 min, checkpoint_bandwidth: 1 GB/s, storage_bandwidth: 2 TB/s, checkpoint_interval: auto}
  fits:
  - name: chips
    source: papers and data sheets, named row by row
    table: chips.csv
    sha256: 3fb5f30e35eb4c844be5de35feebb2996dcfcebb7a09bb7e6718802f5561c3ce
    rows: 11
    mape: 0.193
    mape_held_out: 0.239
    starts: {logic.mac_area_overhead: 3.2, logic.lane_area_overhead: 20, logic.sm_area: 30 mm2, logic.clock_power: 0.125 W/mm2/GHz,
      sram.periphery: 238 B, sram.overhead: 4}
workloads:
- {name: pretrain, family: transformer, layers: 12, hidden: 768, heads: 12, vocab: 50257, seq_len: 2048, dropout: true, global_batch: 256,
  tokens: 300000000000, task: train}
- name: serve
  family: transformer
  layers: 12
  hidden: 768
  heads: 12
  vocab: 50257
  seq_len: 2048
  dropout: true
  global_batch: 256
  tokens: 300000000000
  task: infer
  requests: {max_tpot: 5 ms}
explore:
  vary:
    devices: [8, 16, 32]
    chip.levels.hbm.bandwidth: [2 TB/s, 4 TB/s]
  by: chip.levels.hbm.bandwidth
  minimize: [pretrain.step_time_s, serve.token_cost_usd]
  require:
    price_usd: {max: 1 MUSD}

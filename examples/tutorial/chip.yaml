format: 1
chip:
  name: Kestrel
  execution: waves                # a GPU: kernels run as waves of tiles
  process: 3 nm
  clock: 1.9 GHz                  # at which the rates below are quoted
  levels:                         # outermost first
    - {name: hbm, size: 96 GB, bandwidth: 4 TB/s}
    - {name: l2, size: 64 MiB, fanout: 144}     # 144 SMs
    - {name: smem, size: 228 KiB}               # of one SM
    - {name: registers, size: 256 KiB}
  compute:                        # dense rates, not those "with sparsity"
    fp32: 70 TFLOP/s
    bf16: 1120 TFLOP/s
    fp8: 2240 TFLOP/s
  power: 750 W

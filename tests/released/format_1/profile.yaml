# Fitted by `dse calibrate`. `fits` says to what, and from where.
format: 1
generation:
  base: hopper
  waves:
    memory_efficiency: 0.677
    ramp_time: 1.21 us
    split_time: 3.34 us
  gemm:
    compute_efficiency: 0.737
    balanced_side: 219.0
    least_rows: 121.0
    tile_time: 0.166 us
    tail_saving: 0.582
  fits:
  - name: gemms
    table: gemms.csv
    sha256: 92d838924e5b7532d368ba5397d76c065caada0dd3651dda2874e532109bf4c3
    rows: 20
    covers:
    - chip: H100 SXM
      checksum: e997308a
      kernels: [gemm]
    mape: 0.021
    mape_held_out: 0.031
    starts:
      waves.memory_efficiency: 0.872
      waves.ramp_time: 0.96 us
      waves.split_time: 2.71 us
      gemm.compute_efficiency: 0.994
      gemm.balanced_side: 154.0
      gemm.least_rows: 74.0
      gemm.tile_time: 0.165 us
      gemm.tail_saving: 0.581
software:
  base: general
  kernel_launch: 5.63 us
  fits:
  - name: gemms
    table: gemms.csv
    sha256: 92d838924e5b7532d368ba5397d76c065caada0dd3651dda2874e532109bf4c3
    rows: 20
    covers:
    - chip: H100 SXM
      checksum: e997308a
      kernels: [gemm]
    mape: 0.021
    mape_held_out: 0.031
    starts:
      kernel_launch: 1.6 us

# NVIDIA B200, as on an HGX board
#
#   Brief     NVIDIA's Blackwell Architecture Technical Brief 2.1, as quoted
#   Bekman    stas00/ml-engineering 744d01e1, compute/accelerator/README.md, which compiles vendors' data sheets
#   Book      jax-ml/scaling-book 1234196b, gpus.md
#   CUDA      cuda_occupancy.h of CUDA 13.0: the largest shared memory of each compute capability
#   Analysts  Silicon Analysts' estimates, 2026
format: 1
chip:
  name: B200
  execution: waves
  generation: blackwell
  process: 4 nm                                                    # Brief: TSMC 4NP
  clock: 1856 MHz                                                  # derived from the 16-bit peak
  levels:
    - {name: hbm, kind: hbm, size: 180 GiB, bandwidth: 7700 GB/s}  # Bekman; Brief (Bekman says 8000)
    - {name: l2, size: 126 MiB, fanout: 148}                       # Book; the fan-out is SMs
    - {name: smem, size: 228 KiB, bandwidth: 128 B/cycle}          # CUDA; its port to L2 is assumed
    # Half is the register file. The other half is tensor memory, which holds the accumulators.
    - {name: registers, size: 512 KiB}                             # Book
  # Brief: 75 TFLOP/s in fp32, as of 128 lanes at 1980 MHz (Bekman says 80). Bekman: 1125, 2250, 4500 and 9000.
  # The 4096 is Book's inference from the peak; NVIDIA publishes neither it nor the clock.
  compute: {fp32: 136.5, tf32: 2048, bf16: 4096, fp16: 4096, fp8: 8192, fp4: 16384, int8: 8192}
  vector: 128                                                      # Book: fp32 lanes
  dies: 2                                                          # Brief
  area: 1600 mm2                                                   # Analysts: about 800 each
  power: 1000 W                                                    # Brief
  price: 40000 USD                                                 # Analysts
  server: {bandwidth: 900 GB/s}  # Bekman's network/README.md

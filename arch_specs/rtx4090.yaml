# NVIDIA GeForce RTX 4090
#
#   Nerdvana  holynerdvana.blogspot.com's specification tables
#   WareDB    waredb.com's entry for the card
#   CUDA      cuda_occupancy.h of CUDA 13.0: the largest shared memory of each compute capability
#   Guide     CUDA C++ Programming Guide, as quoted, for compute capability 8.9
format: 1
chip:
  name: RTX 4090
  execution: waves
  generation: ada_geforce
  process: 4 nm                                                    # Nerdvana: TSMC 4N
  clock: 2520 MHz                                                  # Nerdvana
  levels:
    - {name: hbm, kind: gddr, size: 24 GiB, bandwidth: 1008 GB/s}  # Nerdvana
    - {name: l2, size: 72 MiB, fanout: 128}                        # Nerdvana; the fan-out is SMs
    - {name: smem, size: 100 KiB, bandwidth: 64 B/cycle}           # CUDA; its port to L2 is assumed
    - {name: registers, size: 256 KiB}                             # Guide
  # WareDB: 82.58, 82.58, 165.15, 330.3 and 660.6 TFLOP/s. These are with fp32 sums; fp16 sums double fp16 and fp8.
  compute: {fp32: 128, tf32: 128, bf16: 256, fp16: 256, fp8: 512, int8: 1024}
  vector: 128                                                      # Nerdvana: fp32 lanes
  area: 609 mm2                                                    # as on the L40S, which has the same die
  power: 450 W                                                     # Nerdvana
  price: 1599 USD                                                  # Nerdvana: at launch

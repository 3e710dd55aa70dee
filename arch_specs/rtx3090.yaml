# NVIDIA GeForce RTX 3090
#
#   Nerdvana   holynerdvana.blogspot.com's specification tables
#   Lightning  Lightning-AI/pytorch-lightning 0099032b, throughput.py, which transcribes NVIDIA's data sheets
#   CUDA       cuda_occupancy.h of CUDA 13.0: the largest shared memory of each compute capability
format: 1
chip:
  name: RTX 3090
  execution: waves
  generation: ampere_geforce
  process: 8 nm                                                   # Nerdvana
  clock: 1695 MHz                                                 # Nerdvana
  levels:
    - {name: hbm, kind: gddr, size: 24 GiB, bandwidth: 936 GB/s}  # Nerdvana
    - {name: l2, size: 6 MiB, fanout: 82}                         # Nerdvana; the fan-out is SMs
    - {name: smem, size: 100 KiB, bandwidth: 64 B/cycle}          # CUDA; its port to L2 is assumed
    - {name: registers, size: 256 KiB}                            # assumed: as on the A100
  # Lightning: 35.6 TFLOP/s in fp32 and tf32, and 284 in int8. In 16 bits, Nerdvana's 142 is halved for fp32 sums.
  compute: {fp32: 128, tf32: 128, bf16: 256, fp16: 256, int8: 1024}
  vector: 128                                                     # Nerdvana: fp32 lanes
  area: 628 mm2                                                   # Nerdvana
  power: 350 W                                                    # Nerdvana
  price: 1499 USD                                                 # Nerdvana: at launch

# GPU generation: kernels on the GeForce cards of NVIDIA Ampere
#
# With 32-bit sums their matrix cores run at half rate, so kernels keep them far busier than a data-centre part's. The
# constants under `starts` are fitted to whole networks in 16 bits on the RTX 3090; the rest follow `ampere`.
# Some end at their bounds, as they would if the card boosted beyond its data sheet's clock.
format: 1
generation:
  base: ampere
  name: ampere_geforce
  waves:
    memory_efficiency: 0.97
  gemm:
    compute_efficiency: 1.0
    balanced_side: 22.8
    convolution:
      compute_share: 1.0
  attention:
    balanced_side: 121.0
    prefill:
      task_time: 0.866 us
  vector:
    port_efficiency:
      gelu: 0.627
    memory_efficiency: 0.97
  fits:
    - name: networks
      source: huggingface/pytorch-image-models aa4b5850
      table: serving/networks.csv
      where: [phase=inference]
      sha256: 0b362767bbfcaec3a52e1f8012c6f2db8b921efd769177f421af985eaa93c224
      rows: 150
      covers:
        - {chip: RTX 3090, checksum: 5db1b41b, kernels: [gemm, convolution, attention, vector]}
      mape: 0.05
      mape_held_out: 0.052
      starts:
        {waves.memory_efficiency: 0.9, gemm.compute_efficiency: 0.95, gemm.balanced_side: 50,
         gemm.convolution.compute_share: 1, attention.prefill.task_time: 1 us, vector.memory_efficiency: 0.9,
         attention.balanced_side: 160, vector.port_efficiency.gelu: 0.5}

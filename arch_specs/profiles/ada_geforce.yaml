# GPU generation: kernels on the GeForce cards of NVIDIA Ada
#
# With 32-bit sums their matrix cores run at half rate, so kernels keep them far busier than a data-centre part's. The
# constants under `starts` are fitted to whole networks in 16 bits on the RTX 4090; the rest follow `ada`.
# `compute_efficiency` ends at its bound, as it would if the card boosted beyond its data sheet's clock.
format: 1
generation:
  base: ada
  name: ada_geforce
  sustained_matmul: 1             # assumed: at half the L40S's rate, and with more power, nothing holds it down
  waves:
    memory_efficiency: 0.756
  gemm:
    compute_efficiency: 1.0
    balanced_side: 29.3
    convolution:
      compute_share: 0.959
  attention:
    balanced_side: 116.0
    prefill:
      task_time: 0.739 us
  vector:
    port_efficiency:
      gelu: 0.562
    memory_efficiency: 0.954
  fits:
    - name: networks
      source: huggingface/pytorch-image-models aa4b5850
      table: serving/networks.csv
      where: [phase=inference]
      sha256: 0b362767bbfcaec3a52e1f8012c6f2db8b921efd769177f421af985eaa93c224
      rows: 225
      covers:
        - {chip: RTX 4090, checksum: ff5182b7, kernels: [gemm, convolution, attention, vector]}
      mape: 0.028
      mape_held_out: 0.03
      starts:
        {waves.memory_efficiency: 0.9, gemm.compute_efficiency: 0.95, gemm.balanced_side: 50,
         gemm.convolution.compute_share: 1, attention.prefill.task_time: 1 us, vector.memory_efficiency: 0.9,
         attention.balanced_side: 160, vector.port_efficiency.gelu: 0.5}

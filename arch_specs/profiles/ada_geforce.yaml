# GPU generation: kernels on the GeForce cards of NVIDIA Ada
#
# With 32-bit sums their matrix cores run at half rate, so kernels keep them far busier than a data-centre part's. The
# constants under `starts` are fitted to whole networks in 16 bits on the RTX 4090; the rest follow `ada`.
format: 1
generation:
  base: ada
  name: ada_geforce
  sustained_matmul: 1             # assumed: at half the L40S's rate, and with more power, nothing holds it down
  waves:
    memory_efficiency: 0.9
  gemm:
    compute_efficiency: 0.95
    balanced_side: 50
    convolution:
      compute_share: 1.0
  attention:
    prefill:
      task_time: 1 us
  vector:
    memory_efficiency: 0.9
  fits:
    - name: networks
      source: huggingface/pytorch-image-models aa4b5850
      table: serving/networks.csv
      where: [phase=inference]
      starts:
        {waves.memory_efficiency: 0.9, gemm.compute_efficiency: 0.95, gemm.balanced_side: 50,
         gemm.convolution.compute_share: 1, attention.prefill.task_time: 1 us, vector.memory_efficiency: 0.9}

# Software: NVIDIA Megatron Bridge, NeMo's successor
#
# The constants under `starts` are fitted, and the rest assumed from how it works.
format: 1
software:
  base: nemo
  name: megatron_bridge
  training:
    dispatch_time: 72.2 us
    sustained_share: 0.875
    fabric_efficiency: 1.0
    vector_passes: 0.5
  options:
    compile: {training: {vector_passes: null}}    # it fuses more already
  fits:
    - name: training
      source: NVIDIA-NeMo/Megatron-Bridge 067f987d
      table: training/runs.csv
      sha256: 2165d4679d503ed99df9f4c8c8e0479080568248f9015e1de6d1f7faa8dd06d9
      rows: 29
      mape: 0.091
      mape_held_out: 0.099
      covers:
        - {chip: B200, checksum: 507303a3, kernels: [narrow_gemm, vector]}
        - {chip: H100 SXM, checksum: e997308a, kernels: [narrow_gemm, vector]}
      starts:
        {training.dispatch_time: 50 us, training.sustained_share: 0.9, training.fabric_efficiency: 0.8,
         training.vector_passes: 1}

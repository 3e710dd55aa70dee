# What is the largest dense model that $5M of H100 time trains in 90 days?
format: 1
base: h100_cluster
workload: {base: llama3_70b, tokens: 1.41e+12}
plan: {tp: 8, cp: 1, micro_batch: 1, zero: 1, virtual_stages: 1, schedule: 1f1b, stages: even}  # dp and pp are solved

explore:
  vary:
    workload:                     # Llama 3's shape, on 20 tokens a parameter (the Chinchilla rule)
      - name: 33B
        value: {base: llama3_70b, layers: 64, hidden: 6144, heads: 48, ffn_hidden: 21504, tokens: 0.65e+12}
      - name: 71B
        value: {base: llama3_70b, layers: 80, hidden: 8192, heads: 64, ffn_hidden: 28672, tokens: 1.41e+12}
      - name: 106B
        value: {base: llama3_70b, layers: 96, hidden: 9216, heads: 72, ffn_hidden: 32256, tokens: 2.12e+12}
      - name: 130B
        value: {base: llama3_70b, layers: 96, hidden: 10240, heads: 80, ffn_hidden: 35840, tokens: 2.61e+12}
      - name: 183B
        value: {base: llama3_70b, layers: 112, hidden: 11264, heads: 88, ffn_hidden: 39424, tokens: 3.66e+12}
      - name: 217B
        value: {base: llama3_70b, layers: 112, hidden: 12288, heads: 96, ffn_hidden: 43008, tokens: 4.35e+12}
      - name: 336B
        value: {base: llama3_70b, layers: 128, hidden: 14336, heads: 112, ffn_hidden: 50176, tokens: 6.73e+12}
    devices: {from: 256, to: 4096, factor: 2}
  maximize: [parameters]
  minimize: [cost_usd]            # the cluster's price amortised over the run, and electricity
  require:
    cost_usd: {max: 5 MUSD}
    time_to_train_s: {max: 90 days}

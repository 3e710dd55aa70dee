# One cluster trains Llama 3 70B and then serves it: on one budget, a quick run or cheap tokens?
format: 1
base: h100_cluster
devices: 512
workloads:
  - name: pretrain
    base: llama3_70b
    task: train
    global_batch: 1920            # which every size of cluster below can share out
    tokens: 1.4e12                # 20 a parameter
  - name: serve
    base: llama3_70b
    task: infer
    software: vllm
    requests: {prompt_tokens: 2048, output_tokens: 4096, max_ttft: 2 s, max_tpot: 40 ms}

explore:
  vary:                           # each design takes its own best plan for each task
    devices: [384, 480, 512, 640, 768]
    network.node.size: [4, 8]
    chip.levels.hbm.size: [48 GiB, 80 GiB, 144 GiB]
    chip.levels.hbm.bandwidth: [1600 GB/s, 2400 GB/s, 3350 GB/s, 4800 GB/s]
    chip.levels.l2.fanout: [114, 132]               # SMs
  minimize: [pretrain.time_to_train_s, serve.token_cost_usd]
  require:
    price_usd: {max: 27 MUSD}

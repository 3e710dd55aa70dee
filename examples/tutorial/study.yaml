format: 1
base: cluster.yaml
explore:
  vary:
    devices: [256, 512, 1024, 2048]
    chip.levels.l2.fanout: [112, 144]           # SMs
    chip.levels.hbm.size: [48 GB, 96 GB]
    network.fabric.bandwidth: [100 Gb/s, 400 Gb/s]
  minimize: [time_to_train_s, price_usd]
  require:
    time_to_train_s: {max: 30 days}

format: 1
mapping:
  objective: edp
  layers:
  - name: conv1
    levels:
    - name: dram
      keeps: [weights, inputs, outputs]
      temporal:
      - [P, 2]
      - [K, 2]
    - name: buffer
      keeps: [inputs, outputs]
      temporal:
      - [C, 4]
      - [P, 2]
      - [Q, 28]
      x:
      - [P, 7]
      - [K, 2]
      y:
      - [C, 4]
      - [R, 3]
    - name: input_spad
      keeps: [inputs]
    - name: weight_spad
      keeps: [weights]
      temporal:
      - [C, 4]
      - [S, 3]
    - name: output_spad
      keeps: [outputs]
      temporal:
      - [K, 16]
chip:
  name: Eyeriss
  process: 65 nm
  clock: 200 MHz
  levels:
  - {name: dram, kind: dram, bandwidth: 1.6 GB/s}
  - name: buffer
    size: 108 KiB
    keeps: [inputs, outputs]
    fanout: {x: 14, y: 12}
    dataflow:
      x: [P, K, N, G]
      y: [R, C, K, G]
  - name: input_spad
    size: 24 B
    keeps: [inputs]
    dataflow: {temporal: none}
  - name: weight_spad
    size: 448 B
    keeps: [weights]
    dataflow:
      temporal: [C, S]
  - name: output_spad
    size: 48 B
    keeps: [outputs]
    dataflow:
      temporal: [K]
  compute: {int16: 1}
  area: 12.3 mm2
software:
  name: ideal
  overlap: {tensor: 1, context: 1, expert: 1, pipeline: 1, data: 1}
  training:
    schedules: [1f1b, zero_bubble]
technology:
  scaling:
    logic_area: {'65': 1.5, '45': 1, '28': 0.377, '16': 0.19, '7': 0.059, '5': 0.042, '3': 0.025}
    logic_energy: {'65': 3.5, '45': 2.8, '7': 1, '5': 0.7, '3': 0.48}
    sram_area: {'65': 6.8 mm2/MiB, '45': 3.26 mm2/MiB, '22': 0.78 mm2/MiB, '16': 0.62 mm2/MiB, '7': 0.226 mm2/MiB, '5': 0.176
        mm2/MiB, '3': 0.176 mm2/MiB}
    sram_energy: {'65': 1.85, '45': 1, '22': 0.24, '7': 0.15, '3': 0.072}
    nominal_clock: {'28': 700 MHz, '16': 940 MHz, '7': 1410 MHz, '3': 1410 MHz}
    leakage: {'65': 1 mW/mm2, '28': 30 mW/mm2, '7': 40 mW/mm2}
    wafer_price: {'55': 1937 USD, '40': 2274 USD, '28': 2891 USD, '14': 3984 USD, '10': 5992 USD, '7': 9346 USD, '5': 16988
        USD, '3': 30000 USD}
    defects: {'55': 0.07 /cm2, '20': 0.07 /cm2, '7': 0.09 /cm2, '5': 0.11 /cm2, '3': 0.2 /cm2}
    design_cost: {'55': 28 MUSD, '40': 38 MUSD, '28': 51 MUSD, '20': 70 MUSD, '14': 106 MUSD, '10': 174 MUSD, '7': 298 MUSD,
      '5': 542 MUSD, '3': 1000 MUSD}
  logic:
    macs:
      int8: {energy: 0.10 pJ, area: 419 um2}
      int16: {energy: 0.35 pJ, area: 1130 um2}
      int32: {energy: 1.51 pJ, area: 3632 um2}
      fp8: {energy: 0.30 pJ, area: 2912 um2}
      fp4: {energy: 0.13 pJ, area: 1456 um2}
      bf16: {energy: 0.59 pJ, area: 5824 um2}
      fp16: {energy: 0.72 pJ, area: 5824 um2}
      tf32: {energy: 0.72 pJ, area: 5824 um2}
      fp32: {energy: 1.69 pJ, area: 11884 um2}
    mac_area_overhead: 5.48
    lane_area_overhead: 29.3
    sm_area: 33.5 mm2
    clock_power: 0.104 W/mm2/GHz
    kernel_duty: 0.8
    voltage_slope: 0.5
    lowest_voltage: 0.8
  sram:
    narrow: {energy: 6.59 pJ/64 bit, exponent: 0.54}
    wide: {energy: 17.3 pJ/512 bit, exponent: 0.64}
    at_size: 8 KiB
    cells_per_port_bit: 119
    periphery: 141 B
    overhead: 6.89
    flip_flop_energy: 0.009 pJ/bit
    flip_flop_area: 7.6 um2/bit
  dram: {energy: 8 pJ/bit, size_cost: 2.4 USD/GB, bandwidth_cost: 0.236 USD/GBps, channel_bandwidth: 1.6 GB/s, channel_area: 0.25
      mm2}
  gddr: {energy: 6.5 pJ/bit, size_cost: 2.4 USD/GB, bandwidth_cost: 0.236 USD/GBps, channel_bandwidth: 84 GB/s, channel_area: 5
      mm2, channel_size: 6 GiB, channel_edge: 2.5 mm}
  hbm: {energy: 4.05 pJ/bit, size_cost: 7 USD/GB, bandwidth_cost: 0.236 USD/GBps, channel_bandwidth: 819 GB/s, channel_area: 14.5
      mm2, channel_size: 24 GiB, channel_edge: 11 mm}
  manufacture: {wafer_radius: 145 mm, scribe_lane: 0.2 mm, defect_clustering: 10, repairable_share: 0.72, reticle: 858 mm2,
    design_at_area: 300 mm2, fixed_design_share: 0.2, markup: 7, custom_markup: 2}
  package: {edge_share: 0.6, die_link_share: 0.1, die_link_energy: 0.25 pJ/bit, bonding_yield: 0.95, largest_interposer: 4720
      mm2, interposer_cost: 0.55 USD/mm2, assembly_cost: 1.31 USD/W}
  links:
    serdes_area: 0.039 mm2/GBps
    copper: {price: 4 USD/GBps, energy: 10 pJ/bit}
    reach_price: 0.22 USD/GBps
    optical: {price: 26.4 USD/GBps, energy: 52 pJ/bit}
    rack_devices: 72
    switch_radix: 64
    switch_port_price: 13 USD/GBps
    fabric_port_price: 21.8 USD/GBps
    reduction_markup: 1.1
    nic_price: 30 USD/GBps
  facility: {host_price: 5000 USD, host_power: 250 W, pue: 1.2, cooling_price: 2 USD/W, electricity: 0.10 USD/kWh, lifetime: 4
      years}
  host: {memory: 256 GiB, memory_bandwidth: 60 GB/s, link_bandwidth: 50 GB/s}
  reliability: {mtbf: 50000 h, restart: 10 min, checkpoint_bandwidth: 1 GB/s, storage_bandwidth: 2 TB/s, checkpoint_interval: auto}
  fits:
  - name: chips
    source: papers and data sheets, named row by row
    table: chips.csv
    sha256: 3fb5f30e35eb4c844be5de35feebb2996dcfcebb7a09bb7e6718802f5561c3ce
    rows: 11
    mape: 0.193
    mape_held_out: 0.239
    starts: {logic.mac_area_overhead: 3.2, logic.lane_area_overhead: 20, logic.sm_area: 30 mm2, logic.clock_power: 0.125 W/mm2/GHz,
      sram.periphery: 238 B, sram.overhead: 4}
workload:
  name: layer
  layers:
  - {op: conv, c_in: 64, c_out: 64, height: 28, filter: 3}

# Technology: the constants behind area, energy and price
#
# Override any of them with `technology: {base: technology, ...}` or `--set technology.facility.pue=1.1`.
# Those marked "fitted" come from the real chips in chips.csv, by the recipe under `fits`. Each of the rest is quoted
# from, or worked out from, one of these sources, or is marked "assumed".
#   Jouppi      Jouppi et al., "Ten Lessons From Three Generations Shaped Google's TPUv4i", ISCA 2021
#   Horowitz    Horowitz, "Computing's Energy Problem", ISSCC 2014 (areas as usually credited to it)
#   CACTI       CACTI 7, one bank, one port of 64 or 512 bits
#   Aladdin     its 40 nm library, as in hwcomponents-library 1.0.58
#   Stillmaker  Stillmaker and Baas, Integration 58, 2017
#   Actuary     Feng and Ma, "Chiplet Actuary", DAC 2022
#   LLMCompass  PrincetonUniversity/LLMCompass 2e015fd2: its cost model
#   Analysts    Silicon Analysts' 2026 estimate of an H100's cost: die $300, HBM $1,350, package $750, assembly $920
#   MixNet      the MixNet paper, appendix D, Table 4: prices at 400 Gb/s
#   LIBRA       astra-sim/libra 0044db0d: its cost model
#   Llama 3     Grattafiori et al., "The Llama 3 Herd of Models", 2024, section 3.3
format: 1
technology:
  scaling:                        # by process in nm; log-log lines between and beyond the points
    logic_area: {65: 1.5, 45: 1, 28: 0.377, 16: 0.19, 7: 0.059, 5: 0.042, 3: 0.025}     # Stillmaker
    logic_energy: {65: 3.5, 45: 2.8, 7: 1, 5: 0.7, 3: 0.48}     # Jouppi; Stillmaker above 45, TSMC's claims below 7
    sram_area:                    # CACTI's 1 MiB down to 22; TSMC's dense cells below
      {65: 6.8 mm2/MiB, 45: 3.26 mm2/MiB, 22: 0.78 mm2/MiB, 16: 0.62 mm2/MiB, 7: 0.226 mm2/MiB, 5: 0.176 mm2/MiB,
       3: 0.176 mm2/MiB}
    sram_energy: {65: 1.85, 45: 1, 22: 0.24, 7: 0.15, 3: 0.072}   # CACTI; Jouppi's 1 MB at 7; as logic below
    nominal_clock:                # TPUv1, TPUv3, A100; level below 7, where `logic_energy` is the gain at equal speed
      {28: 700 MHz, 16: 940 MHz, 7: 1410 MHz, 3: 1410 MHz}
    leakage:                      # assumed: a third of TPUv1's and v4i's idle power;
                                  # next to none at 65 nm, where a busy Eyeriss draws 23 mW/mm2 in all
      {65: 1 mW/mm2, 28: 30 mW/mm2, 7: 40 mW/mm2}
    wafer_price:                  # Actuary
      {55: 1937 USD, 40: 2274 USD, 28: 2891 USD, 14: 3984 USD, 10: 5992 USD, 7: 9346 USD, 5: 16988 USD, 3: 30000 USD}
    defects: {55: 0.07 /cm2, 20: 0.07 /cm2, 7: 0.09 /cm2, 5: 0.11 /cm2, 3: 0.2 /cm2}    # Actuary
    design_cost:                  # Actuary: of a die of `design_at_area`, up to its first tape-out
      {55: 28 MUSD, 40: 38 MUSD, 28: 51 MUSD, 20: 70 MUSD, 14: 106 MUSD, 10: 174 MUSD, 7: 298 MUSD, 5: 542 MUSD,
       3: 1000 MUSD}

  logic:
    macs:                         # a multiplier and a 32-bit adder: energy at 7 nm (Jouppi), area at 45 nm (Horowitz)
      int8: {energy: 0.10 pJ, area: 419 um2}
      int16: {energy: 0.35 pJ, area: 1130 um2}    # its multiplier is the geometric mean of int8's and int32's
      int32: {energy: 1.51 pJ, area: 3632 um2}
      fp8: {energy: 0.30 pJ, area: 2912 um2}      # assumed: half of bf16
      fp4: {energy: 0.13 pJ, area: 1456 um2}      # assumed: half of fp8, and less energy for its 1-bit significand
      bf16: {energy: 0.59 pJ, area: 5824 um2}     # assumed: fp16's area
      fp16: {energy: 0.72 pJ, area: 5824 um2}
      tf32: {energy: 0.72 pJ, area: 5824 um2}     # it has fp16's significand
      fp32: {energy: 1.69 pJ, area: 11884 um2}
    mac_area_overhead: 5.48       # fitted: a MAC with its pipeline registers, wires and control, over the above
    lane_area_overhead: 29.3      # fitted: a vector lane with its other functions and data paths, over an fp32 MAC
    sm_area: 33.5 mm2             # fitted, at 45 nm: an SM's schedulers, load-store and texture units, and crossbar
    clock_power: 0.104 W/mm2/GHz  # fitted: the clock tree, and whatever else switches in every cycle
    kernel_duty: 0.8              # of cycles in which a GPU's long GEMM feeds its MACs: the best measured reach 0.78
                                  # to 0.87 of the data sheet (stas00/ml-engineering 744d01e1)
    voltage_slope: 0.5            # assumed: 10% more clock needs 5% more voltage
    lowest_voltage: 0.8           # assumed: of the nominal voltage

  sram:                           # CACTI at 45 nm: a read costs energy x (size / at_size)^exponent
    narrow: {energy: 6.59 pJ/64 bit, exponent: 0.54}
    wide: {energy: 17.3 pJ/512 bit, exponent: 0.64}     # for chips that run in waves
    at_size: 8 KiB
    cells_per_port_bit: 119       # CACTI: what a 512-bit port adds to a 32 KiB array over a 64-bit one
    periphery: 141 B              # fitted: a macro's decoders and sense amplifiers, as the cells that would fit there
    overhead: 6.89                # fitted: a buffer with its wiring and its share of the rest of the die, over its cells
    flip_flop_energy: 0.009 pJ/bit    # Aladdin
    flip_flop_area: 7.6 um2/bit   # Aladdin's 5.98 at 40 nm, scaled to 45

  dram:
    energy: 8 pJ/bit              # LPDDR4, as in hwcomponents
    size_cost: 2.4 USD/GB         # LLMCompass
    bandwidth_cost: 0.236 USD/GBps    # assumed: as HBM
    channel_bandwidth: 1.6 GB/s   # assumed, with its area: a narrow slice of an LPDDR4 interface
    channel_area: 0.25 mm2

  gddr:                           # a channel is 32 bits wide
    energy: 6.5 pJ/bit            # Jouppi: 5.5 to 7.5 for GDDR6
    size_cost: 2.4 USD/GB         # assumed, with all below: as DDR5
    bandwidth_cost: 0.236 USD/GBps
    channel_bandwidth: 84 GB/s    # 21 Gb/s a pin
    channel_area: 5 mm2
    channel_size: 6 GiB           # two chips of 24 Gibit
    channel_edge: 2.5 mm

  hbm:                            # a channel is a stack
    energy: 4.05 pJ/bit           # HBM3, as in hwcomponents
    size_cost: 7 USD/GB           # LLMCompass
    bandwidth_cost: 0.236 USD/GBps    # the rest of the H100's $1,350 (Analysts), over its 3,350 GB/s
    channel_bandwidth: 819 GB/s   # one HBM3 stack
    channel_area: 14.5 mm2        # LLMCompass: a stack's PHY and controller
    channel_size: 24 GiB          # H200 has 141 GB in six
    channel_edge: 11 mm           # assumed: the side of a stack

  manufacture:
    wafer_radius: 145 mm          # usable; with the next two, from Actuary
    scribe_lane: 0.2 mm
    defect_clustering: 10
    repairable_share: 0.72        # of a die, in which spare units survive a defect: an A100's SMs and L2 (LLMCompass)
    reticle: 858 mm2
    design_at_area: 300 mm2       # Actuary
    fixed_design_share: 0.2       # Actuary: what its shares for modules and for the chip leave
    markup: 7                     # a vendor's price over its cost: 8.4 for H100 and 6.3 for B200 (Analysts)
    custom_markup: 2              # assumed: a supplier's, for making a chip to the buyer's design

  package:
    edge_share: 0.6               # assumed: of a die's perimeter is free for DRAM, so an H100 has room for six stacks
    die_link_share: 0.1           # assumed: the area that links to other dies add, where there are many
    die_link_energy: 0.25 pJ/bit  # UCIe 1.0's target for an advanced package
    bonding_yield: 0.95           # Actuary: of each die on a silicon interposer
    largest_interposer: 4720 mm2  # assumed: five and a half reticles
    interposer_cost: 0.55 USD/mm2 # Analysts' package, over the H100's die and five stacks
    assembly_cost: 1.31 USD/W     # Analysts' assembly and test, over the H100's 700 W

  links:                          # selling prices; a link's energy counts both its ends
    serdes_area: 0.039 mm2/GBps   # LLMCompass: 0.97 mm2 for an NVLink 4 link of 25 GB/s
    copper: {price: 4 USD/GBps, energy: 10 pJ/bit}        # LIBRA; assumed 5 pJ/bit a SerDes
    reach_price: 0.22 USD/GBps    # assumed, for each device that copper spans: LIBRA's 7.8 for a metre, or half a rack
    optical: {price: 26.4 USD/GBps, energy: 52 pJ/bit}    # MixNet; 21 pJ/bit a module, and its SerDes
    rack_devices: 72              # a larger domain needs optics, as beyond an NVL72 rack
    switch_radix: 64              # ports, as on NVSwitch 3 and Quantum-2
    switch_port_price: 13 USD/GBps    # LIBRA
    fabric_port_price: 21.8 USD/GBps  # MixNet
    reduction_markup: 1.1         # assumed: on the ports of a tier that states `reduces: true`
    nic_price: 30 USD/GBps        # MixNet

  facility:                       # all assumed
    host_price: 5000 USD          # a device's share of CPUs, memory, storage and chassis
    host_power: 250 W
    pue: 1.2                      # power at the wall over power in the racks
    cooling_price: 2 USD/W
    electricity: 0.10 USD/kWh
    lifetime: 4 years

  host:                           # a device's share of it, for offloading; all assumed, after an eight-GPU server
    memory: 256 GiB
    memory_bandwidth: 60 GB/s
    link_bandwidth: 50 GB/s       # what 16 lanes of PCIe 5 deliver

  reliability:                    # of a training run
    mtbf: 50000 h                 # Llama 3: 419 unexpected interruptions in 54 days on 16,384 GPUs give 50,700 h;
                                  # `never` switches failures off
    restart: 10 min               # assumed: to find the fault, replace the node and read the checkpoint
    checkpoint_bandwidth: 1 GB/s  # assumed: from each device to storage
    storage_bandwidth: 2 TB/s     # Llama 3: what its file system sustains
    checkpoint_interval: auto     # the one that ends the run soonest, or a time

  fits:                           # dse calibrate . --repeat technology
    - name: chips
      source: papers and data sheets, named row by row
      table: chips.csv
      sha256: 3fb5f30e35eb4c844be5de35feebb2996dcfcebb7a09bb7e6718802f5561c3ce
      rows: 11
      mape: 0.193
      mape_held_out: 0.239
      starts:
        logic.mac_area_overhead: 3.2          # Eyeriss's MAC, of 5,400 um2 at 65 nm
        logic.lane_area_overhead: 20
        logic.sm_area: 30 mm2
        logic.clock_power: 0.125 W/mm2/GHz    # the idle power of TPUv1 to v4i (Jouppi)
        sram.periphery: 238 B                 # a 16-bit port
        sram.overhead: 4                      # TPUv4i's common memory, of 0.9 mm2/MiB

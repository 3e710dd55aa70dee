"""For every key of a spec, a question whose answer depends on it.

A scenario claims keys, or whole sections; the longest claim wins. A key's other value is given where `nudged` cannot
guess one. A workload's keys start with its family.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import dse

NUDGE = object()


class Scenario(NamedTuple):
    run: Callable
    spec: dict
    changes: dict
    claims: dict

    def but(self, changes, paths="", values=None, run=None):
        claims = dict.fromkeys(paths.split(), NUDGE) | (values or {})
        return Scenario(run or self.run, self.spec, self.changes | changes, claims)


def under(outer, keys):
    return "".join(f" {outer}.{key} " for key in keys.split())


def within(outer, **values):
    return {f"{outer}.{key}": value for key, value in values.items()}


def collective(kind, size="4 MB"):
    return partial(dse.collective, kind=kind, size=size)


GPU = {
    "execution": "waves",
    "generation": "hopper",
    "process": "5 nm",
    "clock": "1500 MHz",
    "levels": [
        {"name": "hbm", "size": "16 GiB", "bandwidth": "1000 GB/s"},
        {"name": "l2", "size": "8 MiB", "fanout": 32},
        {"name": "smem", "size": "228 KiB", "bandwidth": "64 B/cycle"},
        {"name": "registers", "size": "256 KiB"},
    ],
    "compute": {"fp32": 128, "bf16": 1024, "fp8": 2048},
}
NEST = {
    "process": "28 nm",
    "clock": "500 MHz",
    "levels": [
        {"name": "dram", "bandwidth": "4 GB/s"},
        {"name": "buffer", "size": "2 KiB", "fanout": {"x": 4, "y": 4}},
        {"name": "cell", "size": "32 B"},
    ],
    "compute": {"bf16": 1},
}
TIERS = [
    {"name": "node", "size": 4, "bandwidth": "100 GB/s"},
    {"name": "fabric", "topology": "fat_tree", "size": "auto", "bandwidth": "10 GB/s"},
]
ENCODER = {"layers": 2, "hidden": 256, "heads": 4, "global_batch": 8, "samples": 1e9}
LLM = ENCODER | {"family": "transformer", "vocab": 1024, "seq_len": 512}
GEMM = {"op": "gemm", "name": "it", "m": 32, "n": 32, "k": 32}
CONV = {"op": "conv", "name": "it", "c_in": 16, "c_out": 16, "height": 8, "filter": 3}
RELU = {"op": "relu"}
PRODUCTS = [
    {"op": "gemm", "m": 2000, "n": 3000, "k": 1000},
    {"op": "gemm", "m": 8, "n": 64, "k": 65536},
    {"op": "gemm", "m": 8, "n": 4096, "k": 512},
    {"op": "conv", "c_in": 3, "c_out": 256, "height": 112, "filter": 3},
]
CONVS = [CONV | {"name": f"in{groups}", "groups": groups, "height": 224} for groups in (1, 4, 16)]
VECTORS = [
    {"op": op, "elements": 2**24, "row": 2**14} for op in ("add", "gelu", "silu_mul", "layernorm", "rmsnorm", "softmax")
]
PLAIN = dict.fromkeys(("dp", "tp", "pp", "cp", "ep", "micro_batch", "virtual_stages"), 1)
PLAIN |= {"zero": 0, "sequence_parallel": False, "recompute": "none", "order": "tp_dp_pp", "stages": "even"}
BUSY = PLAIN | {"dp": 2, "tp": 2, "pp": 2, "cp": 2, "ep": 2, "zero": 1, "recompute": "selective", "precision": "fp8"}

kernels = Scenario(dse.map_layers, {"chip": GPU, "workload": {"layers": PRODUCTS}}, {}, {})
nest = Scenario(dse.map_layers, {"chip": NEST, "workload": {"layers": [GEMM]}}, {}, {})
cluster = Scenario(dse.train, {"chip": GPU, "devices": 16, "network": TIERS, "workload": LLM}, {}, {})
wires = cluster.but({}, run=collective("all_reduce"))
parts = cluster.but({}, run=dse.describe_network)
alone = cluster.but({"plan": PLAIN})
busy = cluster.but({"plan": BUSY, "devices": 64} | within("workload", experts=4, top_k=2, layers=6))
serving = cluster.but(
    {"plan": {"tp": 2, "pp": 1}, "requests": {"prompt_tokens": 300, "output_tokens": 20}}, run=dse.infer
)
arrivals = serving.but(within("requests", per_second=4000, count=40))
forward = kernels.but({"workload.layers": [CONVS[0], RELU, {"op": "add"}, *CONVS[1:]]}, run=dse.infer)
library = nest.but({"workload.layers": [GEMM | {"name": "dense"}, CONV, RELU]}, run=dse.infer)
attention = kernels.but({"workload": LLM | {"seq_len": 2048, "kv_heads": 1}})
decode = serving.but({"plan.concurrency": 1, "requests.prompt_tokens": 500})
vectors = kernels.but({"workload.layers": VECTORS})
BUFFER, GENERATION, FABRIC = "chip.levels.buffer", "chip.generation", "network.fabric"

_CHIP = [
    kernels.but(
        {},
        "chip.process chip.clock chip.levels.hbm chip.levels.l2 chip.levels.smem chip.levels.registers",
        within("chip", dies=2, link_bandwidth="1 TB/s", area="99 mm2", static_power="9 W", power="60 W", price="9 USD")
        | within("chip", volume=1000, mac_energy={"bf16": "3 pJ"}, compute={"bf16": 512})
        | {"chip.levels.hbm.kind": "gddr", "chip.levels.l2.bandwidth": "100 GB/s"},
    ),
    kernels.but({"chip.generation": None, "workload.layers": [GEMM]}, "", {"chip.execution": "loops"}),
    vectors.but({}, "", {"chip.vector": 1}),
    alone.but({}, "", {"chip.rent": "3 USD/h"}),
    nest.but(
        {},
        f"{BUFFER}.size {BUFFER}.fanout",
        within(BUFFER, **dict.fromkeys(("bandwidth", "read_bandwidth", "write_bandwidth"), "0.1 B/cycle"))
        | within(BUFFER, **dict.fromkeys(("read_energy", "write_energy", "update_energy"), "9 pJ/bit"))
        | within(BUFFER, kind="dram", buffering=8, keeps=["inputs"], area="9 mm2")
        | within(f"{BUFFER}.fanout", multicast=False)
        | within(f"{BUFFER}.dataflow", temporal="none", spatial="none", x="none", y="none")
        | {"chip.word_size": {"outputs": "4 B"}},
    ),
    nest.but({"workload.layers.it": {"op": "gemm", "n": 1, "k": 256}}, f"{BUFFER}.fanout.reduction"),
    nest.but({f"{BUFFER}.fanout": 1}, "", {f"{BUFFER}.dataflow.order": ["C", "K", "N"]}),
    nest.but({f"{BUFFER}.keeps": []}, "", {f"{BUFFER}.may_keep": ["inputs"], f"{BUFFER}.fanout.systolic": "weights"}),
]
_GENERATION = [
    kernels.but({}, GENERATION, {f"{GENERATION}.best_matmul": 0.5}),
    wires.but({}, "", {f"{GENERATION}.scale_up": "ampere_links"}),
    kernels.but({"software.kernels.sustained": True}, f"{GENERATION}.sustained_matmul"),
    kernels.but({"software.kernels.operand_l2_share": 1}, f"{GENERATION}.waves.l2_efficiency"),
    kernels.but({"workload.precision": "fp8"}, f"{GENERATION}.gemm_8bit", {f"{GENERATION}.gemm_8bit.splits": [16]}),
    kernels.but({"workload.precision": "fp32"}, f"{GENERATION}.fp32_gemm"),
    *(
        kernels.but(
            {"workload.precision": precision, "workload.layers": layers}, "", within(f"{GENERATION}.{kernel}", **values)
        )
        for kernel, precision in (("gemm", "bf16"), ("fp32_gemm", "fp32"))
        for layers, values in (
            (
                [PRODUCTS[0] | {"m": 1900}, PRODUCTS[0] | {"n": 700}],
                {"stages": 50, "accumulator_share": 0.02, "tail_saving": 0},
            ),
            (PRODUCTS[-1:], within("convolution", pixel_sides=[16], channel_step="64 B", load_share=0.1)),
        )
    ),
    attention.but({}, f"{GENERATION}.attention"),
    attention.but({"workload.seq_len": 16}, f"{GENERATION}.attention.packs_heads"),
    decode.but({}, under(f"{GENERATION}.attention", "decode splits split_time")),
    alone.but({"software.training.flash_version": 2}, f"{GENERATION}.attention.flash_version"),
    vectors.but({"chip.levels.l2.size": "2 MiB"}, f"{GENERATION}.vector"),
]
_NETWORK = [
    wires.but(
        {},
        f"devices {FABRIC}.bandwidth",
        within(FABRIC, topology="ring", latency="9 us")
        | within("collectives", algorithm="direct", protocol="ll", phase_order="whole", chunks=4),
    ),
    wires.but({"devices": None, f"{FABRIC}.size": 4}, f"{FABRIC}.size"),
    wires.but(within("collectives", phase_order="inner_first", chunks=8), "", {"collectives.active_chunks": 1}),
    wires.but(
        within("collectives", phase_order="inner_first", chunks=8, tiers=[{"name": "fabric", "algorithm": "ring"}]),
        "",
        within("collectives.tiers.fabric", algorithm="direct", active_chunks=1),
    ),
    parts.but({}, "", within(FABRIC, radix=8, arity=2, reduces=True)),
    parts.but({f"{FABRIC}.radix": 8}, "", {f"{FABRIC}.oversubscription": 3}),
    parts.but({f"{FABRIC}.topology": "mesh", "devices": 64}, "", within(FABRIC, shape=[2, 8], dimensions=1)),
    parts.but(
        {f"{FABRIC}.topology": "dragonfly", "devices": 64},
        "",
        within(FABRIC, router_devices=8, group_routers=8, global_links=8),
    ),
    wires.but({f"{FABRIC}.topology": "dragonfly", "devices": 64}, "", {f"{FABRIC}.global_latency": "9 us"}),
]


def _links(side, topology):
    """The same constants serve either side of a NIC."""
    ring = wires.but({"collectives.algorithm": "ring", "collectives.protocol": "simple", "devices": 64})
    return [
        ring.but({}, side, within(side, reduce_bandwidth="1 GB/s")),
        *(ring.but({"collectives.protocol": name}, f"{side}.{name}") for name in ("ll", "ll128")),
        ring.but({"collectives.algorithm": "tree"}, under(side, "tree_relative_efficiency tree_step_factor")),
        wires.but({}, f"{side}.own_copy_factor", run=partial(collective("all_gather"), **PAIRS[side])),
        wires.but({}, f"{side}.messages.own_copy_factor", run=partial(collective("all_to_all"), **PAIRS[side])),
        ring.but({f"{FABRIC}.topology": topology, f"{FABRIC}.latency": "50 us"}, f"{side}.proxy_share"),
        wires.but(
            {"collectives.algorithm": "in_switch", "network.node.reduces": True, f"{FABRIC}.reduces": True}
            | within(f"{side}.in_switch", start_time="9 us", efficiency=0.9),
            f"{side}.in_switch",
        ),
        wires.but({}, f"{side}.messages", run=collective("all_to_all")),
        wires.but({}, f"{side}.messages.send_recv_efficiency", run=partial(collective("send_recv"), **PAIRS[side])),
    ]


PAIRS = {"scale_up": {"ranks": 2}, "scale_out": {"ranks": 2, "stride": 4}}
_SOFTWARE = [
    kernels.but({}, "software.kernel_launch software.kernels"),
    attention.but({}, "software.kernels.fused_attention software.kernels.kv_cache"),
    kernels.but({"workload.precision": "fp8"}, "software.kernels.quantise_efficiency"),
    vectors.but({}, "", {"software.kernels.vector_l2_share": 1}),
    wires.but({}, "software.collective_launch software.link_efficiency", {"software.collectives": "ideal"}),
    busy.but(
        {"software.training.flash_version": 2, "software.training.dispatch_time": "1 us"},
        "software.runtime_memory software.overlap software.training",
        within("software", gradient_precision="bf16", use="no_overlap")
        | within("software.training", context_by="all_to_all", selective_keeps="alternate_products")
        | within("software.training", schedules="gpipe"),
    ),
    alone.but({"software.use": "compile"}, "", {"software.options": {"compile": {"runtime_memory": "1 GiB"}}}),
    alone.but({"workload": {"layers": CONVS, "global_batch": 1}}, "software.training.convolution_speed"),
    forward.but({}, "software.forward", {"software.forward.fusion": "none"}),
    forward.but({"software.forward.fusion": "none"}, "software.forward.vector_passes software.forward.autocast"),
    library.but({}, "software.forward.loop_nest"),
    library.but(
        {"workload.layers": [CONV | {"c_in": 2048, "c_out": 2048, "height": 1}]},
        "software.forward.loop_nest.paging_passes",
    ),
    serving.but({"plan.concurrency": 16}, "software.serving.burst_share software.serving.bunched_prompts"),
    serving.but({}, "software.serving", {"software.serving.scheduler": "prompts_first"}),
    serving.but({"chip.compute.fp4": 4096, "plan.precision": "fp4"}, "software.serving.fp4_efficiency"),
    serving.but({"chip.levels.hbm.size": "1900 MiB"}, "software.serving.reserves_output"),
    arrivals.but({"chip.levels.hbm.size": "1900 MiB"}, "", {"software.serving.watermark": 0.99}),
]
_TECHNOLOGY = [
    kernels.but({"chip.link_bandwidth": "1 TB/s", "chip.dies": 2}, "technology"),
    kernels.but(
        {"chip.volume": 1000},
        under("technology.manufacture", "design_at_area fixed_design_share custom_markup")
        + "technology.scaling.design_cost",
    ),
    kernels.but({"chip.levels.hbm.kind": "gddr"}, "technology.gddr"),
    nest.but({}, "technology.dram" + under("technology.sram", "narrow flip_flop_energy flip_flop_area")),
    kernels.but({"chip.power": "20 W"}, "technology.logic.lowest_voltage technology.logic.kernel_duty"),
    nest.but({"chip.levels.dram.size": "1 GiB"}, "technology.dram.size_cost"),
    *(
        kernels.but(
            {"chip.levels.hbm.kind": kind}, "", within(f"technology.{kind}", channel_size="1 GiB", channel_edge="40 mm")
        )
        for kind in ("gddr", "hbm")
    ),
    kernels.but(
        {},
        "",
        within("technology", **{"manufacture.reticle": "9 mm2"})
        | within("technology.package", edge_share=0.01, largest_interposer="9 mm2"),
    ),
    parts.but(
        {"network.node.reduces": True},
        "technology.links",
        within("technology.links", rack_devices=2, switch_radix=4, reduction_markup=2),
    ),
    kernels.but({"chip.link_bandwidth": "1 TB/s"}, "technology.links.serdes_area"),
    alone.but(
        {"plan.offload": "optimizer", "plan.zero": 2},
        "technology.facility technology.host",
        {"technology.facility.pue": 2},
    ),
    alone.but(
        {"plan.offload": "optimizer", "plan.zero": 2, "plan.dp": [1, 2], "network.node.bandwidth": "1 MB/s"},
        "",
        {"technology.host.memory": "24 MiB"},
    ),
    alone.but(
        {},
        "technology.reliability",
        within("technology.reliability", storage_bandwidth="1 MB/s", checkpoint_interval="1 min"),
    ),
]
GIVEN = [
    {"name": "dram", "temporal": {"N": 16, "K": 4, "C": 8}},
    {"name": "buffer", "temporal": {"K": 4, "C": 4}, "x": {"N": 2}, "y": {"K": 2}},
]
_QUESTION = [
    busy.but(
        {},
        "plan.sequence_parallel",
        within("plan", dp=4, tp=4, pp=4, cp=4, ep=4, micro_batch=2, virtual_stages=2, schedule="gpipe")
        | within("plan", zero=0, zero_group=2, recompute="full", precision="bf16", order="dp_tp_pp", offload="weights")
        | within("plan", stages=[2, 6], recomputed=[1]),
    ),
    serving.but(
        {},
        "requests",
        within("plan", kv_precision="fp8", concurrency=3)
        | within("requests", max_ttft="35 ms", max_tpot="2 ms", per_second=100),
    ),
    busy.but({"plan.sequence_parallel": True, "plan.expert_tp": 2}, "", {"plan.expert_tp": 1}),
    arrivals.but({}, "requests.count requests.seed"),
    serving.but({}, "", {"requests.trace": str(Path(__file__).with_name("requests.csv"))}),
    kernels.but({"chip.static_power": "0 W"}, "", {"mapping.objective": "energy"}),
    nest.but(
        {"workload.layers": [GEMM], "mapping.layers": [{"name": "it", "levels": GIVEN}], f"{BUFFER}.keeps": "auto"},
        "",
        within("mapping.layers.it.levels.buffer", keeps=[], temporal={"C": 4, "K": 4}, x={"N": 3}, y={"K": 3}),
    ),
    nest.but({"workload.layers.it": GEMM | {"m": 31, "n": 31, "k": 31}}, "mapping.padding"),
    kernels.but(
        {"workload.layers": [GEMM], "mapping.layers": [{"name": "it", "tile": {"m": 32, "n": 32}}]},
        "",
        within("mapping.layers.it.tile", m=16, n=16, splits=2),
    ),
]
IMAGE = {"image_size": 32, "global_batch": 1}
FAMILIES = {
    "transformer": LLM,
    "vit": ENCODER | IMAGE | {"layers": 1},
    "resnet": IMAGE | {"depths": [1]},
    "vgg": IMAGE | {"depths": [1]},
    **{f"mobilenet_{version}": IMAGE for version in ("v1", "v2", "v3_large", "v3_small")},
}
_ENCODER_VALUES = {"hidden": 128, "heads": 2, "ffn_hidden": 64, "kv_heads": 1, "head_dim": 32, "norm": "rmsnorm"}
_ENCODER_VALUES |= {"qkv_bias": False, "mlp_bias": False, "norms_per_layer": 4}


def _family(name, changes=None, paths="", **values):
    scenario = alone if name in ("transformer", "vit") else kernels
    workload = FAMILIES[name] | {"family": name} | (changes or {})
    return scenario.but({"workload": workload}, paths, within(name, **values))


_WORKLOAD = [
    *(_family(name, paths=name) for name in FAMILIES if name.startswith("mobilenet")),
    _family("resnet", {}, "resnet", depths=[2], block="basic", stem="deep", groups=2, widths=[128]),
    _family("vgg", {}, "vgg", depths=[2]),
    _family("vit", {}, "vit", patch_size=8, image_size=64, **_ENCODER_VALUES),
    _family(
        "transformer",
        {},
        "transformer",
        positions="rotary",
        max_positions=1024,
        head="none",
        causal=False,
        experts=4,
        **_ENCODER_VALUES,
    ),
    _family("transformer", {"head": "token_classes"}, "transformer.classes"),
    _family("transformer", {"head": "sequence_classes"}, "transformer.pooler"),
    *(
        _family(name).but({"software.kernels.fused_attention": False}, f"{name}.dropout")
        for name in ("transformer", "vit")
    ),
    _family("transformer", {"experts": 4}, under("transformer", "top_k shared_experts dense_layers")),
    _family("transformer", {"experts": 4, "dense_layers": 1}, dense_ffn_hidden=64),
    busy.but({}, "transformer.expert_imbalance"),
    _family(
        "transformer",
        {"kv_rank": 32, "rotary_dim": 16, "positions": "rotary"},
        kv_rank=16,
        q_rank=32,
        rotary_dim=8,
        value_dim=16,
    ),
    alone.but(
        {},
        "workload.global_batch workload.samples workload.epochs",
        within("workload", precision="fp32", optimizer="sgd"),
    ),
    alone.but({"workload.samples": None, "workload.tokens": 1e9}, "workload.tokens"),
    kernels.but({}, "workload.batch"),
    serving.but({}, "", {"workload.stored_precision": "fp8"}),
    alone.but({"workload": {"layers": [GEMM], "global_batch": 1, "tokens_per_sample": 8}}, "custom.tokens_per_sample"),
]


def _layer(op, layer, paths="", changes=None, **values):
    """The second layer of a block, in training."""
    block = {"op": "block", "name": "outer", "layers": [GEMM | {"name": "first", "n": 64}, layer | {"name": "it"}]}
    workload = {"layers": [block], "global_batch": 1}
    return alone.but({"workload": workload} | (changes or {}), paths, within(op, **values))


EINSUM = {
    "op": "einsum",
    "dims": {"A": 8, "B": 16, "C": 32},
    "weights": ["A", "C"],
    "inputs": ["B", "C"],
    "outputs": ["A", "B"],
}
CORE = [
    GEMM | {"name": "first", "m": 2048},
    GEMM | {"name": "scores", "m": 2048, "n": 2048, "reads": ["first", "first"], "attention_core": True},
    {"op": "softmax", "name": "it", "attention_core": True},
    GEMM | {"name": "context", "m": 2048, "k": 2048, "reads": ["it", "first"], "attention_core": True},
]
_LAYERS = [
    _layer("conv", CONV | {"pad": 1}, "conv", width=4, filter=1, stride=2, dilation=2, groups=2, pad=0),
    _layer("gemm", GEMM, "gemm", groups=2),
    _layer(
        "einsum",
        EINSUM,
        dims={"A": 4, "B": 16, "C": 32},
        **{role: ["A", "B", "C"] for role in ("weights", "inputs", "outputs")},
    ),
    _layer("softmax", {"op": "softmax"}, elements=64, words_in=64, words_out=64),
    _layer("softmax", {"op": "softmax", "elements": 2**24}, row=2**20),
    kernels.but(
        {"workload.layers": [{"op": "block", "name": "outer", "layers": CORE}], "workload.batch": 64}, "layer.causal"
    ),
    _layer("layer", GEMM, "layer.tied", reads=["first", "first"], parameters=5),
    _layer("layer", GEMM, "layer.attention_core", {"plan.recompute": "selective"}),
    kernels.but({"workload.layers": [GEMM]}, "", {"entry.repeat": 2}),
]
SCENARIOS = [
    *(*_CHIP, *_GENERATION, *_NETWORK, *_links("scale_up", "switch"), *_links("scale_out", "fat_tree")),
    *(*_SOFTWARE, *_TECHNOLOGY, *_QUESTION, *_WORKLOAD, *_LAYERS),
]

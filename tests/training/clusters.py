"""Small models on a cluster with round constants, on which a time reads as the bytes that were sent."""

import numpy as np

import dse
from dse.study.collective.task import network_of
from dse.study.spec import load_spec
from dse.study.train.task import job_of
from dse.training.platform import Platform
from tests.mapper.gpus import ROUND

RATE = 1e9  # of every link, in bytes a second
S, H, A, V, L, BATCH = 256, 512, 8, 1024, 4, 16  # tokens, hidden size, heads, vocabulary, layers, global batch
DENSE = {"family": "transformer", "layers": L, "hidden": H, "heads": A, "vocab": V, "seq_len": S}
DENSE |= {"bias": False, "norm": "rmsnorm", "positions": "rotary", "tied_embeddings": False, "global_batch": BATCH}
LAYER = 12 * H * H + 2 * H  # parameters
PARAMETERS = L * LAYER + 2 * V * H + H
MOE = DENSE | {"experts": 8, "top_k": 2, "ffn_hidden": H}
EXPERT = 2 * H * H
LONG = DENSE | {"seq_len": 4096, "tied_embeddings": True}
CNN = {
    "global_batch": 8,
    "layers": [
        {"op": "conv", "c_in": 4, "c_out": 64, "height": 56, "filter": 3},
        {"op": "conv", "c_in": 64, "c_out": 64, "height": 56, "filter": 3, "repeat": 2},
        {"op": "conv", "c_in": 64, "c_out": 128, "height": 56, "filter": 3, "stride": 2},
    ],
}
TINY = {"global_batch": 4, "layers": [{"op": "gemm", "m": 4, "n": 16, "k": 16, "repeat": 3}]}

PLAIN = dict.fromkeys(("dp", "tp", "pp", "cp", "ep", "micro_batch", "virtual_stages"), 1)
PLAIN |= {"zero": 0, "sequence_parallel": False, "recompute": "none", "order": "tp_dp_pp", "schedule": "1f1b"}
SCHEDULES = ["1f1b", "gpipe", "zero_bubble"]
ORDERS = ["tp_dp_pp", "tp_pp_dp", "dp_tp_pp", "dp_pp_tp", "pp_tp_dp", "pp_dp_tp"]
OFFLOADS = ["none", "optimizer", "activations", "weights", "activations+optimizer", "optimizer+weights"]
OFFLOADS += ["activations+weights", "activations+optimizer+weights"]
OVERLAPS = ("tensor", "context", "expert", "pipeline", "data")

# Every loss is switched on, and every kind of traffic is partly hidden.
LOSSY = {
    "software.kernel_launch": "2 us",
    "software.runtime_memory": "1 MiB",
    "software.overlap": dict.fromkeys(OVERLAPS, 0.6) | {"slowdown": 0.2},
    "software.training": {
        "dispatch_time": "10 us",
        "step_overhead": "1 ms",
        "product_efficiency": 0.9,
        "attention_efficiency": 0.8,
        "fabric_efficiency": 0.8,
        "vector_passes": 1.5,
        "logit_copies": 3,
        "fragmentation": 0.1,
    },
    "network.node.bandwidth": "300 GB/s",
    "network.node.latency": "1 us",
    "network.fabric.bandwidth": "20 GB/s",
    "network.fabric.latency": "3 us",
}


def cluster(workload=DENSE, devices=64, node=64):
    """Nothing is hidden, nothing is launched, and no message waits."""
    link = {"topology": "switch", "bandwidth": "1 GB/s", "latency": "0 s"}
    return {
        "chip": {"base": "h100_sxm", "generation": ROUND, "power": "100 kW"},
        "devices": devices,
        "network": [
            link | {"name": "node", "size": node},
            link | {"name": "fabric", "topology": "fat_tree", "size": "auto"},
        ],
        "scale_up": "ideal_links",
        "scale_out": "ideal_links",
        "software": {"name": "bare"},
        "workload": workload,
    }


def train(workload=DENSE, changes=None, node=64, **plan):
    """One plan, which is plain but for what is given. Its state is sharded over all replicas unless it says not."""
    plan = PLAIN | plan
    plan = {"expert_tp": plan["tp"], "zero_group": plan["dp"] * plan["cp"]} | plan
    if "stages" not in plan and "hidden" in workload:
        count = plan["pp"] * plan["virtual_stages"]
        plan["stages"] = [workload["layers"] // count + (at == 0) + (at == count - 1) for at in range(count)]
    return dse.train(cluster(workload, node=node) | {"plan": plan}, set=changes)


def times(*arguments, **plan):
    return train(*arguments, **plan).parts["step_time_s"]


def held(*arguments, **plan):
    return train(*arguments, **plan).parts["peak_memory_bytes"]


def sent(part, *arguments, **plan):
    """The bytes that a rank sends in a step."""
    return times(*arguments, **plan)[f"{part}_parallel"] * RATE


def ring(size_bytes, ranks):
    """What each rank sends in an all-gather, a reduce-scatter or an all-to-all. An all-reduce sends it twice."""
    return size_bytes * (ranks - 1) / ranks


def problem(spec, changes=None):
    """The arguments of `fitting_plans`."""
    spec = load_spec(spec, set=changes)
    platform = Platform(spec.system, spec.software, network_of(spec), spec.objective("train"))
    pins = spec.sections.plan
    pins = pins.model_copy(update={"precision": pins.precision or (spec.workload.precision,)})
    return job_of(spec.workload, platform, pins.precision[0]), spec.workload.global_batch, pins, platform


def some_of(plans, count, seed=0):
    return plans.take(np.sort(np.random.default_rng(seed).permutation(len(plans))[:count]))

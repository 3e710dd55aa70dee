"""Random systems and work for each task, as plain numbers from which a test can work out bounds for itself."""

from typing import NamedTuple

from hypothesis import strategies as st

import dse

TASKS = ("map", "forward", "train", "serve")
WORD_BYTES = 2
MAC_J, DRAM_J_PER_BYTE = 0.5e-12, 32e-12
TOPOLOGIES = ("switch", "fat_tree", "ring", "fully_connected", "mesh", "torus", "rail_optimised", "dragonfly")
# With no power limit, and every energy given, a larger or faster part costs nothing else.
_FIXED = {"process": "7 nm", "static_power": "1 W", "mac_energy": {"bf16": f"{MAC_J} J"}}


def _level(name, size, j_per_byte, **more):
    return {"name": name, "size": f"{size} B", "read_energy": f"{j_per_byte} J/B"} | more


class Chip(NamedTuple):
    """A GPU of some `generation`, or else an array that runs loop nests."""

    generation: str | None
    clock_hz: float
    units: int
    macs: int  # of a unit in a cycle
    dram_rate: float
    dram_bytes: int
    shared_rate: float
    shared_bytes: int
    local_rate: float
    local_bytes: int
    register_bytes: int = 0

    @property
    def macs_per_s(self):
        return self.clock_hz * self.units * self.macs

    @property
    def sram_bytes(self):
        return self.shared_bytes + self.units * (self.local_bytes + self.register_bytes)

    def spec(self):
        levels = [
            _level("dram", self.dram_bytes, DRAM_J_PER_BYTE, bandwidth=f"{self.dram_rate} B/s"),
            _level("shared", self.shared_bytes, 4e-12, bandwidth=f"{self.shared_rate} B/s", fanout=self.units),
            _level("local", self.local_bytes, 1e-12, bandwidth=f"{self.local_rate} B/s"),
        ]
        chip = _FIXED | {"clock": f"{self.clock_hz} Hz", "compute": {"bf16": self.macs}, "levels": levels}
        if self.generation:
            levels.append(_level("registers", self.register_bytes, 1e-13))
            chip |= {"execution": "waves", "generation": self.generation}
        return chip


class Product(NamedTuple):
    """A convolution over a square image; with a `filter` of 1, a GEMM."""

    c_in: int
    c_out: int
    side: int
    filter: int

    @property
    def weights(self):
        return self.c_in * self.c_out * self.filter**2

    @property
    def macs(self):
        return self.weights * self.side**2

    @property
    def words(self):
        return self.weights + (self.c_in + self.c_out) * self.side**2

    def spec(self):
        if self.filter == 1:
            return {"op": "gemm", "m": self.side**2, "k": self.c_in, "n": self.c_out}
        return {"op": "conv", "c_in": self.c_in, "c_out": self.c_out, "height": self.side, "filter": self.filter}


class Model(NamedTuple):
    layers: int
    hidden: int
    tokens: int  # of a sample, or a prompt
    output_tokens: int

    @property
    def weights(self):
        """Of the layers' products alone."""
        return 12 * self.layers * self.hidden**2

    def spec(self):
        sizes = {"layers": self.layers, "hidden": self.hidden, "seq_len": self.tokens}
        return sizes | {
            "family": "transformer",
            "heads": max(4, self.hidden // 128),
            "vocab": 256,
            "positions": "rotary",
            "samples": 1e9,
        }


class Case(NamedTuple):
    task: str
    chip: Chip
    software: str
    work: Model | tuple[Product, ...]
    node: int = 1
    nodes: int = 1
    node_rate: float = 1e9
    fabric_rate: float = 1e9
    topology: str = "switch"

    @property
    def devices(self):
        return self.node * self.nodes

    def spec(self):
        spec = {"chip": self.chip.spec(), "software": self.software}
        if not isinstance(self.work, Model):
            return spec | {"workload": {"layers": [each.spec() for each in self.work]}}
        spec["workload"] = self.work.spec() | {"global_batch": 8}
        spec["network"] = [
            {"name": "node", "size": self.node, "bandwidth": f"{self.node_rate} B/s", "latency": "1 us"},
            {"name": "fabric", "size": self.nodes, "bandwidth": f"{self.fabric_rate} B/s", "latency": "3 us"},
        ]
        spec["network"][1]["topology"] = self.topology
        if self.task == "serve":
            spec["requests"] = {"prompt_tokens": self.work.tokens, "output_tokens": self.work.output_tokens}
        return spec

    def run(self, changes=None, spec=None):
        return RUN[self.task](spec or self.spec(), set=changes)


RUN = {"map": dse.map_layers, "forward": dse.infer, "train": dse.train, "serve": dse.infer}
RUN["collective"] = lambda spec, set: dse.collective(spec, "all_reduce", "3 MB", set=set)
RUN["network"] = lambda spec, set: dse.describe_network(spec, packet="1 kB", set=set)


def _built(record, *values, **named):
    """Unlike `st.builds`, it leaves a record's defaults alone."""
    return st.builds(lambda *values, **named: record(*values, **named), *values, **named)


def spread(low, high):
    """Evenly in the logarithm."""
    return st.sampled_from([round(low * (high / low) ** (step / 24)) for step in range(25)])


GPUS = _built(
    Chip,
    generation=st.sampled_from(["hopper", "ampere", "blackwell", "volta", "ada", "cdna3"]),
    clock_hz=spread(5e8, 2e9),
    units=spread(2, 200),
    macs=spread(64, 4096),
    dram_rate=spread(2e10, 8e12),
    dram_bytes=spread(2**33, 2**37),
    shared_rate=spread(1e11, 2e13),
    shared_bytes=spread(2**17, 2**27),
    local_rate=spread(1e10, 4e11),
    local_bytes=spread(2**17, 2**19),
    register_bytes=spread(2**17, 2**19),
)
NESTS = _built(
    Chip,
    generation=st.none(),
    clock_hz=spread(2e8, 2e9),
    units=spread(2, 64),
    macs=st.sampled_from([1, 4]),
    dram_rate=spread(1e8, 1e11),
    dram_bytes=spread(2**33, 2**37),
    shared_rate=spread(1e9, 1e12),
    shared_bytes=spread(2**9, 2**18),
    local_rate=spread(1e9, 1e11),
    local_bytes=spread(16, 512),
)
CHIPS = {"gpu": GPUS, "nest": NESTS}
_PRODUCTS = {
    "gpu": st.builds(Product, spread(3, 8192), spread(3, 8192), spread(1, 128), st.sampled_from([1, 3])),
    "nest": st.builds(Product, spread(1, 48), spread(1, 48), spread(1, 8), st.sampled_from([1, 3])),
}
_MODELS = {
    "gpu": st.builds(Model, st.integers(1, 8), st.sampled_from([64, 256, 512]), spread(16, 4096), spread(2, 512)),
    "nest": st.builds(Model, st.integers(1, 2), st.just(16), st.sampled_from([4, 16]), spread(2, 64)),
}


_SERVED = st.builds(Model, st.integers(1, 8), st.sampled_from([4096, 512, 64]), spread(4, 4096), spread(2, 512))


def cases(task, kind):
    software = st.sampled_from(["ideal", "general", "pytorch", "vllm" if task == "serve" else "megatron"])
    common = st.just(task), CHIPS[kind], software
    if task in ("map", "forward"):
        return _built(Case, *common, st.lists(_PRODUCTS[kind], min_size=1, max_size=3).map(tuple))
    sizes = (
        st.sampled_from([2, 4, 1] if kind == "gpu" else [2, 1]),
        st.sampled_from([2, 1, 4] if kind == "gpu" else [1]),
    )
    return _built(
        Case,
        *common,
        (_SERVED if (task, kind) == ("serve", "gpu") else _MODELS[kind]),
        *sizes,
        spread(1e8, 1e12),
        spread(1e7, 1e11),
        st.sampled_from(TOPOLOGIES),
    )

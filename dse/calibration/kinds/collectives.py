"""Tables of collective times: a row is one call on some nodes of some GPUs each, as nccl-tests reports it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dse.arrays import Floats
from dse.calibration.kind import Case, Constant, Kind, Output
from dse.calibration.rows.cells import Cells, choice, whole
from dse.calibration.rows.links import RADIX, link_rate, scale_out_of, scale_up_of
from dse.hardware.tiers import MAX_DEVICES, SCALE_OUT_LATENCY_S, SCALE_UP_LATENCY_S, Tier, Topology
from dse.network import algorithms
from dse.network.collectives import time_collective
from dse.network.network import Network
from dse.network.placement import Group
from dse.spec.errors import SpecError
from dse.spec.model import FieldError
from dse.study.spec import Spec

_KINDS: dict[str, algorithms.Kind] = {kind: kind for kind in algorithms.KINDS}
_TOPOLOGIES: dict[str, Topology] = {"switch": "switch", "mesh": "fully_connected", "fully_connected": "fully_connected"}


class Call(NamedTuple):
    kind: algorithms.Kind
    tiers: tuple[Tier, ...]
    ranks: int
    size_bytes: int


def _read(cells: Cells) -> Case[Call]:
    kind, ranks = choice(cells, "collective", _KINDS, None), whole(cells, "gpus", least=2)
    if ranks > MAX_DEVICES:
        raise FieldError("gpus", problem=f"more than the limit of {MAX_DEVICES:,}")
    node = min(ranks, whole(cells, "gpus_per_node", min(ranks, 8)))
    if ranks % node:
        raise FieldError("gpus_per_node", problem=f"{node} does not divide {ranks} `gpus`; change one")
    tiers = []
    if node > 1:
        topology, rate = (
            choice(cells, "intra_topology", _TOPOLOGIES, "switch"),
            link_rate(cells, "intra_node_gbps_per_gpu"),
        )
        size = max(node, whole(cells, "gpus_installed", node)) if ranks == node else node
        tiers.append(Tier("node", topology, size, 1, rate, SCALE_UP_LATENCY_S, RADIX))
    if ranks > node:
        rate = link_rate(cells, "inter_node_gbps_per_gpu")
        tiers.append(Tier("fabric", "fat_tree", ranks // node, node, rate, SCALE_OUT_LATENCY_S, RADIX))
    (scale_up, doubt), (scale_out, other_doubt) = scale_up_of(cells), scale_out_of(cells, is_used=ranks > node)
    curve = f"{kind}/{ranks // node}x{node}"
    spec = {"scale_up": scale_up, "scale_out": scale_out}
    call = Call(kind, tuple(tiers), ranks, whole(cells, "bytes"))
    return Case(spec, call, (scale_up, scale_out, curve), tuple(filter(None, (doubt, other_doubt))), curve)


def _predict(spec: Spec, calls: Sequence[Call]) -> Floats:
    sections, times_s, alike = spec.sections, np.empty((len(calls), 1)), defaultdict(list)
    if not (sections.scale_up and sections.scale_out):
        raise SpecError("--set: a collective needs `scale_up` and `scale_out` links; name them")
    for index, call in enumerate(calls):
        alike[call.kind, call.tiers, call.ranks].append(index)
    for (kind, tiers, ranks), rows in alike.items():
        network = Network(tiers, sections.scale_up, sections.scale_out, sections.software, sections.collectives)
        sizes = [float(calls[row].size_bytes) for row in rows]
        times_s[rows, 0] = time_collective(kind, sizes, Group(ranks, 1, ranks), network).time_s
    return times_s


def _constants(key: str, times: Mapping[str, float], shares: Sequence[str], *others: Constant) -> list[Constant]:
    """`times` gives the longest that each may be."""
    return [
        *(Constant(f"{key}.{path}", longest_s / 1000, longest_s, "us") for path, longest_s in times.items()),
        *(Constant(f"{key}.{path}", 0.1, 1) for path in shares),
        Constant(f"{key}.ll.relative_efficiency", 0.01, 1 / 2),  # the rest is flags
        Constant(f"{key}.ll128.relative_efficiency", 0.05, 120 / 128),
        *(other._replace(path=f"{key}.{other.path}") for other in others),
    ]


_PROTOCOLS = ("ll", "ll128", "simple")
_SHARES = ("simple.efficiency", "messages.efficiency", "messages.send_recv_efficiency", "tree_relative_efficiency")
_SCALE_UP_TIMES = {
    **{f"{name}.start_time": 1e-4 for name in (*_PROTOCOLS, "in_switch", "messages")},
    **{f"{name}.step_time": 2e-5 for name in _PROTOCOLS},
    **{"ramp_time": 5e-5, "messages.ramp_time": 1e-4, "messages.peer_time": 1e-5},
}
_SCALE_OUT_TIMES = {
    **{f"{name}.start_time": 5e-4 for name in (*_PROTOCOLS, "messages")},
    **{f"{name}.step_time": 1e-4 for name in _PROTOCOLS},
    **{"ramp_time": 1e-4, "messages.ramp_time": 1e-4, "messages.peer_time": 1e-4},
}
COLLECTIVES = Kind(
    name="collectives",
    telling_columns=frozenset({"collective", "bytes"}),
    outputs=(Output("predicted_s", "measured_s"),),
    constants=(
        *_constants(
            "scale_up",
            _SCALE_UP_TIMES,
            (*_SHARES, "in_switch.efficiency"),
            Constant("own_copy_factor", 0.03, 3),
            Constant("messages.own_copy_factor", 0.03, 3),
        ),
        *_constants(
            "scale_out",
            _SCALE_OUT_TIMES,
            _SHARES,
            Constant("tree_step_factor", 0.5, 10),
            Constant("proxy_share", 0.02, 1),
            Constant("jitter", 0.002, 3),
            Constant("interference", 0.02, 1),
            Constant("messages.incast", 0.001, 0.5),
        ),
    ),
    read=_read,
    predict=_predict,
    spec_paths=("software", "scale_up", "scale_out", "collectives"),
    columns=dict.fromkeys(("intra_topology", "gpu_arch", "fabric"), str)
    | dict.fromkeys(("bytes", "gpus", "gpus_per_node", "gpus_installed"), int)
    | dict.fromkeys(("intra_node_gbps_per_gpu", "inter_node_gbps_per_gpu"), float),
    named_by={"scale_up": "gpu_arch", "scale_out": "fabric"},
    quick_rows=1000,
)

"""A row's columns about its devices and links, read as a cluster."""

from collections.abc import Iterator
from typing import NamedTuple

from dse.calibration.rows.cells import Cells, whole
from dse.calibration.rows.links import BYTES_PER_GIGABIT, RADIX, link_rate
from dse.hardware.chip import Chip, NodeLinks
from dse.hardware.software import Software
from dse.hardware.system import System
from dse.hardware.tiers import MAX_DEVICES, SCALE_OUT_LATENCY_S, SCALE_UP_LATENCY_S, Tier
from dse.network.network import Network
from dse.spec.errors import SpecError
from dse.spec.model import FieldError
from dse.study.spec import Spec

COLUMNS = dict.fromkeys(("gpus", "gpus_per_node"), int) | dict.fromkeys(
    ("intra_node_gbps_per_gpu", "inter_node_gbps_per_gpu"), float
)
# A row's own tiers take its place. It makes the spec choose the links that suit the chip.
ANY_NETWORK = [{"name": "node", "topology": "switch", "size": 1, "bandwidth": "1 GB/s"}]
SPEC_PATHS = ("chip", "software", "technology", "scale_up", "scale_out", "collectives")
_FABRIC_BYTES_PER_S = 400 * BYTES_PER_GIGABIT  # one NDR InfiniBand NIC for each GPU, as in `h100_cluster`
_PCIE = NodeLinks(bandwidth="25 GB/s")


class Cluster(NamedTuple):
    devices: int
    node: int
    node_bytes_per_s: float | None  # the chip's own unless given
    fabric_bytes_per_s: float

    def built(self, spec: Spec, software: Software) -> tuple[System, Network]:
        sections, server = spec.sections, spec.silicon.chip.server or _PCIE
        if not (sections.scale_up and sections.scale_out):
            raise SpecError("--set: these rows need `scale_up` and `scale_out` links; name them")
        rate = self.node_bytes_per_s or server.bandwidth
        tiers = [Tier("node", server.topology, self.node, 1, rate, SCALE_UP_LATENCY_S, RADIX)]
        if (nodes := -(-self.devices // self.node)) > 1:
            fabric = Tier("fabric", "fat_tree", nodes, self.node, self.fabric_bytes_per_s, SCALE_OUT_LATENCY_S, RADIX)
            tiers.append(fabric)
        network = Network(tuple(tiers), sections.scale_up, sections.scale_out, software, sections.collectives)
        return System(spec.silicon, tuple(tiers)), network

    def caveats(self, chip: Chip) -> Iterator[str]:
        if not (chip.server or self.node_bytes_per_s or self.devices == 1):
            yield f"{chip.name} has no `server`, so a node's links are taken as PCIe 4; add `intra_node_gbps_per_gpu`"


def read_cluster(cells: Cells, usual_devices: int | None) -> Cluster:
    if (devices := whole(cells, "gpus", usual_devices)) > MAX_DEVICES:
        raise FieldError("gpus", problem=f"more than the limit of {MAX_DEVICES:,}")
    return Cluster(
        devices,
        whole(cells, "gpus_per_node", 8),
        link_rate(cells, "intra_node_gbps_per_gpu") if "intra_node_gbps_per_gpu" in cells else None,
        link_rate(cells, "inter_node_gbps_per_gpu") if "inter_node_gbps_per_gpu" in cells else _FABRIC_BYTES_PER_S,
    )

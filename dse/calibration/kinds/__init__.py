"""The kinds of table. A table is of the first whose telling columns it has."""

from typing import Any

from dse.calibration.kind import Kind
from dse.calibration.kinds.chips import CHIPS
from dse.calibration.kinds.collectives import COLLECTIVES
from dse.calibration.kinds.kernels import KERNELS
from dse.calibration.kinds.networks import NETWORKS
from dse.calibration.kinds.serving import SERVING
from dse.calibration.kinds.training import TRAINING

KINDS: tuple[Kind[Any], ...] = (KERNELS, COLLECTIVES, TRAINING, SERVING, NETWORKS, CHIPS)

"""The kinds of table. A table is of the first whose telling columns it has."""

from typing import Any

from dse.calibration.chips import CHIPS
from dse.calibration.collectives import COLLECTIVES
from dse.calibration.kernels import KERNELS
from dse.calibration.kind import Kind
from dse.calibration.networks import NETWORKS
from dse.calibration.serving import SERVING
from dse.calibration.training import TRAINING

KINDS: tuple[Kind[Any], ...] = (KERNELS, COLLECTIVES, TRAINING, SERVING, NETWORKS, CHIPS)

"""Offloading: activations, weights or the optimizer's state wait in the host's memory.

Activations and weights cross the host's link a block ahead of their use, so the device holds two blocks of them.
The optimizer runs on the host (Ren et al., 2021): gradients go out and new weights come back.
"""

from typing import NamedTuple

import numpy as np

from dse.arrays import Floats, Mask
from dse.hardware.technology import Host
from dse.training.plans import Plans

RESIDENT_BLOCKS = 2


class Offloaded(NamedTuple):
    activations: Mask
    optimizer: Mask
    weights: Mask

    @classmethod
    def of(cls, plans: Plans) -> "Offloaded":
        return cls(*plans.of_replications("offloads").T)


def fetch_s(plans: Plans, stored_bytes: Floats, weight_bytes: Floats, host: Host) -> Floats:
    """[forward, backward] x plan x block. Going forward, activations leave while weights arrive."""
    kept = Offloaded.of(plans)
    activations, weights = kept.activations[:, None] * stored_bytes, kept.weights[:, None] * weight_bytes
    return np.stack([np.maximum(activations, weights), activations + weights]) / host.link_bandwidth


def update_s(plans: Plans, device_s: Floats, moved_bytes: Floats, gradient_bytes: float, host: Host) -> Floats:
    """For one parameter, on the host if its state is there. New weights must reach wherever they are kept."""
    kept = Offloaded.of(plans)
    crossing_bytes = kept.optimizer * gradient_bytes + (kept.optimizer != kept.weights) * plans.word_bytes
    own_s = np.where(kept.optimizer, moved_bytes / host.memory_bandwidth, device_s)
    return np.asarray(own_s + crossing_bytes / host.link_bandwidth)

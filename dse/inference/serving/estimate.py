"""What the steady state says of requests that arrive by themselves: enough to choose the layouts to simulate.

By Little's law, a request that runs for a time T shares its engine with the n that arrive within such a time. It takes
as long as one of n clients does, so T = e2e(n(T)). Before that it waits for any backlog beyond what the engines hold,
which drains at their capacity (Lindley's recursion).
"""

from typing import NamedTuple

import numpy as np

from dse.inference.serving.arrivals import Arrivals
from dse.inference.serving.occupancy import most_in_a_step
from dse.inference.serving.replica import Replica
from dse.inference.serving.requests import Requests
from dse.inference.serving.steady import most_with_room, steady_state

_SAMPLED = 256  # requests
_CONCURRENCIES = 32  # between which the steady state is interpolated
_ROUNDS = 20  # of the iteration, which rises from a lone request's time


class Estimate(NamedTuple):
    e2e_s: float  # the mean
    capacity_per_s: float  # of all the engines


def estimate(replica: Replica, arrivals: Arrivals, engines: int, most_running: int) -> Estimate:
    """For requests that all fit, and are dealt evenly. Each is taken to have their mean lengths."""
    arrival_s, prompts, outputs = arrivals
    mean = Requests(prompt_tokens=round(prompts.mean()), output_tokens=round(outputs.mean()))
    in_a_step = most_in_a_step(replica.engine, mean.mean_prompt, mean.mean_output)
    clients = np.geomspace(1, min(most_running, most_with_room(replica, mean), in_a_step), _CONCURRENCIES)
    closed_s = steady_state(replica, mean, clients).e2e_s
    capacity_per_s = engines * float((clients / closed_s).max())

    at_s = arrival_s[np.linspace(0, len(arrival_s) - 1, min(_SAMPLED, len(arrival_s))).round().astype(int)]
    running_s = np.full(len(at_s), closed_s[0])
    for _ in range(_ROUNDS):
        first, last = (np.searchsorted(arrival_s, at_s + side * running_s) for side in (-0.5, 0.5))
        running_s = np.interp((last - first) / engines, clients, closed_s)

    behind_s = np.arange(len(arrival_s)) / capacity_per_s - arrival_s
    backlog_s = behind_s - np.minimum.accumulate(behind_s)
    waiting_s = np.maximum(0, backlog_s - engines * clients[-1] / capacity_per_s)
    return Estimate(float(running_s.mean() + waiting_s.mean()), capacity_per_s)

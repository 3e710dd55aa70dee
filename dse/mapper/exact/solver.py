"""One pass over the levels of one einsum, from the MACs outwards."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from dse.arrays import Floats, Ints
from dse.hardware.machine import Machine
from dse.mapper.cost import TOLERANCE
from dse.mapper.exact.bounds import tabulate
from dse.mapper.exact.goal import Goal, beaten_by, score
from dse.mapper.exact.jit import interpreted
from dse.mapper.exact.lattice import OUTPUTS, TENSORS, build_lattice, classify, minimise_over_multiples
from dse.mapper.exact.ledger import COLUMNS, FIXED, NONE
from dse.mapper.exact.nests import Choice, build_nest
from dse.mapper.exact.pool import LABEL, Pool, Records, drain, empty_pool, label_bytes
from dse.mapper.exact.problem import Problem, build_accounts, build_fanouts, build_routes, table_bytes
from dse.mapper.exact.rules import build_rules, list_loops, list_spreads
from dse.mapper.exact.steps import FINISH, KEEP, LOOP, RUN, SPREAD, Parents, Step, grow
from dse.mapper.mapping import LoopNest
from dse.workload.einsum import ROLES, Einsum

TABLE_BYTES = 200 * 2**20
LABEL_BYTES = 120 * 2**20
WORK_BETWEEN_POLLS = 500_000  # a twentieth of a second
WORK_OF_A_CALL = 1000  # from Python into compiled code

Poll = Callable[[int], bool]  # is told of the work done since the last call, and says whether to stop


class Found(NamedTuple):
    nest: LoopNest
    dynamic_j: float
    busy_s: float


@dataclass
class _Stage:
    """Labels that wait for their next step."""

    trail: list[Records]  # the labels after each step so far
    parents: Parents
    done: int = 0

    @property
    def waiting(self) -> Records:
        return self.parents.labels[self.parents.order[self.done :]]


class Solver:
    def __init__(self, einsum: Einsum, machine: Machine) -> None:
        self.einsum, self.machine = einsum, machine
        self.dimensions = dimensions = classify(einsum)
        self.table_bytes = table_bytes(machine, dimensions)
        lattice, accounts = build_lattice(einsum, dimensions), build_accounts(machine)
        routes, spreads = build_routes(machine, dimensions), [list_spreads(each, dimensions) for each in machine.levels]
        ahead = np.empty((len(routes.level), lattice.last + 1, len(accounts.level)))
        # The outermost level has no fills to pay for. It only saves the first read of each output.
        ahead[0] = -lattice.words[-1, OUTPUTS] * accounts.elision[:, 0]
        self.tabulated = 1  # routes
        fanouts, rules = build_fanouts(machine, lattice, spreads), build_rules(machine, dimensions)
        self.problem = Problem(lattice, accounts, routes, fanouts, rules, ahead)
        self.steps = list(self._list_steps(spreads))

    def sweep(self, goal: Goal, width: int | None, must_stop: Poll) -> tuple[Found | None, float]:
        """Pass over the levels with at most `width` labels after each step.

        Without a width, labels that outgrow memory are taken to the end a batch at a time. Returns the best mapping, if
        one beats the goal, and a floor under the objective of those that the pass left out.
        """
        if not self._tabulate(must_stop):
            return None, 0.0
        most_labels = max(2, LABEL_BYTES // label_bytes(len(self.problem.accounts.level)))
        pool = empty_pool(self.problem, min(width or most_labels, most_labels // 2))
        found, stack = None, [self._stage([], *self._roots())]
        while stack:
            stage = stack[-1]
            # A batch leaves room in the pool for its last parent's children, and on the stack for later steps.
            room = most_labels // 2 - sum(len(each.parents.labels) for each in stack[:-1])
            batch = most_labels if width else max(room // 2, most_labels // 32, 1)
            if not self._grow(stage, goal, pool, batch, must_stop):
                break
            if stage.done == len(stage.parents.order):
                stack.pop()
            trail = [*stage.trail, labels := drain(pool)]
            if len(labels) and len(trail) < len(self.steps):
                stack.append(self._stage(trail, labels, pool.ledgers[: len(labels)].copy()))
            elif len(labels):
                found = self._winner(goal, trail)
                goal = beaten_by(goal, found.dynamic_j, found.busy_s)
        floors = [pool.tally["floor"][0], *(_scores(goal, stage.waiting)[0].min() for stage in stack)]
        return found, float(min(floors))

    def _tabulate(self, must_stop: Poll) -> bool:
        while self.tabulated < len(self.problem.ahead):
            if must_stop(0):
                return False
            tabulate(self.problem, self.tabulated)
            minimise_over_multiples(self.problem.ahead[self.tabulated], self.problem.lattice.steps)
            self.tabulated += 1
        return True

    def _list_steps(self, spreads: list[Ints]) -> Iterator[Step]:
        dimensions, innermost, nothing = self.dimensions, len(self.machine.levels) - 1, np.zeros(0, np.int64)
        for level, memory in reversed(list(enumerate(self.machine.levels))):
            if memory.children > 1 or level == innermost:  # the first step also charges the MACs' demands
                yield Step(SPREAD, level, spreads[level])
            for dim in (dim for dim in reversed(memory.dataflow.order) if dim in dimensions.sizes):
                if (factors := list_loops(memory.dataflow, dimensions, dim)).any():
                    stationary = next((tensor for tensor, idle in enumerate(dimensions.idle) if dim in idle), NONE)
                    slide = next((slide for slide, (name, _) in enumerate(dimensions.slides) if name == dim), NONE)
                    yield Step(LOOP, level, factors, stationary, slide)
            yield from (Step(kind, level, nothing) for kind in ((RUN, KEEP) if level else (FINISH,)))

    def _roots(self) -> tuple[Records, Floats]:
        """One MAC that asks for a word of each tensor at every step, on each route to the innermost level."""
        machine, macs = self.machine, float(self.einsum.macs)
        routes = np.flatnonzero(self.problem.routes.level == len(machine.levels) - 1)
        labels = np.zeros(len(routes), LABEL)
        labels["route"] = routes
        labels["floor_s"] = macs / machine.macs_per_cycle / machine.clock_hz
        ledgers = np.zeros((len(routes), len(self.problem.accounts.level) + TENSORS, COLUMNS))
        ledgers[:, :-TENSORS, FIXED] = macs * self.problem.accounts.opening
        ledgers[:, -TENSORS:, FIXED] = macs
        return labels, ledgers

    def _stage(self, trail: list[Records], labels: Records, ledgers: Floats) -> _Stage:
        # Growing the best first fills a beam with good labels early.
        order = np.argsort(labels["rank"], kind="stable")[: np.count_nonzero(labels["rank"] < inf)]
        passed = np.full(self.problem.lattice.last + 1 if self.steps[len(trail)].kind == KEEP else 0, NONE, np.int32)
        return _Stage(trail, Parents(labels, ledgers, order, passed, np.empty((2, len(self.problem.accounts.level)))))

    def _grow(self, stage: _Stage, goal: Goal, pool: Pool, batch: int, must_stop: Poll) -> bool:
        """Take the next step until the pool holds a batch, and say whether it was allowed to."""
        step, done, tally = self.steps[len(stage.trail)], stage.done, pool.tally[0]
        while done < len(stage.parents.order) and tally["slots"] < batch:
            tally["work"] = 0
            done = grow(step, self.problem, goal, stage.parents, pool, done, WORK_BETWEEN_POLLS, batch)
            if must_stop(WORK_OF_A_CALL + int(tally["work"])):
                return False
        stage.done = done
        return True

    def _winner(self, goal: Goal, trail: list[Records]) -> Found:
        slots = np.flatnonzero(trail[-1]["rank"] < inf)
        values, tiebreaks = _scores(goal, trail[-1][slots])
        slot = int(slots[np.argmin(np.where(values <= values.min() * (1 + TOLERANCE), tiebreaks, inf))])
        nest = build_nest(self._trace(trail, slot), self.dimensions, self.machine)
        return Found(nest, float(trail[-1]["dynamic_j"][slot]), float(trail[-1]["busy_s"][slot]))

    def _trace(self, trail: list[Records], slot: int) -> list[Choice]:
        """Follow a label's parents inwards. The factor that a step added is the difference of two tiles' numbers."""
        chain = []
        for labels in reversed(trail):
            chain.append(labels[slot])
            slot = labels[slot]["parent"]
        tiles = [*(int(label["tile"]) for label in chain), 0]
        choices = [Choice(0, 0, NONE, NONE, ROLES) for _ in self.machine.levels]
        for (step, level, *_), label, tile, below in zip(reversed(self.steps), chain, tiles, tiles[1:], strict=False):
            choice = choices[level]
            if step == SPREAD:
                choice = choice._replace(spread=tile - below)
            else:
                choice = choice._replace(temporal=choice.temporal + tile - below)
            if step in (RUN, FINISH):
                suppliers = self.problem.routes.suppliers[label["route"]]
                keeps = tuple(role for role, supplier in zip(ROLES, suppliers, strict=True) if supplier == level)
                choice = choice._replace(stationary=int(label["stationary"]), slide=int(label["slide"]), keeps=keeps)
            choices[level] = choice
        return choices


def _scores(goal: Goal, labels: Records) -> tuple[Floats, Floats]:
    values, tiebreaks = interpreted(score)(goal, labels["dynamic_j"], labels["busy_s"])  # type: ignore[arg-type]
    return np.asarray(values), np.asarray(tiebreaks)

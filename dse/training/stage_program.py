"""How many blocks of each run a rank holds and recomputes, as a mixed-integer linear program."""

from collections.abc import Iterable
from itertools import accumulate
from math import inf

import numpy as np
from pyomo.contrib.solver.common.results import SolutionStatus
from pyomo.contrib.solver.solvers.highs import Highs
from pyomo.core import Integers, Objective, value

from dse.arrays import Floats
from dse.mapper.budget import Budget
from dse.mapper.milp.program import Linear, Program
from dse.mapper.milp.solver import solve_program
from dse.training.schedules import in_flight
from dse.training.stage_model import Holdings, LinearModel, Region

GAP, MOST_NODES = 1e-3, 200
_OWN_OPTIONS = {
    "mip_rel_gap": GAP,
    "mip_max_nodes": MOST_NODES,  # unlike a time limit, it ends every run at the same place
    "mip_pscost_minreliable": 0,  # strong branching among many equal ranks takes longer than it saves
    "output_flag": False,
}
_ROOM = 1 - 1e-5  # of the memory, so that the solver's tolerance cannot overflow it
_THRIFT = 0.01  # the weight of a rank's mean work, so that those with time to spare recompute no more than they must


class StageProgram:
    """Times are in units of the given plan's step. Whatever the region leaves no choice about is a number."""

    def __init__(self, model: LinearModel, region: Region, most_s: float) -> None:
        self._model, self._region, self._program = model, region, Program(())
        self._counts = np.empty((2, *region.counts.shape[1:]), dtype=object)
        self._held = np.empty(region.counts.shape[1:], dtype=object)
        self._flags: dict[tuple[int, int, int], Linear] = {}
        self._summed: dict[int, Linear] = {}
        ranks = range(model.plan.pp)
        for rank in ranks:
            self._hold(rank)
        traffic = self._split() if model.moves else float(model.traffic_s[0]) / model.unit_s

        f, b, w = ([self._total(rank, each / model.unit_s) for rank in ranks] for each in model.passes)
        sending = self._exposed(traffic, [f[rank] + b[rank] for rank in ranks]) / 2
        length = self._pipeline([each + sending for each in f], [each + sending for each in b], w)
        ending = model.parameter_s / model.unit_s * model.parameters
        step = length + self._greatest(*(_dot(ending, held) for held in self._held)) + model.ending_s / model.unit_s
        if most_s < inf:
            self._program.require(step <= most_s / model.unit_s)
        thrift = _THRIFT * model.micro_batches / len(ranks) * sum(b)
        self._program.model.goal = Objective(expr=step + thrift)

    def solve(self) -> Holdings | None:
        if self._program.is_contradictory:
            return None
        results = solve_program(Highs(), self._program.model, _OWN_OPTIONS, Budget())
        if results.solution_status not in (SolutionStatus.optimal, SolutionStatus.feasible):
            return None
        results.solution_loader.load_vars()
        return np.array([round(value(each)) for each in self._counts.flat]).reshape(self._counts.shape)

    def rule_out_overflow(self, holdings: Holdings) -> bool:
        """Buffers and working space may be sized by different blocks. A rank that holds those blocks needs them all."""
        model = self._model
        fullness = model.fullness(holdings)
        for rank in np.flatnonzero(fullness > 1).tolist():
            held = holdings[:, rank]
            extra = float(fullness[rank] - model.empty[0, rank] - (model.adds[0, :, rank] * held).sum())
            largest = {divmod(int((each * (held > 0)).argmax()), held.shape[1]) for each in model.largest}
            lacking = sum(1 - self._holds(way, rank, run) for way, run in sorted(largest) if held[way, run])
            self._program.require(self._summed[rank] + extra * (1 - lacking) <= _ROOM)
        return bool((fullness > 1).any())

    def _hold(self, rank: int) -> None:
        """A rank's unknowns, which must fit its device and its host."""
        model, program, (least, most) = self._model, self._program, self._region.counts[:, rank]
        adds, extra, empty = model.adds[:, :, rank], model.extra[:, rank], model.empty[:, rank]
        for run, bounds in enumerate(zip(least.tolist(), most.tolist(), strict=True)):
            held = self._held[rank, run] = program.variable(*bounds, Integers)
            again = program.variable(0, bounds[1] * model.chooses, Integers)
            self._counts[:, rank, run] = held - again, again
            if model.chooses and bounds[0] < bounds[1]:
                program.require(again <= held)

        self._summed[rank] = float(empty[0]) + self._total(rank, adds[0])
        fullest = empty + (adds.max(axis=1) * most).sum(axis=1)
        if fullest[1] > _ROOM:
            program.require(float(empty[1]) + self._total(rank, adds[1]) <= _ROOM)
        if not most.any():
            return
        certain = float(max(extra[:, most > 0].min(), (extra.min(axis=0) * (least > 0)).max()))
        if fullest[0] + certain > _ROOM:
            program.require(self._summed[rank] + certain <= _ROOM)
        for way, run in np.argwhere((most > 0) & (extra > certain) & (fullest[0] + extra > _ROOM)).tolist():
            more = (float(extra[way, run]) - certain) * self._holds(way, rank, run)
            program.require(self._summed[rank] + certain + more <= _ROOM)

    def _holds(self, way: int, rank: int, run: int) -> Linear:
        """1 if the rank has any such block."""
        count, most = self._counts[way, rank, run], int(self._region.counts[1, rank, run])
        if isinstance(count, int):
            return min(1, count)
        if most == 1:
            return count
        if (way, rank, run) not in self._flags:
            flag = self._flags[way, rank, run] = self._program.flag()
            self._program.require(count <= most * flag)
        return self._flags[way, rank, run]

    def _split(self) -> Linear:
        """Every block has a rank, in order, and no rank is empty. Returns the traffic at the widest boundary."""
        model, program, held = self._model, self._program, self._held
        sizes, traffic = model.sizes.tolist(), model.traffic_s / model.unit_s
        for run, size in enumerate(sizes):
            program.require(sum(held[:, run]) == size)
        sends = []
        for rank, (earliest, latest) in enumerate(self._region.ends.T.tolist()):
            if not self._region.counts[0, rank].any():
                program.require(sum(held[rank]) >= 1)
            done: list[Linear] = []  # whether a run ends on this rank or before
            for run, end in enumerate(accumulate(sizes)):
                done.append(program.variable(int(earliest >= end), int(latest >= end), Integers))
                widens = run + 1 < len(sizes) and traffic[run + 1] > traffic[run]
                if earliest < end and (end <= latest or widens):
                    so_far = sum(held[: rank + 1, run])
                    program.require(so_far >= sizes[run] * done[run])
                    program.require(so_far <= sizes[run] - 1 + done[run])
                    if run + 1 < len(sizes):
                        program.require(sum(held[: rank + 1, run + 1]) <= sizes[run + 1] * done[run])
            sends.append(float(traffic[0]) + _dot(np.diff(traffic, append=0), done))
        return self._greatest(*sends[:-1])

    def _exposed(self, traffic: Linear, busy: list[Linear]) -> Linear:
        """Sends hide behind the mean rank's work."""
        spared = self._model.spared
        return (
            self._greatest((1 - spared) * traffic, traffic - spared / len(busy) * sum(busy)) if spared > 0 else traffic
        )

    def _pipeline(self, f: list[Linear], b: list[Linear], w: list[Linear]) -> Linear:
        """`schedules.pipeline_s`, without the wait of a starved first rank, which is not convex."""
        plan, m, v = self._model.plan, self._model.micro_batches, self._model.pipeline.interleaving
        flying = in_flight(
            "gpipe" if plan.schedule == "gpipe" else "1f1b", plan.pp, v, np.array([m]), np.arange(plan.pp)
        )
        warm_ups = (flying[0] * v - 1).round(9).tolist()
        if plan.schedule == "zero_bubble":
            return self._zero_bubble(f, b, w, warm_ups)
        f, b = ([self._named(each / v) for each in passes] for passes in (f, b))
        through = self._sums(one + other for one, other in zip(f, b, strict=True))
        slowest_f, slowest_b = self._maxima(f), self._maxima(b)
        turns, chains = [m * v - 1 - each for each in warm_ups], []
        returning = [rank for rank in range(plan.pp - 1) if turns[rank] >= 1]  # the last rank's is its direct chain
        later = range(plan.pp - 1, returning[0] - 1, -1) if returning else ()
        fill, drain = (
            dict(zip(later, self._maxima(through[j] + warm_ups[j] * slowest[j] for j in later), strict=True))
            for slowest in (slowest_f, slowest_b)
        )
        for j, warm_up in enumerate(warm_ups):
            direct = through[j] + warm_up * (slowest_f[j] + slowest_b[j])
            paces = (f[j] + b[j], slowest_f[j], slowest_b[j]) if turns[j] else (0,)
            chains += [direct + turns[j] * pace for pace in paces]
        return self._greatest(*chains, *(fill[k] + drain[k] - through[k] + turns[k] * (f[k] + b[k]) for k in returning))

    def _zero_bubble(self, f: list[Linear], b: list[Linear], w: list[Linear], warm_ups: list[float]) -> Linear:
        p, m, ranks = len(f), self._model.micro_batches, range(len(f))
        f, g, w = ([self._named(each) for each in passes] for passes in (f, [b[r] - w[r] for r in ranks], w))
        through, back, slowest_f = self._sums(f[r] + g[r] for r in ranks), self._sums(g), self._maxima(f)
        ending = self._maxima(min(m, r + 1) * w[r] + g[r] - back[r] for r in ranks)
        slowest_b = self._maxima(b[r] if m >= p or r == 0 else g[r] for r in ranks)
        here = [a * g[r] + min(max(0, m - 1 - r), a) * w[r] + ending[r] for r, a in enumerate(warm_ups)]
        cool_down = [self._greatest(here[r], a * slowest_b[r] + w[0]) for r, a in enumerate(warm_ups)]
        fill = [through[r] + a * slowest_f[r] for r, a in enumerate(warm_ups)]
        onward_fill = self._maxima(reversed(fill))[::-1]
        onward_drain = self._maxima(through[r] + cool_down[r] for r in reversed(ranks))[::-1]
        chains = []
        for r, warm_up in enumerate(warm_ups):
            turns = m - 1 - warm_up
            taking = turns * (f[r] + g[r]) + max(0, m - p) * w[r]
            chains += [fill[r] + each + cool_down[r] for each in (taking, turns * slowest_f[r])]
            chains.append(onward_fill[r] + (taking + onward_drain[r] - through[r] if turns >= 1 else here[r]))
        return self._greatest(*chains)

    def _total(self, rank: int, by_block: Floats) -> Linear:
        return _dot(by_block[0], self._held[rank]) + _dot(by_block[1] - by_block[0], self._counts[1, rank])

    def _named(self, expression: Linear) -> Linear:
        """One unknown in place of a sum, which keeps the rows that use it short."""
        if isinstance(expression, int | float):
            return expression
        name = self._program.variable(-inf)
        self._program.require(name == expression)
        return name

    def _greatest(self, *expressions: Linear) -> Linear:
        """Exact, as the solver wants it small."""
        least = max((each for each in expressions if isinstance(each, int | float)), default=-inf)
        unknown = [each for each in expressions if not isinstance(each, int | float)]
        if not unknown:
            return least
        greatest = self._program.variable(least)
        for each in unknown:
            self._program.require(greatest >= each)
        return greatest

    def _sums(self, terms: Iterable[Linear]) -> list[Linear]:
        return list(accumulate(terms, lambda total, term: self._named(total + term)))

    def _maxima(self, terms: Iterable[Linear]) -> list[Linear]:
        return list(accumulate(terms, self._greatest))


def _dot(weights: Floats, unknowns: Iterable[Linear]) -> Linear:
    return sum(weight * each for weight, each in zip(weights.tolist(), unknowns, strict=True) if weight)

"""One mapspace in HiGHS, solved for any weighted sum of energy and time."""

from math import inf
from typing import Any, NamedTuple

from pyomo.common.log import LoggingIntercept
from pyomo.contrib.solver.common.results import SolutionStatus, TerminationCondition
from pyomo.contrib.solver.solvers.highs import Highs
from pyomo.core import Objective

from dse.hardware.machine import Machine
from dse.mapper.budget import Budget
from dse.mapper.cost import Cost
from dse.mapper.evaluate import evaluate
from dse.mapper.milp.capacity import Capacity
from dse.mapper.milp.costs import Costs
from dse.mapper.milp.mapspace import Mapspace
from dse.workload.einsum import Einsum

OPTIONS = {
    "mip_rel_gap": 1e-9,
    "presolve": "off",  # it saves little here, and can call a tightly capped program infeasible that is not
    "parallel": "off",  # callers have their own workers, and ties must not depend on the number of cores
    # These heuristics solve smaller programs of their own, which here takes longer than it saves.
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_heuristic_run_feasibility_jump": False,
}
_NO_NEST = (TerminationCondition.provenInfeasible, TerminationCondition.infeasibleOrUnbounded)


class Weights(NamedTuple):
    per_j: float
    per_s: float

    def of(self, cost: Cost) -> float:
        return self.per_j * cost.energy_j + self.per_s * cost.time_s


ENERGY, TIME = Weights(1, 0), Weights(0, 1)


class Solved(NamedTuple):
    best: Cost | None
    floor: float  # no nest has a lower weighted sum; infinite if there is no nest


def solve_program(highs: Highs, model: Any, options: dict[str, Any], unhandled: Budget) -> Any:
    """HiGHS swallows a KeyboardInterrupt, so a Ctrl-C that the caller does not handle waits for the solve's end.

    It spends `unhandled`, by which a callback can bring that end forward.
    """
    # Pyomo warns on stdout of a solve that was ended early.
    with unhandled.ended_by_interrupt(), LoggingIntercept(module="pyomo.contrib.solver"):
        results = highs.solve(
            model, solver_options=OPTIONS | options, load_solutions=False, raise_exception_on_nonoptimal_result=False
        )
    if unhandled.interrupted:
        raise KeyboardInterrupt
    return results


class Solver:
    """Keeps the program in HiGHS between solves. Each nest that it returns is priced by the evaluator."""

    def __init__(self, einsum: Einsum, machine: Machine, budget: Budget) -> None:
        self._einsum, self._machine, self._budget = einsum, machine, budget
        self._unhandled = Budget()
        self._space = Mapspace(einsum, machine)
        self._capacity, self._costs = Capacity(self._space, machine), Costs(self._space, machine)
        self._model = self._space.program.model
        self._model.goal = Objective(expr=self._costs.time)
        self._highs = Highs()
        self._highs.set_instance(self._model)
        # Pyomo can neither end a solve early nor silence a change of objective, so ask HiGHS itself.
        self._highs._solver_model.setOptionValue("output_flag", False)
        self._highs._solver_model.cbMipInterrupt.subscribe(self._stop_if_spent)

    def minimise(self, weights: Weights, most_j: float = inf, most_s: float = inf) -> Solved:
        costs = self._costs
        per_energy, per_time = weights.per_j * costs.unit_j, weights.per_s * costs.unit_s
        scale = per_energy + per_time
        self._model.goal.expr = per_energy / scale * costs.energy + per_time / scale * costs.time
        costs.energy.setub(most_j / costs.unit_j)
        costs.time.setub(most_s / costs.unit_s)
        floor = 0.0
        while not self._budget.is_spent and not self._space.program.is_contradictory:
            results = solve_program(self._highs, self._model, {}, self._unhandled)
            if results.termination_condition in _NO_NEST:
                return Solved(None, inf)
            floor = max(floor, scale * (results.objective_bound or 0))
            if results.solution_status == SolutionStatus.noSolution:
                break
            results.solution_loader.load_vars()
            if not self._capacity.rule_out_overflow():
                return Solved(evaluate(self._einsum, self._machine, self._space.solved()), floor)
        return Solved(None, inf if self._space.program.is_contradictory else floor)

    def _stop_if_spent(self, event: Any) -> None:
        """HiGHS calls this between nodes, which is also when Python gets to see a Ctrl-C."""
        event.interrupt(self._budget.is_spent or self._unhandled.interrupted)

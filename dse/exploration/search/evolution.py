"""pymoo's NSGA-II, asked for offspring and told of whichever designs were evaluated."""

from typing import Any

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.mutation import Mutation
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.survival.rank_and_crowding import RankAndCrowding

from dse.arrays import Ints
from dse.exploration.objectives import violations
from dse.exploration.search.archive import Archive
from dse.exploration.search.neighbours import Knobs

POPULATION = 48
OFFSPRING = 96
_LEAST_OF_A_GROUP = 8
_MOST_GROUPS = 24  # in the population at one time


class Evolution:
    def __init__(self, knobs: Knobs, archive: Archive, random: np.random.Generator) -> None:
        self._archive, self._told = archive, 0
        self._algorithm = NSGA2(
            pop_size=POPULATION,
            n_offsprings=OFFSPRING,
            crossover=UniformCrossover(),  # blending indices would mean nothing for a knob without an order
            mutation=_Step(knobs),
            survival=_WithinGroups(archive),
            eliminate_duplicates=False,
        )
        self._algorithm.tournament_type = "comp_by_rank_and_crowding"  # dominance would favour the winning group
        problem = Problem(n_var=len(knobs.sizes), n_obj=archive.losses.shape[1], n_ieq_constr=1, vtype=int)
        self._algorithm.setup(problem, termination=NoTermination(), seed=int(random.integers(2**32)))

    def offspring(self) -> Ints:
        """Of the best designs so far. Some may have been evaluated."""
        archive = self._archive
        if new := archive.genes[self._told :]:
            excess = violations([archive.designs[genes] for genes in new])
            self._algorithm.tell(infills=Population.new(X=np.array(new), F=archive.losses[self._told :], G=excess))
            self._told += len(new)
        return self._algorithm.ask().get("X").astype(np.int64)


class _Step(Mutation):  # type: ignore[misc]
    def __init__(self, knobs: Knobs) -> None:
        super().__init__(prob=0.7)
        self._knobs = knobs

    def _do(self, problem: Any, designs: Ints, *args: Any, random_state: np.random.Generator, **kwargs: Any) -> Ints:
        return self._knobs.stepped(designs.astype(np.int64), random_state)


class _WithinGroups(RankAndCrowding):  # type: ignore[misc]
    """A design competes only with its own group, so that a group that loses overall keeps its parents."""

    def __init__(self, archive: Archive) -> None:
        super().__init__()
        self._by = archive.by

    def do(self, problem: Any, population: Any, *args: Any, random_state: np.random.Generator, **kwargs: Any) -> Any:
        labels = np.unique(population.get("X")[:, self._by], axis=0, return_inverse=True)[1].ravel()
        groups = random_state.permutation(labels.max() + 1)[:_MOST_GROUPS]
        share, survivors = max(POPULATION // len(groups), _LEAST_OF_A_GROUP), []
        for group in groups:
            survivors += list(
                super().do(problem, population[labels == group], n_survive=share, random_state=random_state)
            )
        return Population.create(*survivors)

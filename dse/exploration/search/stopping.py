"""When a search is over."""

from collections import deque

from dse.arrays import Ints
from dse.exploration.results.front import Stop
from dse.exploration.search.archive import Archive
from dse.exploration.search.hypervolume import share_of_hypervolume
from dse.exploration.space import Genes

LEAST_GAIN = 1e-3  # of the hypervolume; a long front gains some sliver from almost every batch


class Stopping:
    def __init__(self, archive: Archive, designs_in_space: int) -> None:
        self._archive, self._designs_in_space = archive, designs_in_space
        self._history: deque[tuple[int, dict[Genes, Ints]]] = deque()  # evaluations so far, and the fronts then

    def reason(self) -> Stop | None:
        """To be asked after each batch."""
        archive = self._archive
        if len(archive.designs) == self._designs_in_space:
            return "exhausted"
        if archive.room <= 0:
            return "evaluations"
        if archive.question.patience and self._stalled(archive.question.patience):
            return "patience"
        return None

    def _stalled(self, patience: int) -> bool:
        """No front has gained in the last `patience` evaluations. A search with nothing feasible yet goes on."""
        done, fronts, losses = len(self._archive.designs), self._archive.front_rows(), self._archive.losses
        self._history.append((done, fronts))
        while len(self._history) > 1 and self._history[1][0] <= done - patience:
            self._history.popleft()
        done_then, then = self._history[0]
        if done_then > done - patience or not fronts or fronts.keys() != then.keys():
            return False
        return all(
            rows is then[group] or share_of_hypervolume(losses[then[group]], losses[rows]) > 1 - LEAST_GAIN
            for group, rows in fronts.items()
        )

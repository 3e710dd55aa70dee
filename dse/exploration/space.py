"""A design space: the values that each knob may take."""

from collections.abc import Iterable, Iterator, Mapping
from math import prod
from typing import Any

from dse.spec.errors import SpecError

Genes = tuple[int, ...]  # for each knob, an index into its values


class Space(Mapping[str, tuple[Any, ...]]):
    """Maps each knob's dotted path to its values."""

    def __init__(self, knobs: Mapping[str, tuple[Any, ...]]) -> None:
        self._knobs = dict(knobs)

    def __getitem__(self, path: str) -> tuple[Any, ...]:
        return self._knobs[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self._knobs)

    def __len__(self) -> int:
        return len(self._knobs)

    def __repr__(self) -> str:
        return f"Space({self._knobs})"

    @property
    def size(self) -> int:
        """The number of designs."""
        return prod(map(len, self.values()))

    def design(self, genes: Iterable[float]) -> dict[str, Any]:
        """The design that a vector of `Study.problem` stands for."""
        indices = list(genes)
        if len(indices) != len(self):
            raise SpecError(f"`design` takes an index for each of the {len(self)} knobs, not {len(indices)}")
        for (path, values), index in zip(self.items(), indices, strict=True):
            if not -0.5 <= index < len(values) - 0.5:
                raise SpecError(f"`{path}`: {index} is no index of its values; give 0 to {len(values) - 1}")
        return {path: values[round(index)] for (path, values), index in zip(self.items(), indices, strict=True)}

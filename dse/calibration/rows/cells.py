"""A row's cells as the sizes, choices and flags of a case."""

import re
from collections.abc import Iterator, Mapping
from typing import TypeVar

from dse.spec.cells import shortened, squeezed
from dse.spec.errors import suggest
from dse.spec.model import FieldError

MAX_SIZE = 2**40

Cells = Mapping[str, str]  # by column
_Choice = TypeVar("_Choice")
_FLAGS = {"0": False, "1": True, "false": False, "true": True, "no": False, "yes": True}


class NotedCells(Mapping[str, str]):
    """Cells that note the columns that were `asked` for, so that a warning can name those that took defaults."""

    def __init__(self, cells: Cells) -> None:
        self._cells, self.asked = cells, set[str]()

    def __getitem__(self, column: str) -> str:
        self.asked.add(column)
        return self._cells[column]

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)


def whole(cells: Cells, column: str, default: int | None = None, least: int = 1) -> int:
    if column not in cells:
        if default is None:
            raise FieldError(column, problem="missing; this row needs a whole number there")
        return default
    if not (cells[column].isdecimal() and least <= int(cells[column]) <= MAX_SIZE):
        raise FieldError(column, problem=f"expected a whole number from {least} to 2^40, not `{cells[column]}`")
    return int(cells[column])


def choice(cells: Cells, column: str, choices: Mapping[str, _Choice], default: str | None) -> _Choice:
    """Names ignore case, spaces, `-` and `_`."""
    if (text := cells.get(column, default)) is None:
        raise FieldError(column, problem=f"missing; {suggest('', choices)}")
    for name, value in choices.items():
        if squeezed(name) == squeezed(text):
            return value
    raise FieldError(column, problem=f"`{shortened(text)}` is not a choice here; {suggest(text, choices)}")


def flag(cells: Cells, column: str, default: bool) -> bool:
    text = re.sub(r"[.,]0*$", "", cells.get(column, str(default)))
    return choice({column: text}, column, _FLAGS, None)

"""The errors that users see."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

MAX_REPORTED = 10


class DseError(Exception):
    """The base of every error that `dse` raises on purpose."""


class SpecError(DseError):
    """Bad input. Each line of the message names a place, a field and the mend."""

    def __init__(self, message: str, first: tuple[str, str] = ("", "")) -> None:
        super().__init__(message)
        self._first = first  # the first fault's field and problem, for a caller that knows the field by another name


class MismatchError(SpecError):
    """Values that are each valid but do not go together. In a study, that makes one design infeasible."""


class InfeasibleError(DseError):
    """Valid input for which no mapping, plan or design works.

    `excess` is how far off the nearest miss is, as a share of the limit that it breaks.
    """

    def __init__(self, message: str, excess: float = 1.0) -> None:
        super().__init__(message)
        self.excess = excess


class NoneFoundError(DseError):
    """A search ended without a result, though one may exist."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a search. `result` holds the best that it had found."""

    def __init__(self, result: Any) -> None:
        super().__init__("interrupted; this exception's `result` is the best so far")
        self.result = result


class Faults(list[SpecError]):
    """Mistakes that do not depend on one another, to be reported together."""

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except SpecError as error:
            self.append(error)

    def raise_any(self) -> None:
        if len(self) == 1:
            raise self[0]
        if self:
            raise SpecError(listed([line for error in self for line in str(error).splitlines()]), self[0]._first)


def listed(lines: list[str]) -> str:
    """Some may be the last line of an earlier list."""
    counts = [re.fullmatch(r"and (\d+) more", line) for line in lines]
    faults = [line for line, count in zip(lines, counts, strict=True) if not count]
    left_out = sum(int(count[1]) for count in counts if count) + len(faults[MAX_REPORTED:])
    return "\n".join(faults[:MAX_REPORTED] + [f"and {left_out} more"] * bool(left_out))


def how_to_get(extra: str, package: str) -> str:
    """The mend for a missing extra. `dse` is in no registry, and may have come without its source."""
    return f'run `pip install {package}` or, in the source folder, `pip install ".[{extra}]"`'


def closest(word: object, known: Iterable[str]) -> str | None:
    """The one of `known` that a word may be a slip for, whatever their letter case."""
    spelt = {each.lower(): each for each in known}
    return next((spelt[match] for match in get_close_matches(str(word).lower(), spelt, n=1, cutoff=0.7)), None)


def suggest(word: object, known: Iterable[str]) -> str:
    """The mend for a word that is not one of `known`."""
    choices = list(known)
    if meant := closest(word, choices):
        return f"did you mean `{meant}`?"
    shown = ", ".join(f"`{choice}`" for choice in choices[:24])
    return f"use one of {shown}{', ...' if len(choices) > 24 else ''}"

"""The text of Timeloop's `factors` and `permutation`."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from dse.interop.timeloop.section import Section
from dse.spec.errors import suggest

OUTERMOST = "_"  # in a permutation, the dimensions after it are the outermost
_FORMULA = re.compile(r"\s*([A-Za-z]\w*)\s*(<=|>=|=)([\d \t,]*+[^\d\s,].*)", re.ASCII)


class Factor(NamedTuple):
    dim: str
    relation: str  # =, <= or >=
    bound: int  # 0 stands for the whole dimension
    last: int | None = None  # the bound on the last trip of the enclosing loops, if it differs


def read_factors(entry: Section, key: str, dims: Collection[str]) -> list[Factor]:
    """Reads `C4 M2`, `C=4,M=2`, `C<=4`, `P=4,3`, and lists of these, whose items may be expressions."""
    if isinstance(written := entry.get(key), str):
        return list(_scan(entry, key, written, dims))
    factors: list[Factor] = []
    for item in entry.items(key):
        if isinstance(item, int) and factors:  # YAML splits `[P=4,3]` at the comma
            factors[-1] = factors[-1]._replace(last=item)
        elif not isinstance(item, str):
            raise entry.error(key, "expected factors such as `C=4`")
        elif (match := _FORMULA.fullmatch(item)) and not re.search("[<>=]", match[3]):
            bound = entry.within(key, match[3]).whole(key, least=0) or 0
            factors.append(Factor(_known(entry, key, match[1], dims), match[2], bound))
        else:
            factors += _scan(entry, key, item, dims)
    return factors


def _scan(entry: Section, key: str, text: str, dims: Collection[str]) -> Iterator[Factor]:
    # A name that ends in a digit needs its `=`: `C1=4` is about C1, but `C14` about C.
    names = "|".join(rf"{dim}(?=\s*[<>=])" for dim in dims)
    factor = re.compile(rf"[\s,]*({names}|[A-Za-z_]+)\s*+([<>]?=)?\s*(\d{{1,18}})(?:,(\d{{1,18}}))?(?![\d.])", re.ASCII)
    text, at = text.partition("#")[0].rstrip(" ,\t\r\n"), 0
    while at < len(text):
        if not (match := factor.match(text, at)):
            raise entry.error(key, f"cannot read `{text[at : at + 30].strip(' ,')}`; write factors like `C=4 M=2`")
        dim, relation, bound, last = match.groups()
        yield Factor(_known(entry, key, dim, dims), relation or "=", int(bound), int(last) if last else None)
        at = match.end()


def read_permutation(entry: Section, dims: Collection[str]) -> list[str]:
    """Dimensions, innermost first, as letters in a row or as a list."""
    key, order = "permutation", list[str]()
    for text in entry.names(key):
        for word in text.partition("#")[0].replace(",", " ").split():
            order += [word] if word in dims else word
    for index, dim in enumerate(order):
        if dim != OUTERMOST:
            _known(entry, key, dim, dims)
        if dim in order[:index]:
            raise entry.error(key, f"`{dim}` is listed twice; keep one")
    return order


def full_order(permutation: Sequence[str], dims: Sequence[str]) -> list[str]:
    """Innermost first. The dimensions that a permutation leaves out follow it in the problem's order."""
    gap = permutation.index(OUTERMOST) if OUTERMOST in permutation else len(permutation)
    return [*permutation[:gap], *(dim for dim in dims if dim not in permutation), *permutation[gap + 1 :]]


def _known(entry: Section, key: str, dim: str, dims: Collection[str]) -> str:
    if dim not in dims:
        raise entry.error(key, f"the problem has no dimension `{dim}`; {suggest(dim, dims)}")
    return dim

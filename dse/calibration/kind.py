"""What prediction and fitting need to know about one kind of table."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from dse.arrays import Floats
from dse.spec.profile import KernelKind
from dse.study.spec import Spec

Work = TypeVar("Work")


class Constant(NamedTuple):
    """Something that a fit may move. Bounds are in base units, and `unit` is the one in which it is written."""

    path: str  # in a spec, such as `chip.generation.gemm.tile_time`
    low: float
    high: float
    unit: str = ""
    off: float | None = None  # the value that switches it off; a share of zero always does

    def is_off(self, value: float) -> bool:
        """A new fit leaves it so."""
        return value == self.off or not (value or self.unit)


class Output(NamedTuple):
    predicted: str
    measured: str
    role: Literal["fitted", "scored", "flag"] = "fitted"  # a fit ignores the other two; a flag is 0 or 1
    fitted_within: float | None = None  # a fit ignores a row that measures more than this times the least of its rivals


class Companion(NamedTuple):
    """A file beside a table, whose row with the same `key` completes each row, `unless` the table has that column."""

    file: str
    key: str
    unless: str


@dataclass(frozen=True)
class Case(Generic[Work]):
    """One row, understood."""

    spec: Mapping[str, Any]  # the hardware and software that it names, such as {"chip": "b200", "software": "sglang"}
    work: Work
    group: Hashable  # rows too alike to test one another: they are kept out of a fit together
    warnings: tuple[str, ...] = ()  # about its software
    family: str = ""  # such as `gemm/bf16`; the rows of each spec and family weigh about equally in a fit
    rivals: Hashable = None  # shared by the rows that are alternatives for one job


@dataclass(frozen=True)
class Kind(Generic[Work]):
    name: str
    telling_columns: frozenset[str]  # a table that has them all is of this kind
    outputs: tuple[Output, ...]
    constants: tuple[Constant, ...]
    read: Callable[[Mapping[str, str]], Case[Work]]  # takes the cells that are not blank; raises `FieldError`
    predict: Callable[[Spec, Sequence[Work]], Floats]  # works x outputs; a fit's trial values are in `spec.sections`
    spec_paths: tuple[str, ...]  # what `predict` reads of a spec, and so all that `--set` may change
    # What `read` looks at: `int`, `float` or `str`. Numbers reach it in plain form, whatever the table's decimal mark.
    columns: Mapping[str, type] = field(default_factory=dict)
    searched_columns: frozenset[str] = frozenset()  # `read` gets their blank cells too
    other_names: Mapping[str, str] = field(default_factory=dict)  # of columns, as in {"gpu": "chip device"}
    named_by: Mapping[str, str] = field(default_factory=dict)  # the column behind each key of a case's spec
    caveats: Callable[[Spec, Work], Iterable[str]] = lambda spec, work: ()  # warnings that need the spec
    doubts: Callable[[Spec, Sequence[Work]], Iterable[str]] = lambda spec, works: ()  # for predictions, not fits
    kernels: Callable[[Spec, Work], Iterable[KernelKind]] = lambda spec, work: ()  # for a record's `covers`
    companion: Companion | None = None
    quick_rows: int = 400  # that one fit takes in a few seconds; a longer table is held out in only two folds

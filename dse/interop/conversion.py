"""Another tool's files as a native spec."""

from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from dse.interop.astra.files import is_astra
from dse.interop.astra.native_spec import astra_spec
from dse.interop.calculon.files import is_calculon
from dse.interop.calculon.native_spec import calculon_spec
from dse.interop.timeloop.case import read_case
from dse.interop.timeloop.files import Inputs
from dse.interop.timeloop.native_spec import native_spec
from dse.spec.errors import SpecError
from dse.spec.reader import read_text
from dse.spec.tree import Place
from dse.study.spec import load_spec


class Conversion(dict[str, Any]):
    """A spec, which every function takes as it is. `warnings` say what it lost, and which keys had no effect."""

    def __init__(self, spec: Mapping[str, Any], warnings: Iterable[str]) -> None:
        super().__init__(spec)
        self.warnings = tuple(warnings)


def convert(inputs: Inputs, *, variables: Mapping[str, Any] | None = None, devices: int | None = None) -> Conversion:
    """Timeloop's, ASTRA-sim's or Calculon's input, as paths or dicts in any order. The keys tell whose it is.

    `variables` are for Timeloop's Jinja templates. Without a problem, Timeloop's input gives the chip alone.
    `devices` sizes Calculon's system where no execution does.
    """
    parts: list[Any] = (
        list(inputs) if isinstance(inputs, Iterable) and not isinstance(inputs, str | Mapping) else [inputs]
    )
    if parts and all(map(_is_empty, parts)):
        raise SpecError(f"{parts[0]}: the file is empty; give Timeloop's, ASTRA-sim's or Calculon's input")
    idle = [f"--var {name}: has no effect, as only Timeloop's files are templates" for name in variables or ()]
    if any(map(is_calculon, parts)):
        run, warnings = calculon_spec(parts, devices)
        return _checked(run, (*warnings, *idle), "Calculon's input")
    unsized = ["--devices: has no effect, as it sizes only Calculon's system"] * (devices is not None)
    if any(map(is_astra, parts)):
        cluster, warnings = astra_spec(parts)
        return _checked(cluster, (*warnings, *idle, *unsized), "ASTRA-sim's input")
    case = read_case(parts, variables, needs_problem=False)
    spec, lost = native_spec(case)
    return _checked(spec, (*case.warnings, *lost, *unsized), str(case.root.place))


def _is_empty(part: object) -> bool:
    return isinstance(part, str | PathLike) and not read_text(Path(part), Place(fspath(part))).strip()


def _checked(spec: Mapping[str, Any], warnings: Iterable[str], source: str) -> Conversion:
    try:
        load_spec(spec)
    except SpecError as error:
        raise SpecError(f"{source}: this is more than a native spec can hold:\n{error}") from None
    return Conversion(spec, warnings)

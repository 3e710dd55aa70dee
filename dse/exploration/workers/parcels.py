"""Designs packed with their spec, for a worker that sees none of this machine's files."""

import io
import pickle
import zlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

from dse.exploration.evaluation import apply_design
from dse.exploration.knob_files import may_name_files, settings_of
from dse.exploration.outcome import Design, Outcome, attempt, failure
from dse.exploration.traces import checksum_of, trace_checksums
from dse.spec.catalogue import ROOT
from dse.spec.tree import Tree
from dse.study.spec import Spec

_ONE_AT_A_TIME = Lock()  # the models' caches are not made for threads, which would gain nothing under the GIL


class TraceError(Exception):
    """A worker lacks a trace, or has another file at its path."""


class Packer:
    """A loaded tree holds its files' contents, but for ONNX files and what knobs name. Those are read here.

    A trace is too large to send with every task, so only its checksum goes.
    """

    def __init__(self, spec: Spec) -> None:
        knobs = spec.sections.explore.vary if spec.sections.explore else {}
        self._spec, self._tree = spec, _packed(spec.tree)
        unvaried = apply_design(spec, {})
        self._reads_files = (
            _without_files(unvaried) != unvaried.tree
            or any(each.sections.requests.trace for each in (unvaried, *unvaried.members.values()))
            or any(may_name_files(settings_of(spec, path, value)) for path, values in knobs.items() for value in values)
        )

    def pack(self, designs: Sequence[Design]) -> bytes:
        return pickle.dumps([self._job(design) for design in designs])

    def _job(self, design: Design) -> tuple[bytes, Design, dict[str, str]] | Outcome:
        if not self._reads_files:
            return self._tree, design, {}
        try:
            changed = apply_design(self._spec, design)
            return _packed(_without_files(changed)), {}, trace_checksums(changed)
        except Exception:
            return attempt(self._spec, design)  # which ends at the same fault, and says what it makes of the design


def evaluate_parcel(parcel: bytes) -> list[list[str]]:
    with _ONE_AT_A_TIME:
        return [list(job if isinstance(job, Outcome) else _evaluate(*job)) for job in pickle.loads(parcel)]


def _evaluate(tree: bytes, design: Design, traces: dict[str, str]) -> Outcome:
    for path, checksum in traces.items():
        if (own := checksum_of(path)) != checksum:
            raise TraceError(f"has {'other contents in' if own else 'no copy of'} the trace `{path}`")
    try:
        return attempt(_unpacked(tree), design)
    except Exception as error:
        return failure(error)


def _without_files(spec: Spec) -> Tree:
    tree, written = spec.tree.derive(), spec.written()
    tree.update({key: written[key] for key in ("workload", "workloads") if tree.get(key)})
    return tree


class _Pickler(pickle.Pickler):
    """A shipped value is told by its folder, which lies elsewhere on a worker."""

    def persistent_id(self, value: Any) -> Any:
        return value.relative_to(ROOT).parts if isinstance(value, Path) and value.is_relative_to(ROOT) else None


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, parts: Any) -> Path:
        return ROOT.joinpath(*parts)


def _packed(tree: Tree) -> bytes:
    _Pickler(data := io.BytesIO()).dump(tree)
    return zlib.compress(data.getvalue(), 1)


@lru_cache(maxsize=2)
def _unpacked(tree: bytes) -> Spec:
    return Spec(_Unpickler(io.BytesIO(zlib.decompress(tree))).load())

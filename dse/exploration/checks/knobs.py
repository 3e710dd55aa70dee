"""A study's knobs, tried on its spec one at a time."""

from contextlib import suppress

from dse.exploration.evaluation import apply_design
from dse.exploration.space import Genes, Space
from dse.exploration.traces import trace_checksums
from dse.spec.errors import MismatchError
from dse.spec.paths import get_path
from dse.spec.units import in_base_units
from dse.study.spec import Spec

_CHECKED_VALUES = 100  # of a knob; a longer range is checked at its ends


def check_knobs(spec: Spec, space: Space) -> Genes | None:
    """Refuse a bad path or value before the search starts. Returns the spec's own design, if the space has it."""
    unchanged, genes = apply_design(spec, {}).sections, []
    for path, values in space.items():
        written, matches = in_base_units(get_path(spec.tree, path)), []
        for index, value in enumerate(values):
            if index < _CHECKED_VALUES or index == len(values) - 1 or in_base_units(value) == written:
                with suppress(MismatchError):
                    trace_checksums(changed := apply_design(spec, {path: value}))
                    matches += [index] * (changed.sections == unchanged)
        genes += matches[:1]
    return tuple(genes) if len(genes) == len(space) else None

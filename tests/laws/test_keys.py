"""Every key of a spec moves some result. The keys come from the spec's models, so a new one needs a scenario."""

from functools import cache
from typing import get_args, get_origin

import pytest
from pydantic import BaseModel

import dse
from dse.spec.units import parse_quantity
from dse.study.spec import Sections
from dse.workload.families import FAMILIES, Workload
from dse.workload.families.layers import LAYERS, Entry, LayerSpec
from tests.laws.scenarios import NUDGE, SCENARIOS

LABELS = ("name", "notes", "training_notes", "fits", "format")
# What chooses the other keys, or the question, and is no input of a model.
CHOICES = ("workload.family", "entry.op", "custom.layers", "generation", "workloads", "task", "explore")
ELSEWHERE = (
    *("chip.server", "software.training.balances_stages"),  # only a table's rows read them: tests/calibration
    *("mapping.method", "mapping.time_limit"),  # they change how the same optimum is sought: tests/mapper
)
# The item that stands for all of a list's.
ITEMS = {
    "chip.levels": "buffer",
    "network": "fabric",
    "collectives.tiers": "fabric",
    "mapping.layers": "it",
    "mapping.layers.it.levels": "buffer",
}
LAYER_KINDS = {op: LAYERS[op] for op in ("conv", "gemm", "einsum", "softmax")}
PLACES = dict.fromkeys(FAMILIES, "workload") | dict.fromkeys((*LAYER_KINDS, "layer"), "workload.layers.outer.layers.it")
PLACES["entry"] = "workload.layers.it"


def model_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return None if get_origin(annotation) is dict else next(filter(None, map(model_in, get_args(annotation))), None)


def keys_of(model, outer="", inherited=BaseModel):
    for name, field in model.model_fields.items():
        path = f"{outer}.{name}".lstrip(".")
        if (
            name in LABELS
            or path in (*CHOICES, *ELSEWHERE)
            or (inherited is not BaseModel and name in inherited.model_fields)
        ):
            continue
        if inner := model_in(field.annotation):
            yield from keys_of(inner, f"{path}.{ITEMS[path]}" if path in ITEMS else path)
        else:
            yield path


KEYS = [
    *keys_of(Sections),
    *(key for name, family in FAMILIES.items() for key in keys_of(family, name, Workload)),
    *keys_of(Entry, "entry"),
    *keys_of(LayerSpec, "layer", Entry),
    *(key for op, kind in LAYER_KINDS.items() for key in keys_of(kind, op, LayerSpec)),
    *(f"chip.levels.{level}.size" for level in ("hbm", "l2", "smem", "registers")),  # a GPU reads each in its own way
    *(f"chip.levels.{level}.bandwidth" for level in ("hbm", "l2", "smem")),
    "chip.levels.hbm.kind",
]
CLAIMS = {path: (index, value) for index, each in enumerate(SCENARIOS) for path, value in each.claims.items()}


def answer(index, changes):
    result = SCENARIOS[index].run(loaded(index), set=changes)
    parts = {f"{metric}.{part}": value for metric, parts in result.parts.items() for part, value in parts.items()}
    return result.metrics | parts | {"faults": sum("cannot be built" in each for each in result.warnings)}


@cache
def loaded(index):
    return dse.load(SCENARIOS[index].spec, set=SCENARIOS[index].changes)


@cache
def usual_answer(index):
    return answer(index, {})


@cache
def written_out(index):
    return loaded(index).to_dict()


def value_at(index, path):
    """As it is written, or else the model's default."""
    written, parsed = written_out(index), loaded(index)._spec.sections
    for step in path.split("."):
        if isinstance(parsed, tuple):
            written, parsed = next(pair for pair in zip(written, parsed, strict=True) if pair[1].name == step)
        else:
            written, parsed = written.get(step) if isinstance(written, dict) else None, getattr(parsed, step)
    return parsed if written is None else written


def nudged(value, path):
    match value:
        case bool():
            return not value
        case 0 if path.endswith(("_time", "_launch", "_overhead", "_gap")):
            return "50 us"
        case int() if not path.endswith(("share", "efficiency", "ratio")):
            return value + 1 if value < 2 else value // 2
        case int() | float():
            return value * 0.7 or 0.5
        case str():
            quantity = parse_quantity(value)
            return f"{float(quantity.number) * 0.5} {quantity.unit}"
        case list():
            return value[:1]
        case dict():
            return {key: nudged(each, path) for key, each in value.items()}
    pytest.fail(f"give `{path}` another value in its scenario")


@pytest.mark.parametrize("key", KEYS)
def test_every_key_moves_something(key):
    claim = max((path for path in CLAIMS if f"{key}.".startswith(f"{path}.")), key=len, default=None)
    assert claim, f"add a scenario for `{key}`"
    (index, value), (section, dot, rest) = CLAIMS[claim], key.partition(".")
    path = PLACES.get(section, section) + dot + rest
    other = nudged(value_at(index, path), path) if value is NUDGE else value
    assert answer(index, {path: other}) != pytest.approx(usual_answer(index), rel=1e-9, abs=0), f"{path}={other}"


def test_every_claim_is_of_a_key():
    assert [path for path in CLAIMS if not any(f"{key}.".startswith(f"{path}.") for key in KEYS)] == []

"""Every numeric field of every model of a spec refuses what no machine or workload has, at the field's line."""

from inspect import isabstract
from typing import get_args

import pytest

from dse.spec import errors
from dse.spec.fields import Bandwidth
from dse.spec.model import SpecModel, validate
from dse.spec.reader import Reader
from dse.spec.tree import Place
from dse.study.spec import Sections

UNITS = ("B", "B/s", "s", "Hz", "J", "J/B", "W", "USD", "mm2", "nm")
# A zero is right for an overhead, a price or a share, and never for these.
ABOVE_ZERO = {
    *("size", "bandwidth", "read_bandwidth", "write_bandwidth", "link_bandwidth", "clock", "process", "area", "dies"),
    *("devices", "x", "y", "dp", "tp", "pp", "cp", "ep", "micro_batch", "global_batch", "batch", "seq_len", "layers"),
    *("hidden", "heads", "m", "n", "k", "stride", "image_size", "prompt_tokens", "output_tokens", "concurrency"),
}


def models(base=SpecModel):
    for model in base.__subclasses__():
        if model.__module__.startswith("dse.") and ".interop." not in model.__module__ and not isabstract(model):
            yield model
        yield from models(model)


def is_numeric(annotation):
    return annotation in (int, float, Bandwidth) or any(map(is_numeric, get_args(annotation)))


NUMERIC = {
    model: keys
    for model in models()
    if (keys := [field.alias or name for name, field in model.model_fields.items() if is_numeric(field.annotation)])
}


def accepted(model, keys, value):
    """The keys that no error names at their own line."""
    tree = Reader(lambda line: Place("f", line)).read("".join(f"{key}: {value}\n" for key in keys))
    try:
        validate(model, tree)
    except errors.SpecError as error:
        return [key for line, key in enumerate(keys) if f"f:{line}: `{key}" not in str(error)]
    return keys


@pytest.mark.parametrize("number", ["-1", "0", ".inf", "inf", "1e999", ".nan", "NaN"])
def test_a_bad_number_is_refused_at_its_line(number, monkeypatch):
    assert Sections in NUMERIC
    assert sum(map(len, NUMERIC.values())) > 300
    monkeypatch.setattr(errors, "MAX_REPORTED", 1000)
    values = [number, *(f"{number} {unit}" for unit in UNITS if number in ("-1", "0"))]
    missed = {
        (model.__name__, key, value)
        for model, numeric in NUMERIC.items()
        if (keys := [key for key in numeric if number != "0" or key in ABOVE_ZERO])
        for value in values
        for key in accepted(model, keys, value)
    }
    assert not missed

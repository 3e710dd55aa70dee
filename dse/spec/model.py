"""The base of every spec model, and validation that reports file, line, field and the mend."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, PlainValidator, ValidationError, model_validator
from pydantic_core import ErrorDetails

from dse.spec.errors import MismatchError, SpecError, listed, suggest
from dse.spec.forms import Tagged
from dse.spec.tree import Tree, fold

_MAX_MENDED = 100  # unknown keys of one map for which a near spelling is sought


class FieldError(ValueError):
    """Raised by a model's own check to blame one of its fields."""

    def __init__(self, *path: str | int, problem: str) -> None:
        super().__init__(problem)
        self.path = path


class FieldMismatchError(FieldError):
    """The field might be right, were another one different."""


@dataclass(frozen=True)
class _UnknownKey:
    """Stands in for an unknown key's value, to carry the mend into pydantic's error."""

    mend: str


class SpecModel(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _mark_unknown_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = [field.alias or name for name, field in cls.model_fields.items()]
        given = {key: value for key, value in data.items() if value is not None}
        unknown = [key for key in given if key not in known]
        mends = {key: suggest(key, known) for key in unknown[:_MAX_MENDED]}
        return given | {key: _UnknownKey(mends.get(key, "remove it")) for key in unknown}


Model = TypeVar("Model", bound=BaseModel)
_Other = TypeVar("_Other")


def tagged(key: str, models: Mapping[str, type[SpecModel]], default: str | None = None) -> PlainValidator:
    """Validate a map with the model that its `key` names."""
    by_name = {fold(name): (name, model) for name, model in models.items()}

    def pick(data: object) -> SpecModel:
        if not isinstance(data, dict):
            raise ValueError(f"expected a map with `{key}:` and that {key}'s keys")
        if (tag := data.get(key, default)) is None:
            raise FieldError(key, problem=f"missing; {suggest('', models)}")
        if fold(tag) not in by_name:
            raise FieldError(key, problem=f"unknown {key} `{tag}`; {suggest(tag, models)}")
        name, model = by_name[fold(tag)]
        return model.model_validate({**data, key: name})

    return Tagged(pick, key=key, models=models)


def each_checked(one: Callable[[], Model], other: Callable[[], _Other]) -> tuple[Model, _Other]:
    """Two validations of one map's keys, with the faults of both."""
    try:
        first = one()
    except ValidationError as failure:
        try:
            other()
        except ValidationError as second:
            errors: list[Any] = failure.errors() + second.errors()
            raise ValidationError.from_exception_data(failure.title, errors) from None
        raise
    return first, other()


def check_unique(field: str, names: Sequence[str]) -> None:
    seen = set()
    for index, name in enumerate(names):
        if fold(name) in seen:
            raise FieldError(field, index, "name", problem=f"`{name}` is used twice; rename one")
        seen.add(fold(name))


def validate(model: type[Model], tree: Tree) -> Model:
    try:
        return model.model_validate(tree)
    except ValidationError as failure:
        errors = failure.errors()
    except UnicodeEncodeError as failure:  # pydantic cannot hold a message that quotes such text
        raise tree.place.error("", f"{failure.object[:80]!a} is not valid text; type it again") from None
    # A misspelt key also leaves the intended one missing, and a bad item shortens its list. Say each fault once.
    misspelt = {(error["loc"][:-1], error["input"].mend) for error in errors if _is_unknown_key(error)}
    inner = {error["loc"][:depth] for error in errors for depth in range(len(error["loc"]))}
    faults, causes = [], []
    for error in errors:
        path = error["loc"]
        if path in inner or (error["type"] == "missing" and (path[:-1], f"did you mean `{path[-1]}`?") in misspelt):
            continue
        causes.append(error.get("ctx", {}).get("error"))
        faults.append(tree.error((*path, *getattr(causes[-1], "path", ())), _problem(error)))
    is_mismatch = all(isinstance(cause, FieldMismatchError) for cause in causes)
    raise (MismatchError if is_mismatch else SpecError)(listed(list(map(str, faults))), faults[0]._first)


def remembered(model: type[BaseModel], value: Any) -> Any:
    """A tree's model, to stand in for it in a larger one. Designs share their long profiles, and so validate them once.

    Anything invalid is returned as it is, for its faults to be reported with the others.
    """
    if isinstance(value, Tree) and not isinstance(value.validated, model):
        with suppress(ValidationError, UnicodeEncodeError):
            value.validated = model.model_validate(value)
    return value.validated if isinstance(value, Tree) and isinstance(value.validated, model) else value


def _is_unknown_key(error: ErrorDetails) -> bool:
    return isinstance(error["input"], _UnknownKey)


def _problem(error: ErrorDetails) -> str:
    value, context = error["input"], error.get("ctx", {})
    if _is_unknown_key(error):
        return f"unknown key; {value.mend}"
    shown = "a map" if isinstance(value, dict) else "a list" if isinstance(value, list) else f"`{value}`"
    shown = shown.lower() if isinstance(value, bool) else shown
    match error["type"]:
        case "value_error":
            return str(context["error"])
        case "missing":
            return "missing; add it"
        case "literal_error":
            choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            return f"{shown} is not a choice here; {suggest(value, choices)}"
        case "model_type" | "dict_type":
            return f"expected `key: value` pairs, not {shown}"
        case "tuple_type":
            return f"expected a list, not {shown}"
        case "int_parsing" | "int_from_float" | "int_type":
            return f"expected a whole number, not {shown}"
        case "int_parsing_size":
            return f"{shown} is out of range; check its exponent"
        case "bool_parsing" | "bool_type":
            return f"expected `true` or `false`, not {shown}"
        case "float_parsing":
            return f"expected a number, not {shown}"
        case "too_short":
            return f"needs at least {context['min_length']} item(s)"
        case "too_long":
            return f"takes at most {context['max_length']} items"
    return f"{error['msg'].removeprefix('Input ')}, not {shown}"

"""The JSON Schema of a spec as users write it, from a walk over the models.

Any key may be inherited through `base:` or deleted with `null`, so none is required and each may be null. Pydantic's
own schema describes the values after all that, with units converted. Draft 7 is the one that editors know best.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, PlainValidator
from pydantic.fields import FieldInfo

from dse.spec.catalogue import shipped
from dse.spec.forms import Measured, Shorthand, Tagged, Unless, WrittenAs
from dse.spec.loader import PARTS, REPORT_KEYS, ships_part
from dse.study.sections.default_profiles import PROFILES
from dse.study.sections.workloads import Item, TaskName
from dse.study.spec import Sections
from dse.study.tasks import TASKS
from dse.workload.families import FAMILIES, Workload
from dse.workload.readers.onnx import OnnxSource

Schema = dict[str, Any]

NEEDED = "x-needed"  # on a key that the spec or its base must give
NULL: Schema = {"type": "null"}
# YAML 1.2, which editors read, takes `1_000` for text.
_DIGITS = r"^[0-9][0-9_]*(\.[0-9_]*)?$"
_QUANTITY = r"^\s*(\$\s*[-+]?[0-9.]|[-+]?[0-9._]+([eE][-+]?[0-9]+)?\s*([^0-9.eE_\s]|[eE][^-+0-9]))"
_SCALARS: dict[Any, Schema] = {
    Any: {},
    NoneType: NULL,
    Path: {"type": "string"},
    bool: {"type": "boolean"},
    float: {"type": ["number", "string"], "pattern": _DIGITS},
    int: {"type": ["integer", "string"], "pattern": _DIGITS},
    str: {"type": ["string", "number"]},
}
_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "le": "maximum"}


def spec_schema() -> Schema:
    walk = _Walk()
    keys = {"base": _base(None), **walk.keys(Sections, "")}
    keys |= {key: {"description": "what `dse show --json` adds; it is not read"} for key in REPORT_KEYS}
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "dse spec"}
    return head | _closed(keys) | {"definitions": walk.definitions}


class _Walk:
    """Each model is defined once, under the dotted path at which it is first met."""

    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}
        self._paths: dict[object, str] = {}

    def keys(self, model: type[BaseModel], path: str) -> dict[str, Schema]:
        model.model_rebuild()
        fields = {field.alias or name: field for name, field in model.model_fields.items()}
        order = sorted(fields, key=lambda key: key == "workloads")  # whose items repeat the other sections
        found = {key: self._key(model, key, fields[key], path) for key in order}
        return {key: found[key] for key in fields}

    def _key(self, model: type[BaseModel], key: str, field: FieldInfo, outer: str) -> Schema:
        path = f"{outer}.{key}".lstrip(".")
        if not field.description:
            raise TypeError(f"{model.__name__}.{key} needs a description")
        is_part = key in PARTS.get("" if model is Item else outer, ())
        typed = Sections.model_fields[key] if model is Item and is_part else field
        value = self._marked(typed.annotation, typed.metadata, path)
        schema = {"description": field.description, **_either(*[_reference(key)] * is_part, value, NULL)}
        if field.is_required():
            return schema if model is Item or path in PROFILES else schema | {NEEDED: True}
        if isinstance(field.default, bool | int | float | str) or (isinstance(field.default, tuple) and field.default):
            schema["default"] = list(field.default) if isinstance(field.default, tuple) else field.default
        return schema

    def _form(self, kind: Any, path: str) -> Schema:
        origin, inner = get_origin(kind), get_args(kind)
        if kind == TaskName:
            return {"enum": list(TASKS)}
        if origin is Annotated:
            return self._marked(inner[0], inner[1:], path)
        if origin in (Union, UnionType):
            return _either(*(self._form(each, path) for each in inner))
        if origin is Literal:
            return {"enum": list(inner)}
        if origin is dict:
            names = self._form(inner[0], path).get("enum")
            value = _either(self._form(inner[1], path), NULL)
            return _closed(dict.fromkeys(names, value)) if names else _map_of(value)
        if origin is tuple and inner[-1] is not ...:
            items = [self._form(each, path) for each in inner]
            return {"type": "array", "items": items, "minItems": len(items), "maxItems": len(items)}
        if origin is tuple:
            return self._list(inner[0], path)
        return _SCALARS[kind] if kind in _SCALARS else self._defined(kind, path)

    def _list(self, kind: Any, path: str) -> Schema:
        """A map from names to changes may stand for a list of named items."""
        item, model = self._form(kind, path), get_args(kind)[0] if get_origin(kind) is Annotated else kind
        listed = {"type": "array", "items": item}
        return _either(listed, _map_of(_either(item, NULL))) if "name" in getattr(model, "model_fields", ()) else listed

    def _marked(self, kind: Any, marks: Sequence[Any], path: str) -> Schema:
        """The last mark meets a value first."""
        if not marks:
            return self._form(kind, path)
        *rest, mark = marks
        match mark:
            case FieldInfo():
                return self._marked(kind, [*rest, *mark.metadata], path)
            case WrittenAs():
                return self._form(mark.form, path)
            case Measured():
                quantity = {"type": "string", "pattern": _QUANTITY, "examples": list(mark.examples)}
                return _either(quantity, *[{"const": 0}] * mark.takes_zero)
            case Unless():
                return _either(self._marked(kind, rest, path), {"enum": [mark.word]})
            case Shorthand():
                return _either(self._form(get_args(kind)[0], path), self._marked(kind, rest, path))
            case Tagged():
                return self._variants(mark.key, mark.models, path, is_workload=kind is Workload)
            case PlainValidator() if kind is Item:
                return _either(_reference("workload"), self._variants("family", FAMILIES, path, True, Item))
            case PlainValidator():
                raise TypeError(f"`{path}` has its own validator, and needs a `WrittenAs` after it")
        return _bounded(self._marked(kind, rest, path), mark)

    def _defined(self, model: type[BaseModel], path: str) -> Schema:
        if self._is_new(model, path):
            outer, _, key = path.rpartition(".")
            base = {"base": _base(key)} if key in PARTS.get(outer, ()) else {}
            self.definitions[path] = _closed(base | self.keys(model, path))
        return {"$ref": f"#/definitions/{self._paths[model]}"}

    def _variants(
        self,
        key: str,
        models: Mapping[str, type[BaseModel]],
        path: str,
        is_workload: bool,
        beside: type[BaseModel] | None = None,
    ) -> Schema:
        """Without its `key`, which a base may give, a map may have the keys of any one of the models."""
        identity = (*models, beside)
        if self._is_new(identity, path):
            variants = []
            for model in dict.fromkeys(models.values()):
                keys, tags = self.keys(model, path), [tag for tag, each in models.items() if each is model]
                keys[key] = {"description": keys[key]["description"], "enum": tags}
                if is_workload:
                    keys = {"base": _base("workload")} | keys
                if model is FAMILIES["custom"]:
                    keys |= {name: each for name, each in self.keys(OnnxSource, path).items() if name not in keys}
                variants.append(
                    {"title": ", ".join(tags), **_closed(keys | (self.keys(beside, path) if beside else {}))}
                )
            self.definitions[path] = {"anyOf": variants}
        return {"$ref": f"#/definitions/{self._paths[identity]}"}

    def _is_new(self, identity: object, path: str) -> bool:
        if identity in self._paths:
            return False
        self._paths[identity], self.definitions[path] = path, {}  # which keeps its place ahead of its parts
        return True


def _reference(part: str | None) -> Schema:
    """A shipped name, which editors offer, or a path."""
    return {"type": "string", "examples": [name for name in shipped() if part is None or ships_part(part, name)]}


def _base(part: str | None) -> Schema:
    return {"description": "what to start from; the other keys change it", **_reference(part)}


def _closed(keys: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": keys, "additionalProperties": False}


def _map_of(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


def _either(*schemas: Schema) -> Schema:
    flat = [each for schema in schemas for each in schema.get("anyOf", [schema])]
    distinct = [each for index, each in enumerate(flat) if each not in flat[:index]]
    return {} if {} in distinct else distinct[0] if len(distinct) == 1 else {"anyOf": distinct}


def _bounded(schema: Schema, mark: object) -> Schema:
    """A quantity's bounds are in base units, and a list's length holds after merging: only numbers take theirs."""
    if "anyOf" in schema:
        return _either(*(_bounded(each, mark) for each in schema["anyOf"]))
    if schema.get("pattern") != _DIGITS:
        return schema
    return schema | {word: getattr(mark, name) for name, word in _BOUNDS.items() if hasattr(mark, name)}

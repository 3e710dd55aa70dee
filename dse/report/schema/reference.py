"""docs/reference.md, from the JSON Schema. `make docs` renews it."""

import json
import sys
from collections.abc import Iterator
from math import inf

from dse.report.schema.walk import NEEDED, NULL, Schema, spec_schema
from dse.spec.loader import REPORT_KEYS

_OPENING = """# Spec reference

Every key of a [spec](specs.md), generated from the code by `make docs`. A key that is *needed* may come from a `base`.
Any key may be `null`, which deletes an inherited value, and a list of named items may be changed by a map from their
names. A quantity takes [any unit](specs.md#values) of its example's kind.
"""
_NO_LIMIT = 2**31  # bounds from here up only guard the arithmetic

_Row = tuple[str, ...]


def reference_page() -> str:
    schema = spec_schema()
    top = {key: value for key, value in schema["properties"].items() if key not in REPORT_KEYS}
    lines = [_OPENING, *_table([_row(key, value) for key, value in top.items()])]
    shown: dict[_Row, str] = {}
    for path, definition in schema["definitions"].items():
        lines.append(f"{'###' if '.' in path else '##'} `{path}`\n")
        if "anyOf" not in definition:
            lines += _table([_row(key, value) for key, value in definition["properties"].items()])
            continue
        rows = _rows_of_variants(definition["anyOf"])
        if earlier := next((shown[row] for row in rows if row in shown), None):
            lines.append(f"Its other keys are those of {_link(earlier, f'`{earlier}`')}.\n")
        lines += _table([row for row in rows if row not in shown], "For")
        shown = dict.fromkeys(rows, path) | shown
    return "\n".join(lines)


def _rows_of_variants(variants: list[Schema]) -> list[_Row]:
    """Each row ends with the variants that take its key. The key that tells them apart has one row."""
    tags = [tag for variant in variants for tag in variant["title"].split(", ")]
    takers: dict[_Row, list[str]] = {}
    for variant in variants:
        for key, value in variant["properties"].items():
            row = _row(key, value | {"enum": tags} if "enum" in value else value)
            takers.setdefault(row, []).extend(variant["title"].split(", "))
    rows = [(*row, _takers(names, tags)) for row, names in takers.items()]
    return sorted(rows, key=lambda row: row[-1] != "all")


def _takers(names: list[str], tags: list[str]) -> str:
    others = [tag for tag in tags if tag not in names]
    if len(others) < len(names):
        return f"all but {', '.join(map(_code, others))}" if others else "all"
    return ", ".join(map(_code, names))


def _table(rows: list[_Row], *more: str) -> Iterator[str]:
    header = ("Key", "Value", "Default", "Meaning", *more)
    yield from ("| " + " | ".join(row) + " |" for row in (header, ("---",) * len(header), *rows))
    yield ""


def _row(key: str, schema: Schema) -> _Row:
    default = "needed" if schema.get(NEEDED) else _code(schema["default"]) if "default" in schema else ""
    return _code(key), _value(schema), default, schema["description"]


def _value(schema: Schema) -> str:
    forms = [form for form in schema.get("anyOf", [schema]) if form not in (NULL, {"const": 0})]
    words = [_form(form) for form in forms]
    for item in [_form(form["items"]) for form in forms if isinstance(form.get("items"), dict)]:
        if item in words:
            words[words.index(f"a list: {item}")] = "a list of those"
        if "](#" in item and f"a map: {item}" in words:  # the opening says so of all named items
            words.remove(f"a map: {item}")
    return "; or ".join(dict.fromkeys(words))


def _form(schema: Schema) -> str:
    match schema:
        case {"anyOf": _}:
            return f"({words})" if "; or " in (words := _value(schema)) else words
        case {"$ref": target}:
            return _link(target.rpartition("/")[2], "keys")
        case {"enum": choices}:
            return ", ".join(map(_code, choices))
        case {"examples": examples, "pattern": _}:
            return f"a quantity, as in {' or '.join(map(_code, examples))}"
        case {"examples": _}:
            return "a name or a path"
        case {"items": list()}:
            return "a pair"
        case {"items": item}:
            return f"a list: {_form(item)}"
        case {"properties": keys}:
            return f"a map by {', '.join(map(_code, keys))}: {_form(next(iter(keys.values())))}"
        case {"additionalProperties": value}:
            return f"a map: {_form(value)}"
        case {"type": "boolean"}:
            return "`true`, `false`"
        case {"type": ["integer" | "number", _]}:
            return _number(schema)
    return "text" if "type" in schema else "any value"


def _number(schema: Schema) -> str:
    is_whole, most = schema["type"][0] == "integer", schema.get("maximum", inf)
    words = ["a whole number" if is_whole else "a number"]
    least, above = schema.get("minimum", -inf), schema.get("exclusiveMinimum", -inf)
    if least == most:
        return _code(most)
    if least > above:
        words.append(f"from {least:,}")
    elif above > -inf:
        words.append(f"from {above + 1}" if is_whole else f"above {above}")
    return " ".join(words + [f"up to {most:,}"] * (most < _NO_LIMIT))


def _code(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value).replace('"', "")
    return f"`{text}`" if text else ""


def _link(path: str, text: str) -> str:
    return f"[{text}](#{path.replace('.', '')})"


if __name__ == "__main__":
    sys.stdout.write(reference_page())

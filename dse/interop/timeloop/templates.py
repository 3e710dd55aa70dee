"""Jinja templates in a sandbox that bounds their work and their output, and remembers where each line came from."""

import re
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

from jinja2 import StrictUndefined, TemplateError, TemplateSyntaxError, Undefined, UndefinedError, nodes
from jinja2.filters import do_round
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from dse.spec.errors import SpecError
from dse.spec.tree import Place

MAX_TEXT = 1 << 22  # characters, of a template's output and of any value in it
MAX_TAGS = 5000  # in one file, since Jinja is slow to compile them
MAX_STEPS = 100_000  # loop iterations and calls
MAX_WORK = 1 << 25  # characters in all the values that are built on the way
_LEAST_WORK = 32  # of any one value, so that many small ones count too

# Rendering moves lines, so each line of a template ends in a note of its place, between two private characters.
_NOTE = re.compile("\ue000(\\d{1,9})\ue001")
_FILTERS = "abs count d default first float int last length list lower max min sort string unique upper"
_MADE = (nodes.Const, nodes.Concat, nodes.List, nodes.Dict, nodes.Filter)  # calls and operators measure themselves
_METHODS = "endswith get items keys lower split startswith strip upper values"


class Renderer:
    """Renders a file and those that it includes, under one budget."""

    def __init__(self, variables: Mapping[str, Any], used: set[str]) -> None:
        """Adds to `used` each name that a template reads."""
        self._variables, self._used, self._sandbox = variables, used, _Sandbox()
        self._places: list[Place] = []

    def render(self, text: str, place: Place, functions: Mapping[str, Callable[..., Any]]) -> str:
        """Text that still has its notes, which `separate` takes out."""
        if len(re.findall(r"{[{%]", text)) > MAX_TAGS:
            raise place.error("", f"a template of more than {MAX_TAGS:,} tags; use a loop")
        try:
            parsed = _Instrumenter(lambda line: self._note(place, line)).visit(self._sandbox.parse(text))
            self._used.update(name.name for name in parsed.find_all(nodes.Name) if name.ctx == "load")
            parsed.set_environment(self._sandbox)
            self._sandbox.offered.update(functions.values())
            return self._sandbox.concat(self._sandbox.from_string(parsed).generate({**self._variables, **functions}))
        except TemplateSyntaxError as error:
            raise replace(place, line=error.lineno).error("", f"not valid Jinja here: {error.message}") from None
        except SpecError:
            raise
        except Exception as error:  # a template can apply any operation to any value
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"]
            at = replace(place, line=frames[-1].lineno if frames else None)
            mend = "give it a value, as in `--var NAME=VALUE`" if isinstance(error, UndefinedError) else "mend it"
            raise at.error("", f"the template fails: {str(error)[:200]}; {mend}") from None

    def separate(self, rendered: str, place: Place) -> tuple[str, list[Place]]:
        """The plain text, and the place of each of its lines."""
        places = []
        for line in reversed(rendered.split("\n")):
            note = _NOTE.search(line)
            place = self._places[int(note[1])] if note and int(note[1]) < len(self._places) else place
            places.append(place)
        return "\n".join(line.rstrip(" \t") for line in _NOTE.sub("", rendered).split("\n")), places[::-1]

    def _note(self, place: Place, line: int) -> str:
        self._places.append(replace(place, line=line))
        return f"\ue000{len(self._places) - 1}\ue001"


class _Instrumenter(NodeTransformer):
    """Notes the lines of literal text, counts iterations, and measures every value that is read or made."""

    def __init__(self, note: Callable[[int], str]) -> None:
        self.note = note

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> Any:
        node = super().generic_visit(node)
        if isinstance(node, nodes.TemplateData):
            lines = count(node.lineno)
            node.data = re.sub("\n", lambda _: f"{self.note(next(lines))}\n", node.data)
        elif isinstance(node, nodes.For):
            node.iter = _filtered(node.iter, "counted")
        elif isinstance(node, _MADE) or getattr(node, "ctx", "") == "load":
            return node if isinstance(node, nodes.Getattr) else _filtered(node, "measured")
        elif isinstance(node, nodes.Macro):  # defining one in a loop is work too
            return [nodes.ExprStmt(_filtered(nodes.Const(0), "measured")), node]
        elif isinstance(node, nodes.Include | nodes.Import | nodes.FromImport | nodes.Extends | nodes.Block):
            raise TemplateSyntaxError("other files are read by `include` and `include_text` in {{ }}", node.lineno)
        return node


def _filtered(node: nodes.Node, name: str) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


def _is_wide(form: str, values: Any) -> bool:
    """Whether a `%` format has a width or precision of three digits, or one taken from its values."""
    opener = "[%)]" if isinstance(values, Mapping) else "%"  # as in `%(name)5d`
    return any(re.search(r"\d{3}|\*", spec) for spec in re.findall(rf"{opener}[-+ #.*\d]*", form))


def _round(value: float, digits: int = 0, method: str = "common") -> float:
    return do_round(value, max(-30, min(30, digits)), method)  # type: ignore[arg-type]


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(("+", "*", "**", "%"))

    def __init__(self) -> None:
        super().__init__(undefined=StrictUndefined, keep_trailing_newline=True, optimized=False)
        self.steps = self.work = 0
        self.globals = {name: self.globals[name] for name in ("range", "namespace")}
        self.offered: set[Any] = set(self.globals.values())
        self.filters = {name: self.filters[name] for name in _FILTERS.split()} | {
            "counted": self.counted,
            "measured": self.measured,
            "join": self.join,
            "round": _round,
            "trim": lambda text: str(text).strip(),
            "sum": lambda items: sum(items),
        }

    def step(self) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise TemplateError(f"more than {MAX_STEPS:,} iterations and calls")

    def spend(self, size: int) -> None:
        self.work += max(size, _LEAST_WORK)
        if size > MAX_TEXT or self.work > MAX_WORK:
            raise TemplateError(f"it builds more than {MAX_TEXT >> 20} MiB of text, or handles too many values")

    def counted(self, items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            self.step()
            yield item

    def measured(self, value: Any) -> Any:
        if not isinstance(value, Undefined | LoopContext):
            self.spend(len(value) * len(str(value.stop)) if isinstance(value, range) else len(str(value)))
        return value

    def concat(self, parts: Iterable[str]) -> str:
        kept, size = [], 0
        for part in parts:
            kept.append(part)
            if (size := size + len(part)) > MAX_TEXT:
                break
        self.spend(size)
        return "".join(kept)

    def join(self, items: Iterable[Any], between: str = "") -> str:
        return self.concat(f"{between}{item}" for item in items)[len(between) :]

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        self.step()
        owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
        is_method = isinstance(owner, str | dict) and name in _METHODS.split()
        if not (isinstance(function, Macro | Undefined) or is_method or function in self.offered):
            raise TemplateError(f"`{name or function}` may not be called")
        if name == "strip" and args:  # it may compare each of these characters with each of the text's
            self.spend(len(str(owner)) * len(str(args[0])))
        return self.measured(super().call(context, function, *args, **kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        sizes = [len(str(side)) for side in (left, right)]
        if operator == "%" and isinstance(left, str):
            if _is_wide(left, right):
                raise TemplateError("a format this wide is not allowed")
            self.spend(left.count("%") * sizes[1])
        if operator == "**":
            self.spend(sizes[0] * 1000 * int(abs(right)))
        elif operator == "*" and not all(isinstance(side, int | float) for side in (left, right)):
            self.spend(sizes[1] * abs(left) if isinstance(left, int) else sizes[0] * abs(right))
        return self.measured(super().call_binop(context, operator, left, right))

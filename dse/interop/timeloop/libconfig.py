"""The libconfig syntax of Timeloop's `.cfg` files, with the line of every setting."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from dse.interop.timeloop.section import underscored
from dse.spec.reader import MAX_VALUE_LETTERS
from dse.spec.tree import MAX_DEPTH, MAX_VALUES, Place, Tree

_TOKEN = re.compile(
    r"""(?P<skip> \s+ | \#[^\n]* | //[^\n]* | /\*.*?\*/ )
      | (?P<text> "(?:[^"\\\n]|\\.)*" )
      | (?P<hex> 0[xX][0-9a-fA-F]{1,16} )L{0,2}
      | (?P<number> [-+]?(?:\d{1,40}\.?\d{0,40}|\.\d{1,40})(?:[eE][-+]?\d{1,3})? )L{0,2}
      | (?P<name> [A-Za-z*][-\w*]* )
      | (?P<mark> [^\s] )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_CLOSERS = {"(": ")", "[": "]"}
_END = "the end of the file"


class _Token(NamedTuple):
    kind: str
    text: str
    place: Place


def parse_libconfig(text: str, place: Place) -> Tree:
    return _Parser(_tokens(text, place)).group(place, _END, 0)


def _tokens(text: str, place: Place) -> Iterator[_Token]:
    line = 1
    for match in _TOKEN.finditer(text):
        if (kind := match.lastgroup or "") != "skip":
            yield _Token(kind, match[kind], replace(place, line=line))
        line += match[0].count("\n")
    while True:
        yield _Token("end", _END, replace(place, line=line))


class _Parser:
    def __init__(self, tokens: Iterator[_Token]) -> None:
        self.tokens, self.ahead, self.values = tokens, next(tokens), 0

    def take(self) -> _Token:
        token, self.ahead = self.ahead, next(self.tokens)
        return token

    def accept(self, *marks: str) -> bool:
        return self.ahead.text in marks and bool(self.take())

    def unexpected(self, wanted: str) -> Exception:
        if self.ahead.text == "@":
            return self.ahead.place.error("", "`@include` is not read; name that file beside this one instead")
        found = _END if self.ahead.kind == "end" else f"`{self.ahead.text[:40]}`"
        return self.ahead.place.error("", f"not valid libconfig: expected {wanted}, not {found}")

    def group(self, place: Place, closer: str, depth: int) -> Tree:
        tree = Tree(place)
        while not self.accept(closer):
            if self.ahead.kind != "name":
                raise self.unexpected("a setting such as `entries = 16;`")
            key_place, key = self.ahead.place, underscored(self.take().text)
            if key in tree:
                raise key_place.error(key, f"given twice, first at {tree.places[key]}; keep one")
            if not self.accept("=", ":"):
                raise self.unexpected(f"`=` after `{key}`")
            tree.put(key, self.value(depth + 1), key_place)
            self.accept(";", ",")
        return tree

    def value(self, depth: int) -> Any:
        kind, text, place = self.ahead
        self.values += 1
        if depth > MAX_DEPTH:
            raise place.error("", f"nested more than {MAX_DEPTH} deep")
        if self.values > MAX_VALUES:
            raise place.error("", f"more than {MAX_VALUES:,} values; shorten the lists")
        if self.accept("{"):
            return self.group(place, "}", depth)
        if self.accept(*_CLOSERS):
            return list(self.items(_CLOSERS[text], depth))
        if kind == "text":
            parts = []
            while self.ahead.kind == "text":  # adjacent strings join
                parts.append(re.sub(r"\\(.)", r"\1", self.take().text[1:-1]))
            if sum(map(len, parts)) > MAX_VALUE_LETTERS:
                raise place.error("", f"a value of more than {MAX_VALUE_LETTERS:,} characters; check the quotes")
            return "".join(parts)
        if kind not in ("hex", "number") and text.lower() not in ("true", "false"):
            raise self.unexpected('a number, "text" or brackets')
        self.take()
        if kind == "name":
            return text.lower() == "true"
        return int(text, 16) if kind == "hex" else int(text) if text.lstrip("+-").isdigit() else float(text)

    def items(self, closer: str, depth: int) -> Iterator[Any]:
        while not self.accept(closer):
            yield self.value(depth + 1)
            if not self.accept(",") and self.ahead.text != closer:
                raise self.unexpected(f"`,` or `{closer}`")

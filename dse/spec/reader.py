"""YAML text to trees, with our own rules for scalars: `1e9` is a number, `010` is ten and `no` is text."""

import codecs
import gzip
import re
import zlib
from collections.abc import Callable
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import yaml

from dse.spec.errors import Faults, SpecError
from dse.spec.tree import MAX_DEPTH, MAX_VALUES, Place, Tree, tidy_key

MAX_FILE_BYTES = 1 << 20
MAX_VALUE_LETTERS = 10_000
MAX_LETTERS = 4 << 20  # in all the values, after aliases are expanded

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?\d(_?\d){0,40}")
_FLOAT = re.compile(r"[-+]?(\d(_?\d)*+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_WIDEST_STEP = 16  # the factor between neighbours in a list that is plainly no number with thousands
_OTHER_COMMENT = re.compile(r"""(?m)^(?:[^"'#\n]|"[^"\n]*")*?(?<![^\s,{\[])(//|/\*)""")
_MARKS = {"utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)}
# Text pasted from a page or a paper brings spaces that do not break, or that have no width.
_PASTED = {"\u00a0": " ", "\u202f": " ", "\u2009": " ", "\u200b": "", "\ufeff": ""}
# By words of PyYAML's own account.
_SYNTAX = {
    "'\\t'": "a tab; YAML takes spaces only",
    "character '`'": "not valid YAML: a backtick; remove the ``` lines that came with the text",
    "escape": "not valid YAML: a backslash in double quotes starts an escape; write `/` in a path",
}


def read_file(path: Path, label: str) -> Tree:
    """The map in a YAML or JSON file. Errors call the file `label`."""
    place = Place(label, folder=path.resolve().parent)
    text = read_text(path, place)
    value = Reader(lambda index: Place(label, index + 1, place.folder, text)).read(text)
    if not isinstance(value, Tree):
        found = "the file is empty" if value is None else "the file holds no keys"
        raise place.error("", f"{found}; a spec is `key: value` lines, such as `chip: h100_sxm`")
    return value


def read_text(path: Path, place: Place, max_bytes: int = MAX_FILE_BYTES) -> str:
    """A file's text, however it was encoded."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            data = file.read(max_bytes + 1)
    except IsADirectoryError:
        raise place.error("", "this is a folder; name the files in it") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise place.error("", "not a gzip file, or a cut-off one; pack or copy it again") from None
    except ValueError:
        raise place.error("", "no file can have this name") from None
    except OSError as error:
        raise place.error("", f"cannot read it: {error.strerror}") from None
    if len(data) > max_bytes:
        raise place.error("", f"larger than {max_bytes >> 20} MiB; is this the file that you meant?")
    return _decode(data)


def read_value(text: str, place: Place) -> Any:
    """A value typed on the command line."""
    return Reader(lambda _: place).read(text)


def _decode(data: bytes) -> str:
    encoding = next((name for name, marks in _MARKS.items() if data.startswith(marks)), "utf-8")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    for pasted, plain in _PASTED.items():
        text = text.replace(pasted, plain)
    return re.sub(r"(?m)(?<![ \t])[ \t]++(?=\r?$)", "", text)


def _without_tabs(text: str) -> str:
    """JSON allows tabs anywhere, and YAML anywhere but in indentation. PyYAML allows neither."""
    if re.match(r"(\s|#.*)*+\{", text):
        return text.replace("\t", " ")
    return re.sub(r"\S[^\r\n]*", lambda rest: rest[0].replace("\t", " "), text) if "\t" in text else text


class Loader(yaml.BaseLoader):
    """Stops at the limits, as PyYAML takes ten seconds for a dense mebibyte."""

    values = depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.values += index is not None  # which it is for a key
        if self.values > MAX_VALUES or self.depth > MAX_DEPTH:
            raise _TooLargeError(self.line, self.depth)
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


class _TooLargeError(Exception):
    """With the line and the depth."""


def _too_large(place: Place, depth: int) -> SpecError:
    if depth > MAX_DEPTH:
        return place.error("", f"nested more than {MAX_DEPTH} deep; check the brackets and the aliases")
    return place.error("", f"more than {MAX_VALUES:,} values; shorten the lists, and check the aliases")


class Reader:
    """Reads one text. A dialect may change the `loader`, the `merge_keys`, and `tagged`, `key` and `merge`."""

    loader: type[Loader] = Loader
    merge_keys: tuple[str, ...] = ("<<",)

    def __init__(self, place_of_line: Callable[[int], Place]) -> None:
        """Lines count from 0."""
        self.at, self.values, self.repeats = place_of_line, 0, Faults()
        self.letters = 0

    def read(self, text: str) -> Any:
        try:
            nodes = list(islice(filter(_is_written, yaml.compose_all(_without_tabs(text), self.loader)), 2))
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            line, problem = mark.line if mark else 0, _syntax_problem(error)
            if (comment := _OTHER_COMMENT.search(text)) and (earlier := text.count("\n", 0, comment.end())) <= line:
                line, problem = earlier, f"not valid YAML: `{comment[1]}` starts no comment; remove it"
            raise self.at(line).error("", problem) from None
        except yaml.YAMLError:
            raise replace(self.at(0), line=None).error("", "this is not text; save the spec as UTF-8 YAML") from None
        except _TooLargeError as error:
            raise _too_large(self.at(error.args[0]), error.args[1]) from None
        if nodes[1:]:
            raise self.at(nodes[1].start_mark.line).error("", "a second `---` document; keep one spec in a file")
        value = self.convert(nodes[0], 0) if nodes else None
        self.repeats.raise_any()
        return value

    def convert(self, node: yaml.Node, depth: int) -> Any:
        place = self.at(node.start_mark.line)
        self.count(place, depth)
        is_plain = node.tag.rpartition(":")[2] in ("str", "seq", "map")
        return self.plain(node, place, depth) if is_plain else self.tagged(node, place, depth)

    def count(self, place: Place, depth: int) -> None:
        self.values += 1
        if depth > MAX_DEPTH or self.values > MAX_VALUES:
            raise _too_large(place, depth)

    def measure(self, text: str, place: Place) -> None:
        self.letters += len(text)
        if len(text) > MAX_VALUE_LETTERS:
            raise place.error("", f"a key or value of more than {MAX_VALUE_LETTERS:,} characters; check the quotes")
        if self.letters > MAX_LETTERS:
            raise place.error("", f"more than {MAX_LETTERS >> 20} MiB of text; check the aliases")

    def plain(self, node: yaml.Node, place: Place, depth: int) -> Any:
        if isinstance(node, yaml.ScalarNode):
            self.measure(node.value, place)
            return checked_text(node.value, place) if node.style else read_scalar(node.value)
        if isinstance(node, yaml.SequenceNode):
            _refuse_thousands(node.value, place)
            return [self.convert(item, depth + 1) for item in node.value]
        self._refuse_lone_keys(node)
        tree, bases = Tree(place), []
        for key_node, value_node in node.value:
            key_place, value = self.at(key_node.start_mark.line), self.convert(value_node, depth + 1)
            if not isinstance(key_node, yaml.ScalarNode):
                raise key_place.error("", "a key must be a word")
            self.measure(key_node.value, key_place)
            key = self.key(key_node.value)
            if key in self.merge_keys:
                bases += [(key, base) for base in (value if isinstance(value, list) else [value])]
            elif key in tree:
                self.repeats.append(key_place.error(key, f"given twice, first at {tree.places[key]}; keep one"))
            else:
                tree[key], tree.places[key] = value, self._with_items(key_place, key_node, value_node)
        for key, base in bases:
            if not isinstance(base, Tree):
                raise place.error(key, "only maps can be merged")
            self.merge(tree, base, key)
        return tree

    def _refuse_lone_keys(self, node: yaml.Node) -> None:
        """In `{size:8}` and `{bandwidth: 2,400 GB/s}`, YAML reads `size:8` and `400 GB/s` as keys with no value."""
        for index, (lone, nothing) in enumerate(node.value):
            is_alias = nothing.start_mark.index < lone.end_mark.index
            if nothing.value or is_alias or not isinstance(lone, yaml.ScalarNode) or ":" in _between(lone, nothing):
                continue
            (key, colon, value), before = lone.value.partition(":"), node.value[index - 1]
            if colon:
                problem = f"a space must follow the colon; write `{key}: {value}`"
            elif index and all(isinstance(each, yaml.ScalarNode) and each.value for each in before):
                key, problem = before[0].value, _split_by_comma(before[1].value, _between(before[1], lone), key)
            else:
                problem = "has no value; write `key: value`, or `[` and `]` round a list"
            raise self.at(lone.start_mark.line).error(key[:80], problem)

    def _with_items(self, place: Place, key: yaml.Node, value: yaml.Node) -> Place:
        if not isinstance(value, yaml.SequenceNode) or value.end_mark.line == key.start_mark.line:
            return place
        return replace(place, items=tuple(self.at(item.start_mark.line) for item in value.value))

    def tagged(self, node: yaml.Node, place: Place, depth: int) -> Any:
        raise place.error("", f"specs have no tags; remove `{node.tag}`")

    def key(self, written: str) -> str:
        return tidy_key(written)

    def merge(self, tree: Tree, base: Tree, merge_key: str) -> None:
        """Of two values, the tree's own stays."""
        for key in [key for key in base if key not in tree]:
            tree[key], tree.places[key] = base[key], base.places[key]


def _is_written(document: yaml.Node) -> bool:
    """A closing `---` begins a document with nothing in it."""
    return not isinstance(document, yaml.ScalarNode) or bool(document.value or document.style)


def _between(one: yaml.Node, other: yaml.Node) -> str:
    return str(one.end_mark.buffer[one.end_mark.index : other.start_mark.index])  # type: ignore[index]


def _split_by_comma(value: str, gap: str, rest: str) -> str:
    as_list = f"for a list write `[{value}, {rest}]`"
    if re.match(r"\$?\d+,(\d| \d{3}\b)", written := f"{value}{gap}{rest}"):
        mend = "use `.` for decimals, and put nothing between thousands"
        return f"a comma splits `{written}`; {mend}" + f"; {as_list}" * (value + rest).isdecimal()
    return f"a comma ends its value before `{rest}`; {as_list}, or give `{rest}` a colon and a value"


def _refuse_thousands(items: list[yaml.Node], place: Place) -> None:
    """YAML reads `[512, 1,024]` as three numbers."""
    pairs = [(one, other, other.start_mark.index - one.end_mark.index) for one, other in pairwise(items)]
    is_in_doubt = any(gap > 1 for _, _, gap in pairs) and any(gap == 1 for _, _, gap in pairs) and not _is_series(items)
    for one, other, gap in pairs:
        are_scalars = isinstance(one, yaml.ScalarNode) and isinstance(other, yaml.ScalarNode)
        written = f"{one.value},{other.value}" if gap == 1 and are_scalars else ""
        if re.match(r"\d{1,3},\d{3}\b" if is_in_doubt else r"\d{1,3},0\d\d\b", written):
            raise place.error(
                "", f"`{written}` reads as two values; put nothing between thousands, and a space between values"
            )


def _is_series(items: list[yaml.Node]) -> bool:
    """But for words and 0, whether they rise or fall by modest steps: `[32, 64,128]`, and not `[8, 16,384]`."""
    values = (read_scalar(item.value) for item in items if isinstance(item, yaml.ScalarNode))
    numbers = [value for value in values if value and not (isinstance(value, str) and value.isalpha())]
    if not all(isinstance(number, int) for number in numbers):
        return False
    return any(all(a <= b <= _WIDEST_STEP * a for a, b in pairwise(each)) for each in (numbers, numbers[::-1]))


def read_scalar(text: str) -> Any:
    if _INTEGER.fullmatch(text):
        return int(text)
    if not _FLOAT.fullmatch(text):
        return _WORDS.get(text.lower(), text)
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def checked_text(text: str, place: Place) -> str:
    """Quoted text may hold escapes. JSON writes an emoji as two."""
    if re.search(r"[\x00-\x08\x0b-\x1f]", text):
        raise place.error("", f"{text!a} holds a control character; remove it")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _syntax_problem(error: yaml.MarkedYAMLError) -> str:
    problem = error.problem or "not valid YAML"
    if known := next((said for words, said in _SYNTAX.items() if words in problem), None):
        return known
    opened = f" (begun on line {error.context_mark.line + 1})" if error.context_mark else ""
    return f"not valid YAML: {problem}{opened}; check the indentation, the brackets and the space after each `:`"

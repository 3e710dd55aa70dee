"""A user's requests, from a CSV file."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dse.arrays import Floats, Ints
from dse.hardware.engine import MAX_TOKENS
from dse.inference.serving.arrivals import MAX_REQUESTS, Arrivals
from dse.spec.cells import BLANKS, Numbers, shortened, squeezed
from dse.spec.errors import SpecError
from dse.spec.model import FieldError
from dse.spec.sheet import Line, Sheet, open_sheet

MAX_BYTES = 128 << 20
MAX_SECONDS = 1e10  # the year 2286; since 1970, milliseconds are beyond it
_SPREADSHEET_DAYS = (43_831, 51_136)  # 2020 to 2040, as a spreadsheet counts dates

# Our name, then those of Vidur, of Azure's LLM inference traces, of BurstGPT, and of the APIs' usage records.
_NAMES = (
    ("arrival_s", "arrived_at", "TIMESTAMP"),
    ("prompt_tokens", "num_prefill_tokens", "ContextTokens", "Request tokens", "input_tokens"),
    ("output_tokens", "num_decode_tokens", "GeneratedTokens", "Response tokens", "completion_tokens"),
)
_DATE = re.compile(r"\d[-/:]\d")
_PLAIN = re.compile(r"\d{1,20}(\.\d*)?([eE][-+]?\d\d?)?", re.ASCII)


@dataclass(frozen=True, eq=False)
class Trace:
    arrivals: Arrivals  # the first at 0
    lines: Ints  # of each request, in the file
    warnings: tuple[str, ...]


class _Column(NamedTuple):
    position: int
    name: str  # as the file has it
    texts: list[str]


def read_trace(path: Path) -> Trace:
    """Rows are sorted by time, and keep the file's order in a tie. Those with no output failed, and are left out."""
    sheet, body = open_sheet(path, lambda cells: sum(map(bool, _candidates(cells))) > 1, MAX_BYTES)
    columns = times, prompts, outputs = _columns(sheet)
    lines = _fill(columns, sheet, body)

    def values(column: _Column, read: Callable[[str], float]) -> Floats:
        found = np.empty(len(lines))
        try:
            for row, text in enumerate(column.texts):
                found[row] = read(text)
        except FieldError as error:
            is_blank = text.strip().lower() in BLANKS
            problem = "missing; fill it in, or remove the row" if is_blank else str(error)
            raise _error(sheet, lines[row], column.name, problem) from None
        return found

    # Nearly every time differs from the others, so those that leave no doubt skip the search for a decimal mark.
    are_dates = bool(_DATE.search(times.texts[0]))
    are_plain = sheet.delimiter == "," and all(map(_PLAIN.fullmatch, times.texts))
    doubtful = columns[1:] if are_dates or are_plain else columns
    texts = {column.position: column.texts for column in doubtful}
    numbers = Numbers(texts, (prompts.position, outputs.position), sheet.delimiter)

    def seconds(text: str) -> float:
        number = float(text) if are_plain else numbers.read(times.name, times.position, text, unit="s")
        if not 0 <= number <= MAX_SECONDS:
            raise FieldError(problem=f"expected seconds from 0 to 1e10, not `{shortened(text)}`; check the unit")
        return number

    def tokens(column: _Column) -> Ints:
        @cache
        def read(text: str) -> float:
            number = numbers.read(column.name, column.position, text)
            if not (isinstance(number, int) and 0 <= number <= MAX_TOKENS):
                raise FieldError(problem=f"expected a whole number from 1 to {MAX_TOKENS:,}, not `{shortened(text)}`")
            return number

        return values(column, read).astype(np.int64)

    arrival_s = values(times, _seconds_since(times.texts[0]) if are_dates else seconds)
    are_days = _SPREADSHEET_DAYS[0] < arrival_s.min() and arrival_s.max() < _SPREADSHEET_DAYS[1]
    if are_days and _key(times.name) == "timestamp" and (arrival_s % 1).any():
        problem = "these may be a spreadsheet's days; save them as dates, or name the column `arrival_s` for seconds"
        raise _error(sheet, lines[0], times.name, problem)
    return _ordered(sheet, Arrivals(arrival_s, tokens(prompts), tokens(outputs)), np.array(lines), columns)


def _error(sheet: Sheet, line: int, column: str, problem: str) -> SpecError:
    return replace(sheet.place, line=line).error(column, problem)


def _key(name: str) -> str:
    return re.sub(r"[][()]", "", squeezed(name))


def _candidates(header: Sequence[str]) -> list[list[int]]:
    """For each of the three columns, where the first of its names that the header has stands."""
    keys = list(map(_key, header))
    chosen = [next((key for key in map(_key, names) if key in keys), None) for names in _NAMES]
    return [[position for position, key in enumerate(keys) if key == wanted] for wanted in chosen]


def _columns(sheet: Sheet) -> list[_Column]:
    header, columns = sheet.header, []
    for (name, *_), positions in zip(_NAMES, _candidates(header.cells), strict=True):
        if not positions:
            needed = "a trace has the columns `arrival_s` (in seconds), `prompt_tokens` and `output_tokens`"
            found = shortened(", ".join(filter(None, header.cells)))
            raise _error(sheet, header.number, name, f"no such column among `{found}`; {needed}")
        written = shortened(header.cells[positions[0]].strip())
        if len(positions) > 1:
            raise _error(sheet, header.number, written, "two columns have this name; remove or rename one")
        columns.append(_Column(positions[0], written, []))
    return columns


def _fill(columns: Sequence[_Column], sheet: Sheet, body: Iterator[Line]) -> list[int]:
    """Keeps only the three columns' texts, and returns each row's line."""
    lines: list[int] = []
    for line in body:
        if line.cells[0].startswith("#") and not any(line.cells[columns[-1].position :]):
            continue
        if len(lines) == MAX_REQUESTS:
            raise sheet.place.error("", f"more than {MAX_REQUESTS:,} rows; keep a part of the trace")
        if problem := sheet.overflow(line):
            raise _error(sheet, line.number, "", problem)
        lines.append(line.number)
        for position, _, texts in columns:
            texts.append(line.cells[position] if position < len(line.cells) else "")
    if not lines:
        raise sheet.place.error("", "there are no rows under the column names; add one for each request")
    return lines


def _seconds_since(first: str) -> Callable[[str], float]:
    @cache
    def start() -> datetime:
        return _moment(first)

    def seconds(text: str) -> float:
        moment = _moment(text)
        if (moment.tzinfo is None) != (start().tzinfo is None):
            raise FieldError(problem=f"only one of `{shortened(text)}` and `{first}` has a time zone; give all one")
        return (moment - start()).total_seconds()

    return seconds


def _moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text.strip().replace("/", "-").replace(" UTC", "Z"))
    except ValueError:
        mend = "write all times as seconds, or all like 2024-05-10 18:17:03.25"
        raise FieldError(problem=f"`{shortened(text)}` is not a date and time with the year first; {mend}") from None


def _ordered(sheet: Sheet, rows: Arrivals, lines: Ints, columns: Sequence[_Column]) -> Trace:
    _, prompts, outputs = columns
    failed, kept = lines[rows.output_tokens == 0], np.flatnonzero(rows.output_tokens)
    if not len(kept):
        raise _error(sheet, failed[0], outputs.name, "0 in every row; a request has at least 1 output token")
    if len(empty := kept[rows.prompt_tokens[kept] == 0]):
        raise _error(sheet, lines[empty[0]], prompts.name, "a prompt has at least 1 token, not 0; or remove the row")
    order = kept[np.argsort(rows.arrival_s[kept], kind="stable")]
    arrivals, warnings = rows.at(order), []
    if len(failed):
        problem = f"0 marks a failed request; left out {len(failed):,} of {len(lines):,} rows, the first here"
        warnings.append(str(_error(sheet, failed[0], outputs.name, problem)))
    return Trace(arrivals._replace(arrival_s=arrivals.arrival_s - arrivals.arrival_s[0]), lines[order], tuple(warnings))

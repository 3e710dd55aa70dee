"""Quantities with units, such as `80 GiB`, `400 Gb/s`, `16 B/cycle`, `989 TFLOP/s` and `512 pJ/64 bit`."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

_LARGE = {"": 1, "k": 10**3, "M": 10**6, "G": 10**9, "T": 10**12, "P": 10**15}
_SMALL = {p: Fraction(1, 1000**n) for n, p in enumerate(("", "m", "u", "n", "p", "f"))}
_BINARY = {p: 1024**n for n, p in enumerate(("Ki", "Mi", "Gi", "Ti"), 1)}
_EIGHTH = Fraction(1, 8)


def _units(base: str, symbols: str, prefixes: dict[str, int | Fraction], size: int | Fraction = 1) -> "_Table":
    return {p + s: (base, Fraction(size) * factor) for s in symbols.split() for p, factor in prefixes.items()}


_Table = dict[str, tuple[str, Fraction]]
_UNITS: _Table = {
    **_units("B", "B byte bytes", {**_LARGE, **_BINARY, "K": 1000}),
    **_units("B", "b bit bits", {**_LARGE, **_BINARY, "K": 1000}, _EIGHTH),
    **_units("B/s", "Bps", {**_LARGE}),
    **_units("B/s", "bps", {**_LARGE}, _EIGHTH),
    **_units("s", "s sec", {**_SMALL}),
    **_units("s", "second seconds", {"": 1}),
    **_units("s", "min minute minutes", {"": 60}),
    **_units("s", "h hr hour hours", {"": 3600}),
    **_units("s", "d day days", {"": 86_400}),
    **_units("s", "week weeks", {"": 604_800}),
    **_units("s", "year years", {"": 31_557_600}),
    **_units("cycle", "cycle cycles", {"": 1}),
    **_units("Hz", "Hz", {**_LARGE}),
    **_units("OP", "OP FLOP", {**_LARGE}),
    **_units("OP", "MAC", {**_LARGE}, 2),
    **_units("OP/s", "OPS FLOPS", {**_LARGE, "giga": 10**9, "tera": 10**12, "peta": 10**15}),
    **_units("J", "J", {**_LARGE, **_SMALL}),
    **_units("J", "Wh", {**_LARGE}, 3600),
    **_units("W", "W", {**_LARGE, **_SMALL}),
    **_units("USD", "USD", {**_LARGE}),
    **_units("nm", "nm", {"": 1}),
    **_units("mm", "mm", {"": 1}),
    **_units("mm2", "m2", {"u": Fraction(1, 10**6), "m": 1, "c": 100, "": 10**6}),
}
_NUMBER = r"[-+]?(?:\d(?:_?\d){0,40}(?:\.\d{0,40})?|\.\d{1,40})(?:[eE][-+]?\d{1,2})?"
_QUANTITY = re.compile(rf"({_NUMBER})\s*([A-Za-z/].*)")
_DIVISOR = re.compile(r"([1-9]\d{0,8})?\s*(.*)")
_SPELLINGS = str.maketrans({"µ": "u", "μ": "u", "²": "2", "^": "", "\u2212": "-"})


class Quantity(NamedTuple):
    """`number` of `unit` as written, where one `unit` is `scale` of `base`."""

    number: Fraction
    unit: str
    scale: Fraction
    base: str
    value: float  # in `base`


@lru_cache(maxsize=4096)
def parse_quantity(text: str) -> Quantity:
    """Read a number and its unit. Raises ValueError with the mend."""
    tidy = text.strip().translate(_SPELLINGS)
    if dollars := re.fullmatch(rf"\$\s*({_NUMBER})\s*([kM]?)(/.*)?", tidy):
        tidy = f"{dollars[1]} {dollars[2]}USD{dollars[3] or ''}"
    if re.match(r"\$?\d+,\d", tidy):
        raise ValueError(f"the comma in `{text}` is ambiguous; use `.` for decimals and nothing between thousands")
    if not (match := _QUANTITY.fullmatch(tidy)) or tidy.count("/") > 3:
        raise ValueError(f"`{text}` is not a number and a unit")
    top, *divisors = (part.strip() for part in match[2].split("/"))
    if not divisors and re.fullmatch("[mgtp][bB]", top):  # only rates are quoted in bits
        top = top.upper()
    base, scale = _unit(top) if top else ("", Fraction(1))
    for divisor in divisors:
        count, symbol = _DIVISOR.findall(divisor)[0]
        divisor_base, size = _unit(symbol)
        base, scale = f"{base}/{divisor_base}", scale / size / int(count or 1)
    number = Fraction(match[1].replace("_", ""))
    return Quantity(number, match[2], scale, base, float(number * scale))


def _unit(symbol: str) -> tuple[str, Fraction]:
    if symbol in _UNITS:
        return _UNITS[symbol]
    alike = {_UNITS[known]: known for known in _UNITS if known.lower() == symbol.lower()}
    if symbol.lower().endswith("ib"):  # nobody counts bits in powers of two
        alike = {unit: known for unit, known in alike.items() if known.endswith("B")}
    if len(alike) == 1:
        return next(iter(alike))
    if alike:
        raise ValueError(f"letter case matters in `{symbol}`; write " + " or ".join(f"`{k}`" for k in alike.values()))
    raise ValueError(f"unknown unit `{symbol}`")


def in_base_units(value: object) -> object:
    """A quantity as a number in its base unit; anything else as it is."""
    try:
        return parse_quantity(value).value if isinstance(value, str) else value
    except ValueError:
        return value


_PREFIXED = {**_SMALL, **_LARGE}
_SCALES: dict[str, list[tuple[str, float]]] = {
    "s": [("ns", 1e-9), ("us", 1e-6), ("ms", 1e-3), ("s", 1), ("h", 3600), ("days", 86_400)],
    "B": [("B", 1), *((prefix + "B", size) for prefix, size in _BINARY.items())],
    "USD": [("USD", 1), ("kUSD", 1e3), ("MUSD", 1e6)],
    "mm2": [("mm2", 1)],
}


def scales_of(base: str) -> list[tuple[str, float]]:
    """The units in which a quantity is shown, smallest first, with their sizes."""
    return _SCALES.get(base) or sorted(((p + base, float(f)) for p, f in _PREFIXED.items()), key=lambda s: s[1])


def format_quantity(value: float, base: str, like: float = 0) -> str:
    """Three or four digits in the unit that fits the value, or else `like`. The text reads back as a quantity."""
    scales = scales_of(base)
    if value == 0:
        return f"0 {base}".strip()
    unit, size = next((scale for scale in reversed(scales) if abs(like or value) >= scale[1] * 0.9995), scales[0])
    number = value / size
    return f"{number:.{0 if abs(number) >= 99.95 else 1 if abs(number) >= 9.995 else 2}f} {unit}".strip()

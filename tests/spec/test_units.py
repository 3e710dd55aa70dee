from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dse
from dse.spec.units import format_quantity, parse_quantity
from dse.study.spec import load_spec


@pytest.mark.parametrize(
    ("text", "value", "base"),
    [
        ("80 GiB", 80 * 2**30, "B"),
        ("80GB", 80e9, "B"),
        ("48 gb", 48e9, "B"),
        ("80 gib", 80 * 2**30, "B"),
        ("1_000 kB", 1e6, "B"),
        ("400 Gb/s", 50e9, "B/s"),
        ("400Gbps", 50e9, "B/s"),
        ("1e3 GB / s", 1e12, "B/s"),
        ("5 µs", 5e-6, "s"),
        ("2 days", 172_800, "s"),
        ("1.5 ghz", 1.5e9, "Hz"),
        ("5 MW", 5e6, "W"),
        ("5 mW", 5e-3, "W"),
        ("512 pJ/64 bit", 64e-12, "J/B"),
        ("814 mm²", 814, "mm2"),
        ("$28k", 28_000, "USD"),
        ("0.36 USD/kWh", 1e-7, "USD/J"),
        ("0.09 /cm2", 0.0009, "/mm2"),
    ],
)
def test_quantities_are_read_in_base_units(text, value, base):
    quantity = parse_quantity(text)
    assert (quantity.value, quantity.base) == (value, base)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("80 gb/s", "letter case"), ("5 mw", "letter case"), ("1,5 GB", "comma"), ("3 parsecs", "unknown")],
)
def test_ambiguous_quantities_are_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_quantity(text)


def test_a_bandwidth_per_cycle_follows_the_clock():
    def rate(bandwidth):
        spec = load_spec("eyeriss", set={"chip.clock": "1 GHz", "chip.levels.dram.bandwidth": bandwidth})
        return spec.silicon.machine("int16").levels[0].bytes_per_s

    assert rate("16 GB/s") == rate("16 B/cycle") == 8 * rate("16 Gb/s") == 16e9
    with pytest.raises(dse.SpecError, match="needs a unit"):
        rate(16)


@given(st.floats(1e-9, 1e15), st.sampled_from(["s", "B", "J", "W", "B/s"]))
def test_what_is_printed_reads_back(value, base):
    value = max(value, 1) if base in ("B", "B/s") else value
    assert parse_quantity(format_quantity(value, base)).value == pytest.approx(value, rel=0.006)


@given(st.text("0123456789.eE+-_ /$GiBbsmk,", max_size=12))
def test_any_text_is_a_finite_quantity_or_is_refused(text):
    with suppress(ValueError):
        assert abs(parse_quantity(text).value) < float("inf")

import json

import numpy as np
import pytest

import dse


@pytest.mark.parametrize("size", ["1KiB..1MiB", "1K..1M", "1024 .. 1 MiB", "1k..1.9m"])
def test_a_range_doubles_and_each_row_equals_its_size_alone(size):
    rows = dse.collective("h100_cluster", "all_gather", size, ranks=16).rows()
    assert [row["size_bytes"] for row in rows] == [2**power for power in range(10, 21)]
    for row in rows[::5]:
        alone = dse.collective("h100_cluster", "all_gather", row["size_bytes"], ranks=16)
        assert row == {key: (alone.metrics | alone.to_dict())[key] for key in row}


def test_lists_and_arrays_of_sizes():
    listed, array = (
        dse.collective("h100_cluster", "broadcast", sizes) for sizes in (["1 kB", 5e6], np.array([1000, 5e6]))
    )
    assert listed.rows() == array.rows()
    assert list(array.columns["time_s"]) == [row["time_s"] for row in array.rows()]


@pytest.mark.parametrize(
    ("size", "factor", "said"),
    [
        ("1MiB..1KiB", 2, "runs upwards"),
        ("1KiB..", 2, "256 MiB"),
        ("1..1GiB", 1, "more than 1"),
        ("1..1GiB", 1.000001, "limit of 10,000"),
        ([], 2, "empty"),
        (np.array([1, np.nan]), 2, "above zero"),
    ],
)
def test_bad_sizes(size, factor, said):
    with pytest.raises(dse.SpecError, match=said):
        dse.collective("h100_cluster", "all_reduce", size, factor=factor)


def test_the_table_has_nccl_tests_columns(cli):
    arguments = ("collective", "h100_cluster", "all_reduce", "1MiB..4MiB", "--ranks", 8)
    status, out, _ = cli(*arguments)
    last = json.loads(cli(*arguments, "--json")[1])["sizes"][-1]
    size, time_us, algbw, busbw = next(line for line in out.splitlines() if "4194304" in line).split()[:4]
    assert (status, float(time_us)) == (0, pytest.approx(1e6 * last["time_s"], abs=0.01))
    assert float(busbw) == pytest.approx(float(algbw) * 2 * 7 / 8, abs=0.02)
    assert float(algbw) == pytest.approx(int(size) / float(time_us) / 1e3, rel=1e-3)

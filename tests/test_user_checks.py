"""What users of other tools trip over, where no test beside the code has it."""

import json

import pytest

import dse
from dse.study.validated import LARGEST

GEMM = {"precision": "int8", "layers": [{"op": "gemm", "m": 8, "n": 8, "k": 8}]}
TWO_LEVELS = {
    "chip": {
        "process": "28 nm",
        "clock": "1 GHz",
        "levels": [{"name": "dram", "kind": "dram", "bandwidth": "16 GB/s"}, {"name": "buffer", "size": "1 KiB"}],
        "compute": {"int8": 1},
    },
    "workload": GEMM,
}
CLUSTER = {"base": "h100_cluster", "devices": 8, "workload": "gpt3_125m", "plan": {"tp": 1, "pp": 1, "cp": 1}}


@pytest.fixture
def small(write):
    return write(json.dumps(TWO_LEVELS))


@pytest.mark.parametrize(
    ("rate", "dram_ns", "bottleneck"),
    [
        ("16 GB/s", 12, "compute"),
        ("16 B/cycle", 12, "compute"),
        ("16 Gb/s", 96, "compute"),
        ("0.25 B/cycle", 768, "dram"),
    ],
)
def test_each_level_has_its_time_and_the_longest_is_named(rate, dram_ns, bottleneck):
    (layer,) = dse.map_layers(TWO_LEVELS, set={"chip.levels.dram.bandwidth": rate}).layers
    assert (layer.busy_s["dram"] * 1e9, layer.busy_s["compute"] * 1e9) == pytest.approx((dram_ns, 512))  # 192 B
    assert layer.bottleneck == bottleneck


def test_an_access_is_priced_by_its_width_and_shown_as_given(cli, small):
    change = {"chip.levels.dram.read_energy": "512 pJ/64 bit"}
    result = dse.map_layers(small, set=change)
    assert result.parts["energy_j"]["dram"] * 1e12 == pytest.approx(192 / 8 * 512)
    assert sum(result.parts["energy_j"].values()) / result.metrics["energy_j"] == pytest.approx(1)
    assert "64.0 pJ/B (given)" in cli("map", small, "--set", "=".join(*change.items()))[1]


def test_the_tiers_show_why_rings_of_2x8_and_8x2_differ(cli, write):
    def tiers(inner, outer):
        link = {"topology": "ring", "bandwidth": "100 GB/s", "latency": "1 us"}
        network = [link | {"name": "inner", "size": inner}, link | {"name": "outer", "size": outer}]
        spec = write(json.dumps({"chip": "h100_sxm", "network": network}))
        lines = cli("collective", spec, "all_reduce", "1GiB")[1].splitlines()
        return [" ".join(line.split()[3:5]) for line in lines if line.startswith(("inner", "outer"))]

    # A device sends 2 x 15/16 GiB round the ring, and one hop in `inner` leaves the inner tier.
    assert tiers(2, 8) == ["960 MiB", "960 MiB"]
    assert tiers(8, 2) == ["1.64 GiB", "240 MiB"]


@pytest.mark.parametrize(
    ("change", "mend"),
    [
        ("chip.levels.dram.keeps=[weights]", "the outermost level holds every tensor"),
        ("chip.levels.dram.bandwidth=16", "needs a unit, as in `16 GB/s`"),
        ("chip.levels.dram.write_bandwidth=0", "or `null` for no limit"),
        ("chip.levels.dram.bandwidth=0 B/cycle", "or `null` for no limit"),
        ("chip.levels.buffer.size=0", "`0` must be more than zero, as in `64 KiB`"),
        ("chip.levels.buffer.read_energy=-1", "`-1` must be zero or more"),
        ("chip.levels.dram.read_energy=512 pJ", "as in `512 pJ/64 bit`"),
        ("chip.levels.dram.read_energy=512 pJ/access", "as in `512 pJ/64 bit`"),
        ("chip.word_size.outputs=32", "as in `32 bit`"),
        ("mapping.time_limit=30", "as in `30 s`"),
        ("requests.max_tpot=40", "as in `50 ms`"),
        ("technology.facility.lifetime=4", "as in `4 years`"),
        ("plan.schedule=interleaved", "`1f1b` with `virtual_stages` of 2 or more"),
        ("plan.schedule=[gpipe, Interleaved1F1B]", "`1f1b` with `virtual_stages` of 2 or more"),
        ("plan.zero=FSDP", "3 is FSDP"),
        ("plan.zero=HYBRID_SHARD", "with a `zero_group`"),
        ("plan.tp=auto", "what is left out, or set to `null`, is searched"),
        ("plan.recompute=true", "`true` is not a choice here; use one of `none`, `selective`, `full`"),
        ("plan.sequence_parallel=maybe", "expected `true` or `false`"),
    ],
)
def test_another_tools_habit_is_refused_with_its_mend(change, mend, cli, small):
    code, _, error = cli("map", small, "--set", change)
    assert code == 2
    assert mend in error
    assert f"`{change.partition('=')[0]}`" in error


@pytest.mark.parametrize(
    ("column", "cell", "mend"),
    [
        ("measured_step_s", "OOM", "leave the cell blank, and put 1 under `measured_oom`"),
        ("measured_peak_gib", "out of memory", "leave the cell blank, and put 1 under `measured_oom`"),
        ("zero", "FSDP", "3 is FSDP"),
        ("schedule", "interleaved", "`virtual_stages` of 2 or more"),
    ],
)
def test_a_tables_cell_gets_the_same_mends(column, cell, mend):
    row = {"gpu": "h100_sxm", "model": "gpt3_125m", "gpus": 8, "global_batch": 64}
    assert any(mend in warning for warning in dse.predict([row, row | {column: cell}]).warnings)


def test_numbers_that_pyyaml_leaves_as_text_are_numbers():
    def loaded(tokens, batches, most_usd):
        vary = {"workload.tokens": {"from": tokens, "to": tokens, "factor": 2}, "workload.global_batch": [batches]}
        explore = {"vary": vary, "minimize": "mfu", "require": {"price_usd": {"max": most_usd}}}
        spec = CLUSTER | {"workload": {"base": "gpt3_125m", "tokens": tokens}, "explore": explore}
        sections = dse.load(spec)._spec.sections
        return sections.workload, sections.explore.vary, sections.explore.limits()

    assert loaded("0.65e12", "1e3", "2e6") == loaded(650_000_000_000, 1000, 2_000_000)


def test_a_cnn_is_refused_for_megatron_before_the_search(cli, monkeypatch):
    monkeypatch.setattr(dse, "train", lambda *_, **__: pytest.fail("the search ran"))
    code, out, error = cli("train", "h100_cluster", "--workload", "resnet50", "--out", "run.sh")
    assert (code, out) == (2, "")
    assert "is no causal `transformer`" in error


@pytest.mark.parametrize(("command", "function"), [("train", "train"), ("map", "map_layers"), ("infer", "infer")])
def test_ctrl_c_before_a_search_says_so(command, function, cli, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(dse, function, interrupt)
    assert cli(command, "h100_cluster") == (130, "", "\nInterrupted.\n")


@pytest.mark.parametrize(
    ("run", "path", "near", "far"),
    [
        (lambda **k: dse.map_layers(TWO_LEVELS, **k), "chip.process", "3 nm", "1 nm"),
        (lambda **k: dse.infer(TWO_LEVELS, **k), "chip.clock", "2 GHz", "20 GHz"),
        (lambda **k: dse.infer("h100_sxm", workload=GEMM, **k), "workload.batch", 1024, 8192),
        (lambda **k: dse.collective("h100_cluster", "all_reduce", "1 GiB", **k), "devices", 4096, 65_536),
        (lambda **k: dse.infer(CLUSTER, workload="llama3_8b", **k), "requests.prompt_tokens", 8192, 100_000),
        (
            lambda **k: dse.train(CLUSTER | {"workload": {"base": "gpt3_125m", "global_batch": 2**20}}, **k),
            *("devices", 16_384, 65_536),
        ),
    ],
)
def test_a_run_far_outside_the_validated_range_says_so(run, path, near, far):
    counts = [sum(" outside the " in text for text in run(set={path: value}).warnings) for value in (near, far)]
    assert counts == [0, 1]


def test_the_validated_range_is_that_of_the_measurements(measured):
    def largest(table, *columns):
        return max(sum(float(row[column] or 0) for column in columns) for row in measured(table))

    assert {
        "devices in a training run": largest("training/runs.csv", "gpus"),
        "tokens in a training sample": largest("training/runs.csv", "seq_len"),
        "ranks in a collective": largest("network/collectives.csv", "gpus"),
        "GiB in a collective": largest("network/collectives.csv", "bytes") / 2**30,
        "tokens in a request": largest("serving/serving.csv", "prompt_tokens", "output_tokens"),
        "samples in a batch": largest("serving/networks.csv", "batch"),
    } == LARGEST


def test_a_constants_source_is_its_own(cli):
    (line,) = (line for line in cli("show", "technology")[1].splitlines() if "wafer_price:" in line)
    assert line.endswith(") Actuary")


def test_a_front_reads_in_the_knobs_terms_and_counts_only_the_space(cli, write):
    fabric = {"name": "fabric", "topology": "fat_tree", "size": "auto"}
    vary = {
        "chip.power": ["300 W", "2000 W"],
        "chip.levels.hbm.bandwidth": ["3 TB/s"],
        "network.fabric": [fabric | {"bandwidth": rate} for rate in ("50 Gb/s", "100 Gb/s")],
    }
    spec = CLUSTER | {"devices": 16, "chip": {"clock": "1.7 GHz"}, "explore": {"vary": vary, "minimize": "step_time_s"}}
    _, out, error = cli("explore", write(json.dumps(spec)), "--workers", 1)
    rows = {line.split()[0]: " ".join(line.split()[1:]) for line in out.splitlines() if line.strip()}
    assert rows["chip.power"] == "2000 W 616.2 W"
    assert rows["hbm.bandwidth"] == "3 TB/s 3.35 TB/s"
    assert rows["network.fabric"] == "{bandwidth: 100 Gb/s} {bandwidth: 400 Gb/s}"
    assert "of 4 designs evaluated" in out
    assert "likewise 2 of 4 designs" in error


def test_a_study_of_chips_and_weights(cli, write, tmp_path):
    items = [
        {"name": name, "layers": [{"op": "gemm", "m": m, "n": m, "k": m}]} for name, m in (("a", 2**13), ("b", 2**14))
    ]
    explore = {"vary": {"chip": ["a100_80gb", "b200"], "workloads.a.weight": [1, 3]}, "minimize": "a.time_s"}
    spec = write(json.dumps({"chip": "h100_sxm", "workloads": items, "explore": explore}))
    _, out, error = cli("explore", spec, "--workers", 1, "--out", "run")
    assert "the study varies `workloads.a.weight`" in error
    assert "<h1>a, b on several chips</h1>" in (tmp_path / "run/report.html").read_text()
    (row,) = (line.split() for line in out.splitlines() if line.startswith("a time") and "%" in line)
    assert (row[3], row[-1]) == ("us", "us")  # though the H100 takes more than a millisecond
    assert float(row[-2]) > 1000


def test_faults_beyond_those_shown_are_counted_once():
    with pytest.raises(dse.SpecError, match=r"\nand 21 more$"):
        dse.load({"chip": "no_such_chip"} | {f"key{number}": 1 for number in range(30)})


@pytest.mark.parametrize(
    ("software", "warns"),
    [
        *((name, True) for name in ("vllm", "sglang", "general_serving")),
        *((name, False) for name in ("general", "megatron", "ideal")),
        ({"base": "vllm", "training": {"step_overhead": "1 ms"}}, False),
        ({"base": "general", "serving": {"kernel_gap": "9 us"}}, False),
    ],
)
def test_training_warns_of_a_serving_engines_profile(software, warns):
    result = dse.train(CLUSTER | {"software": software})
    assert any("serving engine's profile" in warning for warning in result.warnings) == warns


@pytest.mark.parametrize(
    ("keys", "warns"),
    [({}, True), ({"positions": "rotary"}, False), ({"positions": "rotary", "max_positions": 64}, True)],
)
def test_only_rotary_positions_have_no_limit_unless_given(keys, warns):
    spec = {"chip": "h100_sxm", "workload": {"base": "gpt3_125m", "seq_len": 64} | keys, "plan": {"concurrency": 1}}
    assert any("has 64 positions" in warning for warning in dse.infer(spec).warnings) == warns

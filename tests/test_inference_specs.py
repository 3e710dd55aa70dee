"""What a spec, a model's file or a table says about inference is obeyed, or else warned of."""

import json

import pytest

import dse
from dse.calibration.cases import read_cases
from dse.calibration.table import read_table
from dse.exploration.evaluation import apply_design, evaluate_design
from dse.exploration.identity import identity_of
from dse.spec.catalogue import shipped
from dse.spec.errors import SpecError
from dse.spec.fitted import fitted_values
from dse.spec.loader import load_part, ships_part
from dse.spec.writer import dump_yaml
from dse.study.infer.forward_warnings import borrowed_library
from dse.study.map.task import map_workload
from dse.study.spec import load_spec

NET = {"family": "vit", "layers": 2, "hidden": 256, "heads": 4, "global_batch": 64}
LLAMA = {"model_type": "llama", "num_hidden_layers": 2, "hidden_size": 512, "num_attention_heads": 8}
LLAMA |= {"intermediate_size": 1024, "vocab_size": 1024, "max_position_embeddings": 32768}
NODE = [{"name": "node", "size": 8, "bandwidth": "450 GB/s"}]


def infer(**settings):
    return dse.infer({"chip": "h100_sxm", "workload": NET | {"batch": 256}}, set=settings)


def config(folder, **more):
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(LLAMA | more))
    return str(folder / "config.json")


def test_a_pass_takes_the_best_of_the_plans_precisions():
    alone = {name: infer(**{"workload.precision": name}).metrics for name in ("fp32", "bf16", "fp8")}
    assert infer(**{"plan.precision": "fp8"}).metrics == alone["fp8"] != alone["bf16"]
    assert infer(**{"plan.precision": list(alone)}).metrics == min(alone.values(), key=lambda each: each["time_s"])


def test_a_pass_warns_of_what_it_cannot_obey():
    result = infer(**{"plan.tp": 2, "plan.pp": 1, "software": "pytorch", "software.use": "compile"})
    assert [text.partition(" has no")[0] for text in result.warnings if "no effect" in text] == [
        *("`plan.tp`", "the option `compile`")
    ]
    assert result.metrics == infer(software="pytorch").metrics


@pytest.mark.parametrize("software", ["pytorch", "pytorch_eager_nhwc"])
def test_a_cpus_losses_are_not_lent_in_silence(software):
    def warnings(chip, software=software):
        return list(borrowed_library(load_spec({"chip": chip, "software": software})))

    assert "fitted on Core i9-10940X" in warnings("tpu_v4i")[0]
    assert warnings("i9_10940x") == warnings("h100_sxm") == warnings("tpu_v4i", "ideal") == []


def test_no_profile_has_more_than_ten_fitted_constants_of_its_own():
    profiles = [load_part("software", name) for name in shipped() if ships_part("software", name)]
    assert max(sum(each.profile == tree["name"] for each in fitted_values(tree).values()) for tree in profiles) == 10


@pytest.mark.parametrize("chip", ["a100_80gb", "h100_sxm", "rtx4090"])
@pytest.mark.parametrize("batch", [1, 16])
def test_fusing_never_costs_more(chip, batch):
    settings = {"software": "ideal", "workload.batch": batch}
    none, chains, epilogues = (
        dse.infer(chip, workload="bert_base", set=settings | {"software.forward.fusion": fusion}).metrics["time_s"]
        for fusion in ("none", "chains", "epilogues")
    )
    assert max(chains, epilogues) <= none * (1 + 1e-12)


@pytest.mark.parametrize("task", ["infer", "map"])
def test_a_design_has_the_price_and_power_of_its_whole_system(task):
    items = [{"name": "a", "task": "train", **NET}, {"name": "b", "task": task, **NET}]
    metrics = evaluate_design(load_spec({"chip": "h100_sxm", "network": NODE, "workloads": items}), {}).metrics
    for name in ("price_usd", "power_w"):
        assert metrics[name] == metrics[f"a.{name}"] > 7 * metrics[f"b.{name}"]


def test_requests_mean_inference_unless_a_task_is_given():
    asked = {"requests.max_tpot": "20 ms"}
    assert load_spec("h100_sxm", "llama3_8b", asked).task == load_spec("h100_cluster", set=asked).task == "infer"
    assert load_spec("h100_sxm", "llama3_8b", asked | {"task": "map"}).task == "map"
    items = [{"name": "a", **NET}, {"name": "b", "base": "llama3_8b", "requests": {"max_tpot": "20 ms"}}]
    spec = {"chip": "h100_sxm", "workloads": items}
    assert [member.task for member in load_spec(spec).members.values()] == ["map", "infer"]
    assert load_spec(spec, task="infer").workload.name == "b"


@pytest.mark.parametrize(
    ("knob", "values"),
    [
        ("requests.trace", "[in/a.csv, in/b.csv]"),
        ("requests.trace", "[{name: a, value: in/a.csv}, in/b.csv]"),
        ("load", "[{name: a, set: {requests.trace: in/a.csv}}, {name: b, set: {requests: {trace: in/b.csv}}}]"),
    ],
)
def test_a_copy_of_a_study_finds_its_knobs_traces(tmp_path, knob, values):
    for folder in ("in", "run"):
        (tmp_path / folder).mkdir()
    for name in "ab":
        (tmp_path / f"in/{name}.csv").write_text(name)
    question = f"explore: {{minimize: e2e_s, vary: {{{knob}: {values}}}}}"
    (tmp_path / "study.yaml").write_text(f"chip: h100_sxm\nworkload: llama3_8b\ntask: infer\n{question}")
    spec = load_spec(tmp_path / "study.yaml")
    (tmp_path / "run/copy.yaml").write_text(dump_yaml(spec.to_dict()))
    copy = load_spec(tmp_path / "run/copy.yaml")
    traces = [apply_design(copy, {knob: value}).sections.requests.trace for value in spec.sections.explore.vary[knob]]
    assert traces == [str(tmp_path / f"in/{name}.csv") for name in "ab"]
    assert identity_of(copy, copy.sections.explore, 0, ()) == identity_of(spec, spec.sections.explore, 0, ())


FP4, INT4 = {"num_bits": 4, "type": "float"}, {"num_bits": 4, "type": "int"}


@pytest.mark.parametrize(
    ("scheme", "precision"),
    [
        ({"quant_method": "fp8"}, "fp8"),
        ({"quant_method": "modelopt", "quant_algo": "NVFP4"}, "fp4"),
        ({"config_groups": {"all": {"weights": FP4, "input_activations": FP4}}}, "fp4"),
        ({"config_groups": {"all": {"weights": INT4, "input_activations": None}}}, "bf16"),
        ({"quant_method": "modelopt", "quantization": {"quant_algo": "FP8_PER_CHANNEL_PER_TOKEN"}}, "fp8"),
        ({"quant_method": "modelopt", "quant_algo": "W4A16_NVFP4"}, "bf16"),
        ({"quant_method": "awq", "bits": 4}, "bf16"),
    ],
)
def test_a_configs_quantisation_is_taken_or_warned_of(tmp_path, scheme, precision):
    path = config(tmp_path, quantization_config=scheme)
    workload = load_spec({}, path).workload
    assert (workload.inference_precision, workload.precision) == (precision, "bf16")
    assert any("`plan.precision`" in text for text in workload.warnings) == (precision == "bf16")
    assert load_spec({}, path, {"workload.precision": "bf16"}).workload.inference_precision == "bf16"


def test_quantisation_may_be_told_beside_the_config_or_under_its_early_key(tmp_path):
    early = {"config_groups": {"all": {"weights": FP4, "input_activations": FP4}}}
    assert load_spec({}, config(tmp_path, compression_config=early)).workload.inference_precision == "fp4"
    for method, precision in [("NVFP4", "fp4"), (None, "bf16")]:
        (tmp_path / "hf_quant_config.json").write_text(json.dumps({"quantization": {"quant_algo": method}}))
        assert load_spec({}, config(tmp_path)).workload.inference_precision == precision


def test_a_config_is_served_as_it_is_stored_and_without_a_word_on_seq_len(tmp_path):
    path = config(tmp_path, quantization_config={"quant_method": "fp8"})
    served, mapped = dse.infer("h100_sxm", workload=path), map_workload(load_spec("h100_sxm", path))
    assert served.plan.precision == mapped.precision == "fp8"
    assert [any("can take 32768" in text for text in each.warnings) for each in (served, mapped)] == [False, True]
    assert load_spec({}, path).workload.max_positions == 32768


@pytest.mark.parametrize(
    ("columns", "cells"),
    [("batch", "2"), ("prompt_tokens,output_tokens", "64,8"), ("gpus,global_batch,dp,tp,pp", "1,2,1,1,1")],
)
def test_a_tables_model_may_be_a_file_beside_it(tmp_path, columns, cells):
    config(tmp_path / "q")
    (tmp_path / "deep.yaml").write_text("workload: {base: q/config.json, layers: 4}")
    rows = [f"h100_sxm,{model},{cells}" for model in ("q/config.json", "q", "deep.yaml", "lost.yaml")]
    (tmp_path / "rows.csv").write_text("\n".join([f"gpu,model,{columns}", *rows]))
    cases = read_cases(read_table(tmp_path / "rows.csv"), {}, ())
    assert list(cases.problems) == [3]
    assert "lost.yaml" in cases.problems[3]
    assert cases.predicted[0, 0] == cases.predicted[1, 0] < cases.predicted[2, 0]


def table(header):
    return read_table([dict.fromkeys(header.split(","), "1")])


def test_a_header_that_nearly_tells_a_kind_is_refused():
    with pytest.raises(SpecError, match=r"serving runs; rename `output` to `output_tokens` and `prompt` to `prompt_t"):
        table("gpu,model,framework,prompt,output,concurrency")
    with pytest.raises(SpecError, match="training runs; rename `global_bs` to `global_batch`"):
        table("gpu,model,global_bs")
    assert table("gpu,model,batch,output").kind.name == "whole networks"


def test_shared_requests_are_for_the_items_that_infer():
    items = [{"name": "a", **NET}, {"name": "b", "base": "llama3_8b", "task": "infer"}]
    spec = {"chip": "h100_sxm", "network": NODE, "requests": {"max_tpot": "20 ms"}, "workloads": items}
    assert [member.task for member in load_spec(spec).members.values()] == ["train", "infer"]
    assert load_spec(spec, task="infer").workload.name == "b"


@pytest.mark.parametrize("off", [False, "no"])
def test_an_item_that_switches_lockstep_off_keeps_the_specs_arrivals(off):
    item = {"base": "gpt3_125m", "task": "infer", "requests": {"lockstep": off}}
    spec = {"chip": "h100_sxm", "requests": {"per_second": 3, "count": 5}, "workloads": [item]}
    assert "load" in dse.infer(spec).metrics

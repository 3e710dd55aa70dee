"""What a file or a setting says over its base is obeyed or refused, and never dropped."""

import pytest

import dse
from dse.spec.loader import SPEC_KEYS, Setting
from dse.spec.tree import Place
from dse.study.spec import Sections, load_spec

SERVED = {"chip": "h100_sxm", "workload": "gpt3_125m", "requests": {"per_second": 4}}
PLAN = {"dp": 1, "tp": 1, "pp": 1, "micro_batch": 8, "zero": 0, "recompute": "none"}


def test_the_loader_knows_a_specs_keys():
    assert set(SPEC_KEYS) == set(Sections.model_fields)


def test_a_parts_own_file_may_have_a_key_that_specs_have_too(write):
    write("base: hopper\nscale_up: general_links\nname: mine\n", "generation.yaml")
    own = write("base: rtx3090\ngeneration: generation.yaml\nclock: 500 MHz\n")
    for spec in ({"chip": own}, {"chip": {"base": own}}):
        chip = load_spec(spec).sections.chip
        assert (chip.clock, chip.generation.name, chip.generation.scale_up) == (5e8, "mine", "general_links")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("chip: rtx3090\nclock: 500 MHz", "spec.yaml:2: `clock`: .*under `chip:`"),
        ("base: rtx3090\nsoftware: general\nclock: 500 MHz", "spec.yaml:3: `clock`: .*`software`.*under `chip:`"),
        ("chip: rtx3090\ngeneration: hopper", "spec.yaml:2: `generation`: .*under `chip:`"),
        ("base: h100_cluster\ndevices: 8\nsoftware: fsdp\nchips: b200", "`chips`: .*did you mean `chip`"),
        ("base: stray.yaml\nsoftware: general", "stray.yaml:2: `power`"),
    ],
)
def test_a_file_named_as_a_part_has_no_key_that_goes_unread(text, said, write):
    write("chip: rtx3090\npower: 9 W", "stray.yaml")
    with pytest.raises(dse.SpecError, match=said):
        dse.load("h100_sxm", set={"chip": write(text)})


def test_a_later_budget_replaces_the_inherited_one():
    item = {"name": "bert_1.0", "base": "bert_base"}
    specs = [
        load_spec({"workload": {"base": "bert_base", "tokens": 5120}}),
        load_spec({"base": "bert_base", "workload": {"tokens": 5120}}),
        load_spec("h100_cluster", "bert_base", {"workload.tokens": 5120}),
        load_spec("h100_cluster", set={"workload.tokens": 5120, "workload": "bert_base"}),
        load_spec("bert_base").changed([Setting("Workload.Tokens", 5120, Place("a knob"))]),
        load_spec("llama3_8b", set={"workload.samples": 10}),
        load_spec({"workloads": [{"name": "bert_base", "tokens": 5120}]}).members["bert_base"],
        load_spec({"workloads": [item]}, set={"workloads.bert_1.0.tokens": 5120}).members["bert_1.0"],
    ]
    assert [spec.workload.training_samples for spec in specs] == [10] * len(specs)  # BERT's samples have 512 tokens


def test_rivals_that_are_given_together_are_refused():
    with pytest.raises(dse.SpecError, match="also given in `tokens`"):
        load_spec({"workload": {"base": "bert_base", "tokens": 5120, "samples": 3}})
    with pytest.raises(dse.SpecError, match="also given in `tokens`"):
        load_spec("bert_base", set={"workload.samples": 3, "workload.tokens": 5120})


def test_names_that_users_choose_are_no_rivals():
    axes = {"inputs": ["samples", "tokens"], "weights": ["tokens", "k"], "outputs": ["samples", "k"]}
    layer = {"name": "mix", "op": "einsum", "dims": {"samples": 2, "tokens": 3, "k": 5}, **axes}
    spec = load_spec({"workload": {"layers": [layer]}}, set={"workload.layers.mix.dims.tokens": 7})
    assert spec.workload.graph.macs == 2 * 7 * 5


def test_a_later_way_of_arriving_replaces_the_inherited_one_and_its_knob():
    def requests(lockstep):
        read = load_spec(SERVED, set={"requests.lockstep": lockstep}).sections.requests
        return read.per_second, read.lockstep

    assert [requests(each) for each in (True, False, "no")] == [(None, True), (4, False), (4, False)]
    explore = {"vary": {"requests.per_second": [1, 2], "plan.tp": [1]}, "minimize": "price_usd"}
    assert load_spec(SERVED | {"explore": explore}, set={"requests.lockstep": True}).varied_paths == ["plan.tp"]


def test_a_later_shape_or_step_replaces_what_it_implies():
    grid = {"chip": "h100_sxm", "network": [{"name": "grid", "topology": "torus", "size": 16, "bandwidth": "9 GB/s"}]}
    assert load_spec(grid, set={"network.grid.shape": [2, 3, 4]}).system.devices == 24
    explore = {"vary": {"workload.batch": {"from": 1, "to": 4, "factor": 2}}, "minimize": "time_s"}
    stepped = load_spec(SERVED | {"explore": explore}, set={"explore.vary.workload.batch.step": 1})
    assert stepped.sections.explore.vary["workload.batch"] == (1, 2, 3, 4)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("batch: 64", "`workload.batch` has no effect"),
        ("batch: 64, global_batch: 8", None),
        ("samples: 64", "multiplied by the inherited `epochs: 300`"),
        ("samples: 64, epochs: 2", None),
    ],
)
def test_training_warns_where_an_inherited_key_undoes_a_later_one(keys, said, write):
    text = f"chip: h100_sxm\nworkload: {{base: vit_base, layers: 1, {keys}}}\nplan: {PLAN}"
    warned = [warning for warning in dse.train(write(text)).warnings if warning.startswith("`workload.")]
    assert [said in warning for warning in warned] == [True] * bool(said)

"""What a plan does to mapped layers and to a forward pass."""

import pytest

import dse

NET = {"precision": "bf16", "layers": [{"op": "gemm", "m": 512, "n": 512, "k": 512}]}


def test_mapped_layers_take_the_plans_precision():
    def mapped(key):
        return dse.map_layers({"chip": "h100_sxm", "workload": NET}, set={key: "fp8"})

    assert mapped("plan.precision").to_dict() == mapped("workload.precision").to_dict()


@pytest.mark.parametrize("run", [dse.infer, dse.map_layers])
def test_one_chip_warns_of_every_other_key_of_the_plan(run):
    def idle(**plan):
        warnings = run({"chip": "h100_sxm", "workload": NET, "plan": plan}).warnings
        return " ".join(text for text in warnings if "no effect" in text)

    assert not idle(tp=1, precision="fp8")
    for key, value in {"concurrency": 8, "micro_batch": 1, "kv_precision": "fp8", "zero": 0, "stages": "even"}.items():
        text = idle(**{key: value})
        assert text.startswith(f"`plan.{key}` has no effect")
        assert ("`workload.batch`" in text) == (key in ("concurrency", "micro_batch"))


def test_a_shipped_plan_draws_no_warning():
    warnings = dse.map_layers("examples/studies/next_gpu.yaml", set={"plan.tp": 2}).warnings
    assert [text.partition(" has no")[0] for text in warnings if "no effect" in text] == ["`plan.tp`"]

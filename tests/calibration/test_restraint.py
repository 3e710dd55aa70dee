"""How far a fit may go: how many constants it moves, and how far before it says so."""

import yaml

import dse
from dse.calibration.fit.new import choose_constants
from dse.calibration.fit.recipe import Recipe
from dse.spec.catalogue import shipped


def test_a_fit_that_takes_up_an_unread_batch_says_so():
    row = {"gpu": "h100_sxm", "op": "gemm", "m": 8192, "n": 8192, "k": 8192}
    row["measured_s"] = dse.predict([row | {"batch": 8}]).rows()[0]["predicted_s"]
    unread, far, *_ = dse.calibrate([row | {"bs": 8}]).warnings
    assert "does not read `bs`" in unread
    assert "more than a factor of 4: `gemm.compute_efficiency`" in far
    assert not [each for each in dse.calibrate([row | {"batch": 8}]).warnings if "factor" in each]


def test_a_fit_moves_at_most_ten_constants_of_a_software_profile():
    shared = {"gpu": "b200", "framework": "trtllm", "model": "llama3_8b", "tp": 2}
    shared |= {"prompt_tokens": 1000, "output_tokens": 100, "measured_ttft_s": 1, "measured_tpot_s": 1}
    rows = [shared | {"concurrency": 64, "precision": "fp8"}, shared | {"concurrency": 64, "precision": "fp4"}]
    model = choose_constants(Recipe.given((), None, ()).cases(rows))
    assert len(model.parameters) == 10
    assert "at most 10 fitted constants" in model.cases.warnings[-1]


def test_no_shipped_software_profile_has_more():
    for name, file in shipped().items():
        software = yaml.load(file.read_bytes(), yaml.CSafeLoader).get("software")
        own = software.get("fits", ()) if isinstance(software, dict) else ()
        assert len({path for fit in own for path in fit["starts"]}) <= 10, name

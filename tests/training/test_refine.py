import subprocess
import sys
from dataclasses import replace
from functools import cache
from itertools import combinations, pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dse
from dse.study.collective.task import network_of
from dse.study.spec import load_spec
from dse.study.train.task import job_of
from dse.training import refine
from dse.training.memory import peak_memory_bytes
from dse.training.pipeline_parallel import balanced_stages
from dse.training.plan import Pins, Plan
from dse.training.plans import Plans
from dse.training.platform import Platform
from dse.training.refine import LEAST_GAIN, refined
from dse.training.stage_program import GAP, StageProgram
from dse.training.step import score_steps
from tests.sampling import tries

# The blocks that are kept, each with its number of repeats, and the micro-batch.
CUT_DOWN = {
    "resnet50": ({0: 1, 1: 1, 2: 2, 5: 1, 8: 1, 9: 1}, 64),
    "mobilenet_v2": ({0: 1, 2: 1, 5: 2, 8: 1, 11: 1, 13: 1}, 64),
    "llama3_8b": ({0: 1, 1: 5, 2: 1}, 1),  # 128,256 words
    "bert_base": ({0: 1, 1: 5, 2: 1}, 16),  # its head is tied to its embedding
}
SCHEDULES = ["1f1b", "gpipe", "zero_bubble"]
ROOMS = [0, 0.25, 0.5, 0.75, 2]


class Sized(Platform):
    """With any amount of memory, so that no layer is mapped again."""

    capacity_bytes = np.inf

    def with_memory(self, size):
        sized = replace(self)
        vars(sized).update(vars(self), capacity_bytes=size)
        return sized


@cache
def job_and_platform(workload, whole, fabric):
    spec = load_spec(dse.load("h100_cluster", workload=workload, set={"network.fabric.bandwidth": fabric}))
    platform = Sized(spec.system, spec.software, network_of(spec))
    job = job_of(spec.workload, platform, "bf16")
    if whole:
        return job, platform
    blocks = tuple(replace(job.graph.blocks[index], repeat=count) for index, count in CUT_DOWN[workload][0].items())
    return job._replace(graph=replace(job.graph, blocks=blocks)), platform


class Case:
    def __init__(self, workload, micro_batches=8, whole=False, fabric="400 Gb/s", **changes):
        self.job, self.platform = job_and_platform(workload, whole, fabric)
        plan = {"dp": 4, "tp": 1, "pp": 3, "cp": 1, "ep": 1, "expert_tp": 1, "virtual_stages": 1, "schedule": "1f1b"}
        plan |= {"zero": 1, "zero_group": 4, "sequence_parallel": False, "recompute": "full", "precision": "bf16"}
        plan |= {"order": "tp_dp_pp", "offload": "none", "micro_batch": CUT_DOWN.get(workload, (0, 1))[1]} | changes
        self.plan = Plan(**plan, stages=balanced_stages(self.job.graph, plan["pp"] * plan["virtual_stages"]))
        self.batch = micro_batches * self.plan.dp * self.plan.micro_batch

    def score(self, *plans):
        """Rows of the step, the device's memory and the host's."""
        some = Plans.of(self.job, plans, [self.batch] * len(plans))
        return np.array([score_steps(some, self.platform).time_s, *peak_memory_bytes(some, self.platform.software)])

    def every_plan(self):
        plan, count = self.plan, len(self.job.graph.sequence)
        splits = [
            tuple(b - a for a, b in pairwise((0, *cuts, count))) for cuts in combinations(range(1, count), plan.pp - 1)
        ]
        subsets = [each for size in range(count + 1) for each in combinations(range(count), size)]
        choices = splits if plan.virtual_stages == 1 else [plan.stages], [None] if plan.recompute == "none" else subsets
        return [replace(plan, stages=stages, recomputed=subset) for stages, subset in product(*choices)]

    def refined(self, memory=np.inf, **pins):
        return refined(self.job, self.plan, self.batch, Pins(**pins), self.platform.with_memory(min(memory, 1e13)))

    def behind_brute_force(self, rooms):
        """A room of 0 just holds the leanest plan, and one of 1 the fastest."""
        time_s, size, _ = self.score(*self.every_plan())
        (own_s,), (own_size,), _ = self.score(self.plan)
        for room in rooms:
            memory = 1.0001 * (size.min() + room * (size[time_s.argmin()] - size.min()))
            (found_s,), (found_size,), _ = self.score(self.refined(memory))
            assert found_size <= memory
            assert found_s <= own_s or own_size > memory
            yield found_s / time_s[size <= memory].min() - 1


@pytest.fixture
def solves(monkeypatch):
    """The holdings that each solve returned."""
    found, solve = [], StageProgram.solve
    monkeypatch.setattr(StageProgram, "solve", lambda self: found.append(solve(self)) or found[-1])
    return found


@pytest.mark.parametrize("workload", CUT_DOWN)
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_the_program_equals_brute_force_where_the_step_is_linear(workload, schedule, monkeypatch, solves):
    monkeypatch.setattr(refine, "LEAST_GAIN", -1)
    monkeypatch.setattr(refine, "_faster", lambda old, new: new if solves else old)  # the program's own answer
    case = Case(workload, pp=3, schedule=schedule, dp=1, zero=0, zero_group=1, micro_batches=4)
    assert max(case.behind_brute_force([0.3, 2])) <= GAP
    assert len(solves) == 2


@tries(8)
@given(
    workload=st.sampled_from(list(CUT_DOWN)),
    pp=st.integers(1, 3),
    schedule=st.sampled_from(SCHEDULES),
    micro_batches=st.sampled_from([2, 8, 32]),
    recompute=st.sampled_from(["full", "none"]),
    zero=st.sampled_from([1, 3]),
    offload=st.sampled_from(["none", "activations", "optimizer+weights"]),
    fabric=st.sampled_from(["400 Gb/s", "10 Gb/s"]),
    room=st.floats(0, 1.2),
)
def test_a_refined_plan_fits_and_is_close_to_brute_force(room, **choices):
    assert max(Case(**choices).behind_brute_force([room])) <= LEAST_GAIN


@pytest.mark.parametrize("workload", ["resnet50", "llama3_8b"])
@pytest.mark.parametrize("virtual_stages", [2, 4])  # four leave a stage empty
def test_an_interleaved_pipeline_keeps_its_boundaries(workload, virtual_stages):
    case = Case(workload, pp=2, virtual_stages=virtual_stages)
    assert max(case.behind_brute_force(ROOMS)) <= LEAST_GAIN
    assert case.refined().stages == case.plan.stages


def test_sends_hide_only_behind_the_busiest_ranks_work():
    case = Case("llama3_8b", micro_batches=2, fabric="10 Gb/s", recompute="none")
    assert max(case.behind_brute_force(ROOMS)) <= LEAST_GAIN


def test_a_rank_that_overflows_the_real_memory_model_is_ruled_out(solves):
    case = Case("resnet50", pp=2, offload="activations+weights")
    assert max(case.behind_brute_force([0])) <= LEAST_GAIN
    assert len(solves) > 1


def test_the_host_must_hold_what_is_offloaded(monkeypatch):
    case = Case("llama3_8b", pp=2, offload="activations")
    time_s, _, on_host = case.score(*case.every_plan())
    memory = 0.51 * (on_host.min() + on_host[time_s.argmin()])
    monkeypatch.setattr(Sized, "host", case.platform.host.model_copy(update={"memory": memory}))
    (found_s,), _, (found_size,) = case.score(case.refined())
    assert found_size <= memory
    assert time_s.min() < found_s <= time_s[on_host <= memory].min() * (1 + LEAST_GAIN)


def test_a_plan_that_nothing_makes_fit_is_returned():
    case = Case("resnet50")
    assert case.refined(0.999 * case.score(*case.every_plan())[1].min()) is case.plan


def test_pins_are_kept():
    case = Case("mobilenet_v2")
    free = case.refined()
    assert (free.recompute, free.recomputed) == ("none", None)
    assert case.refined(stages=case.plan.stages) is case.plan
    for pins in ({"recompute": "full"}, {"recomputed": "inner"}):
        pinned = case.refined(**pins)
        assert pinned.stages != case.plan.stages
        assert pinned == replace(case.plan, stages=pinned.stages)
    either = case.refined(recompute=["selective", "full"])
    assert either == replace(free, recompute="full", recomputed=())
    assert case.score(either) == pytest.approx(case.score(free), rel=1e-12)


def test_boundaries_move_around_pinned_blocks():
    case = Case("llama3_8b")
    case.plan = replace(case.plan, recomputed=(2, 4))
    plans = [plan for plan in case.every_plan() if plan.recomputed == (2, 4)]
    assert case.refined(recomputed=[2, 4]) == plans[case.score(*plans)[0].argmin()]


def test_a_plan_past_the_limit_on_size_is_returned(monkeypatch):
    case = Case("mobilenet_v2")
    monkeypatch.setattr(refine, "MOST_BLOCKS", 6)
    assert case.refined() is case.plan


def test_even_models_need_no_program(solves):
    case = Case("gpt3_175b", 192, whole=True, tp=8, expert_tp=8, pp=64, recompute="none")
    assert case.score(case.refined())[0] < 0.98 * case.score(case.plan)[0]
    assert not solves
    code = "import sys, dse.training.refine; sys.exit('pyomo' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

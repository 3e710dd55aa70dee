"""A finalist's stage boundaries and recomputed blocks: by a guess where a bound allows, else by a program.

`docs/stages.md` has the method.
"""

from dataclasses import replace

from dse.arrays import ROUNDING
from dse.training.plan import Pins, Plan
from dse.training.plans import Job
from dse.training.platform import Platform
from dse.training.stage_bounds import recompute_bound, split_bound
from dse.training.stage_model import LinearModel, Region, Scored

LEAST_GAIN = 0.005  # of the step, that is worth a program
MOST_BLOCKS, MOST_COUNTS = 160, 512  # the latter of ranks x distinct blocks
_MOST_SOLVES = 16


def refined(job: Job, plan: Plan, global_batch: int, pins: Pins, platform: Platform) -> Plan:
    """The fastest plan that fits and differs only in `stages` and `recomputed`, or else `plan` itself."""
    blocks = len(job.graph.sequence)
    moves = 1 < plan.pp < blocks and plan.virtual_stages == 1 and 0 not in plan.stages
    chooses = plan.recompute != "none" and len(set(pins.recompute)) != 1 and "recomputed" not in pins.model_fields_set
    if pins.stages or not (moves or chooses) or blocks > MOST_BLOCKS or plan.pp * len(job.graph.blocks) > MOST_COUNTS:
        return plan
    model = LinearModel(job, plan, global_batch, platform, moves, chooses)
    best = model.scored(plan)
    floor_s, guess, ranges = split_bound(model, best.modelled_s) if moves else recompute_bound(model)
    if floor_s * (1 + LEAST_GAIN) < best.modelled_s:
        best = _faster(best, model.scored(model.plan_of(guess)))
    if floor_s * (1 + LEAST_GAIN) < best.modelled_s:
        best = _faster(best, _solved(model, ranges.region(model, best.modelled_s), best))
    if chooses and best.plan.recomputed == () and "none" in (pins.recompute or ["none"]):
        return replace(best.plan, recompute="none", recomputed=None)
    return best.plan


def _faster(old: Scored, new: Scored) -> Scored:
    return new if new.time_s * ROUNDING < old.time_s else old


def _solved(model: LinearModel, region: Region, best: Scored) -> Scored:
    from dse.training.stage_program import StageProgram  # Pyomo takes as long to import as a search takes to run

    program = StageProgram(model, region, best.modelled_s)
    for _ in range(_MOST_SOLVES):
        if (holdings := program.solve()) is None:
            break
        if not program.rule_out_overflow(holdings):
            return model.scored(model.plan_of(holdings))
    return best

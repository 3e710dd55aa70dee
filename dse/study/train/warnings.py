"""What a training spec says that has no effect, and what its best plan does that may surprise."""

from collections.abc import Iterator
from functools import cache

from dse.hardware.software import Software
from dse.spec.catalogue import is_shipped
from dse.spec.loader import load_part
from dse.spec.model import SpecModel, validate
from dse.spec.paths import place_at
from dse.spec.tree import Tree
from dse.study.spec import Spec
from dse.study.validated import beyond_measured
from dse.training.plan import Plan


def plan_warnings(spec: Spec, plan: Plan) -> Iterator[str]:
    sections, pins = spec.sections, spec.sections.plan
    for key in sorted(sections.mapping.model_fields_set - {"objective"}):
        yield f"`mapping.{key}` has no effect on training"
    workload = spec.tree["workload"]
    if _is_set(spec, "workload.batch") or _is_written_after(workload, "batch", "global_batch"):
        yield "`workload.batch` has no effect on training; the samples in a step are `workload.global_batch`"
    for key in ("tokens", "samples"):
        if _is_written_after(workload, key, "epochs") and is_shipped(workload.places["epochs"]):
            yield (
                f"`workload.{key}` is multiplied by the inherited `epochs: {spec.workload.epochs:g}`; "
                "set `workload.epochs` too, to 1 if that is the whole run"
            )
    if _only_serves(sections.software):
        yield (
            f"`software: {sections.software.name}` is a serving engine's profile, with no constants of its own for "
            "training; use a training stack's, such as `megatron` or `fsdp`"
        )
    for option in sections.software.use:
        for path in _paths(sections.software.option(option), "software"):
            if _is_set(spec, path):
                yield f"`{path}` has no effect, as the option `{option}` under `software.use` replaces it"
    if pins.recomputed and pins.recompute == ("none",):
        yield "`plan.recomputed` has no effect under `recompute: none`"
    if max(pins.zero_group, default=1) > 1 and pins.zero == (0,):
        yield "`plan.zero_group` has no effect under `zero: 0`"
    if plan.zero > 1 and plan.pp > 1:
        yield f"a pipeline keeps weights whole, so `zero: {plan.zero}` acts as 1; for FSDP pin `plan.pp=1`"
    if not all(any(plan.stages[rank :: plan.pp]) for rank in range(plan.pp)):
        yield "some pipeline ranks hold no block, and count as used all the same"
    if 2 * plan.devices <= spec.system.devices and not (pins.dp and pins.tp and pins.pp):
        yield "the fastest plan leaves half of the devices or more idle; a larger `global_batch` would use them"
    yield from beyond_measured("devices in a training run", plan.devices)
    yield from beyond_measured("tokens in a training sample", spec.workload.graph.tokens_per_sample or 0)


def _only_serves(software: Software) -> bool:
    """It has an engine, and says nothing of training beyond what `general` does."""
    if "serving" not in software.model_fields_set:
        return False
    if software.model_fields_set.isdisjoint(("training", "overlap")):
        return True
    general = _general()
    trains_alike = (software.training, software.overlap) == (general.training, general.overlap)
    return trains_alike and software.serving != general.serving and software.name != general.name


@cache
def _general() -> Software:
    return validate(Software, load_part("software", "general"))


def _is_set(spec: Spec, path: str) -> bool:
    return (place := place_at(spec.tree, path)) is not None and place.source.startswith("--set")


def _is_written_after(tree: Tree, key: str, other: str) -> bool:
    """Whether the user gave `key` over a base from which the `other` key is inherited."""
    if tree.get(key) is None or tree.get(other) is None or is_shipped(tree.places[key]):
        return False
    first = tree
    while first.base is not None and first.base.places.get(other) is tree.places[other]:
        first = first.base
    return first.places.get(key) is not tree.places[key]


def _paths(model: SpecModel, prefix: str) -> Iterator[str]:
    for key in sorted(model.model_fields_set):
        value = getattr(model, key)
        yield from _paths(value, f"{prefix}.{key}") if isinstance(value, SpecModel) else [f"{prefix}.{key}"]

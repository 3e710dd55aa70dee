"""What a study warns of: its designs' own warnings, each once, and what may mislead in the question."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from dse.exploration.evaluation import Evaluation, describe
from dse.spec.paths import is_within, same_path
from dse.spec.tree import Tree, fold, name_of
from dse.study.sections.explore import Question
from dse.study.spec import Spec
from dse.study.tasks import HARDWARE_METRICS, MAPPED_BY_DEFAULT, is_mapped_by_default, kind_of

# What differs between designs that warn of the same thing: a figure with its unit, or a list of layers.
_PARTICULARS = re.compile(
    r"(?<![\w.`])\d[\d,.]*(e[-+]?\d+)?(%| (days|h|[mun]?s|[kKMGTP]?i?[BWJ])\b)?"
    r"|(?<=: )`[^`]*`(, `[^`]*`)*( and \d+ more)?(?=;)"
)
# What one name means under each kind of run.
_MEANINGS = {
    **{
        name: {"train": "tokens trained", "clients": "tokens served", "arrivals": "tokens served"}
        for name in ("tokens_per_s", "device_tokens_per_s")
    },
    "samples_per_s": {"train": "samples trained", "forward": "samples inferred"},
    "energy_j": {"train": "a whole training run's", "map": "one batch's", "forward": "one batch's"},
    "peak_memory_bytes": {"train": "training's", **dict.fromkeys(("forward", "clients", "arrivals"), "inference's")},
}


def study_warnings(
    spec: Spec, question: Question, evaluated: Sequence[Evaluation], points: Sequence[Evaluation]
) -> Iterator[str]:
    if is_mapped_by_default(spec):
        yield MAPPED_BY_DEFAULT
    yield from _gathered(evaluated, points)
    if any(fold(path).startswith("workload") and fold(path).endswith(".globalbatch") for path in spec.varied_paths):
        yield "the study varies the batch, whose effect on convergence is not modelled"
    for path in spec.varied_paths:
        if re.fullmatch(r"workloads\..+\.weight", fold(path)):
            yield f"the study varies `{path}`, so a mean over the workloads means something else in each design"
    if unproven := [each for each in evaluated if not each.optimal and not each.outside]:
        yield (
            f"the front is not exact: a better mapping may exist for {len(unproven):,} of the designs, "
            f"such as {_named(unproven[0])}"
        )
    yield from _misleading_means(spec, question, points)
    for knob in spec.varied_paths:
        for path in _set_within(spec.tree, knob):
            yield f"`--set {path}` holds only for the unmodified spec, as the study replaces `{knob}`; vary it too"


def _gathered(evaluated: Sequence[Evaluation], points: Sequence[Evaluation]) -> Iterator[str]:
    """A warning that holds for every design stands as it is. Another says for which, and quotes one of them."""
    designs, on_front = [each for each in evaluated if each.metrics], {each.id for each in points}
    in_space = [each for each in evaluated if not each.outside]  # as the summary counts them
    kinds: dict[str, str] = {}
    cases: dict[str, dict[int, str]] = defaultdict(dict)
    for index, each in enumerate(designs):
        for text in each.warnings:
            if text not in kinds:
                kinds[text] = _PARTICULARS.sub("#", text)
            is_second = index in cases[kinds[text]]  # as for two notes that differ only in a figure
            cases[text if is_second else kinds[text]][index] = text
    for found in cases.values():
        if len(found) == len(designs) and len(same := set(found.values())) == 1:
            yield same.pop()
            continue
        if not (texts := {index: text for index, text in found.items() if not designs[index].outside}):
            yield f"{found.popitem()[1]} [only in the unmodified spec]"
            continue
        fronted = [index for index in texts if designs[index].id in on_front]
        quoted = next(iter(fronted or texts))
        if len(found) == 1:
            yield f"{texts[quoted]} [only in {_named(designs[quoted])}, {'on' if fronted else 'off'} the front]"
            continue
        shared = _shared([designs[index] for index in texts], in_space)
        count = f"{len(texts):,} of {len(in_space):,} designs" + (f", all with {describe(shared)}" if shared else "")
        yield f"{texts[quoted]} [in {designs[quoted].id}; likewise {count}, {len(fronted):,} of them on the front]"


def _shared(some: Sequence[Evaluation], every: Sequence[Evaluation]) -> dict[str, Any]:
    def is_constant(path: str, designs: Sequence[Evaluation]) -> bool:
        return all(each.design[path] == designs[0].design[path] for each in designs)

    values = some[0].design.items()
    return {path: value for path, value in values if is_constant(path, some) and not is_constant(path, every)}


def _named(each: Evaluation) -> str:
    return f"{each.id} ({describe(each.design)})"


def _misleading_means(spec: Spec, question: Question, points: Sequence[Evaluation]) -> Iterator[str]:
    counted = [item.name for item in spec.sections.workloads if item.weight]
    for metric in dict.fromkeys((*question.minimize, *question.maximize, *question.require)):
        owners = [name for name in counted if any(f"{name}.{metric}" in each.metrics for each in points)]
        if len(owners) < 2 or metric in HARDWARE_METRICS:
            continue
        own = {name: [each.metrics.get(f"{name}.{metric}") for each in points] for name in owners}
        largest = max(owners, key=lambda name: max(value or 0 for value in own[name]))
        mend = f"name one workload's, such as `{largest}.{metric}`"
        if any(0 in values and any(values) for values in zip(*own.values(), strict=True)):
            yield f"`{metric}` is a geometric mean, which one workload's 0 makes 0 whatever the others have; {mend}"
        kinds = [kind_of(spec.members[name]) for name in owners]
        meanings = dict.fromkeys(_MEANINGS[metric][kind] for kind in kinds if kind in _MEANINGS.get(metric, ()))
        if len(meanings) > 1:
            yield f"`{metric}` is a mean of unlike figures, {' and '.join(meanings)}; {mend}"


def _set_within(tree: Tree, knob: str) -> Iterator[str]:
    return (path for path in _set_paths(tree, "") if is_within(path, knob) and not same_path(path, knob))


def _set_paths(node: Any, prefix: str) -> Iterator[str]:
    """The single values that `--set` gave."""
    if isinstance(node, list):
        for index, item in enumerate(node):
            yield from _set_paths(item, f"{prefix}{name_of(item) or index}.")
    elif isinstance(node, Tree):
        for key, value in node.items():
            if isinstance(value, Tree | list):
                yield from _set_paths(value, f"{prefix}{key}.")
            elif node.places[key].source == "--set":
                yield prefix + key

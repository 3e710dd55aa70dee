"""Knobs that change no metric."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from dse.exploration.evaluation import Evaluation
from dse.exploration.space import Space

Probe = Callable[[Mapping[str, Any]], Evaluation]
PROBED_VALUES = 4  # of a knob, its ends among them


def idle_knob_warnings(
    space: Space, evaluated: Sequence[Evaluation], around: Evaluation, probe: Probe | None
) -> Iterator[str]:
    """Designs that differ in one knob alone show whether it matters. If none do, a few are tried `around` one."""
    indices = [tuple(values.index(each.design[path]) for path, values in space.items()) for each in evaluated]
    for knob, (path, values) in enumerate(space.items()):
        if len(values) < 2:
            continue
        lines: dict[tuple[int, ...], list[Evaluation]] = defaultdict(list)
        for genes, each in zip(indices, evaluated, strict=True):
            lines[genes[:knob] + genes[knob + 1 :]].append(each)
        if any(map(_differ, lines.values())):
            continue
        if probe:
            line = next(line for line in lines.values() if any(each is around for each in line))
            for more in _probed(path, values, line, around, probe):
                line.append(more)
                if _differ(line):
                    break
            if _differ(line):
                continue
        if count := sum(len(line) for line in lines.values() if len(line) > 1 and line[0].metrics):
            where = "in this space" if len(evaluated) == space.size else f"among the {count:,} designs compared for it"
            yield f"the knob `{path}` changes no metric {where}; remove it, or check that it is the path that you meant"


def _differ(line: Sequence[Evaluation]) -> bool:
    return any(each.metrics != line[0].metrics or each.feasible != line[0].feasible for each in line[1:])


def _probed(
    path: str, values: tuple[Any, ...], line: Sequence[Evaluation], around: Evaluation, probe: Probe
) -> Iterator[Evaluation]:
    last, steps = len(values) - 1, PROBED_VALUES - 1
    for index in dict.fromkeys(round(last * step / steps) for step in (0, steps, *range(1, steps))):
        if all(each.design[path] != values[index] for each in line):
            yield probe(around.design | {path: values[index]})

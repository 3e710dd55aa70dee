"""What makes two runs the same study, so that one may use the other's evaluations."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from dse.exploration.evaluation import apply_design
from dse.exploration.knob_files import may_name_files, settings_of
from dse.exploration.traces import by_contents
from dse.exploration.version import dse_version
from dse.spec.errors import DseError, MismatchError
from dse.spec.loader import Setting
from dse.spec.sources import Inputs
from dse.spec.tree import to_python
from dse.study.sections.default_profiles import with_settings
from dse.study.sections.explore import Question
from dse.study.spec import Spec


@dataclass(frozen=True)
class Identity:
    """JSON data. The `question` only decides which designs are evaluated and how they are judged."""

    version: str
    seed: int
    spec: dict[str, Any]  # resolved, so that it holds what its files say and not where they lie
    knobs: dict[str, list[str]]  # a checksum of each value
    question: dict[str, Any]

    def why_another_study(self, held: "Identity") -> str | None:
        """A knob may gain values and stay the same study."""
        if path := next(_differences(held.spec, self.spec), None):
            return f"its spec differs in `{path}`"
        for path in sorted({*held.knobs, *self.knobs}):
            if path not in held.knobs or not {*held.knobs[path]} <= {*self.knobs.get(path, ())}:
                return f"its spec differs in `explore.vary.{path}`"
        if held.seed != self.seed:
            return f"its seed is {held.seed}"
        return None if held.version == self.version else f"it is from dse {held.version}, and this is {self.version}"

    def changed_question(self, held: "Identity") -> str | None:
        """The first key of the same study's `explore` section that differs."""
        path = next(_differences(held.question | {"vary": held.knobs}, self.question | {"vary": self.knobs}), None)
        return path and f"explore.{path}"


def identity_of(spec: Spec, question: Question, seed: int, own_metrics: Iterable[str]) -> Identity:
    knobs = {path: [_meaning(spec, path, value) for value in values] for path, values in question.vary.items()}
    asked = {key: getattr(question, key) for key in Question.model_fields if key not in ("vary", "require")}
    asked |= {"require": sorted(question.limits()), "metrics": sorted(own_metrics)}
    resolved, asked = json.loads(json.dumps([by_contents(apply_design(spec, {})), asked], default=str))
    return Identity(dse_version(), seed, resolved, knobs, asked)


def inputs_of(spec: Spec, question: Question) -> Inputs:
    """The spec's own files, and those that its knobs name."""
    inputs = spec.inputs
    for path, values in question.vary.items():
        for value in values:
            if may_name_files(settings_of(spec, path, value)):
                with suppress(DseError):  # it needs another knob's value, or has gone since the run
                    inputs |= apply_design(spec, {path: value}).inputs
    return inputs


def design_key(design: Any) -> str:
    """Not an evaluation's `id`, which is too short to tell a long study's designs apart for certain."""
    return json.dumps(to_python(design), sort_keys=True, default=str)


def _meaning(spec: Spec, path: str, value: Any) -> str:
    """An alternative stands for what it sets, and a file's name for what the file says."""
    settings = settings_of(spec, path, value)
    meaning = design_key(value)
    if not may_name_files(settings):
        meaning += design_key({setting.path: setting.value for setting in settings})
    else:
        try:
            meaning += design_key(by_contents(apply_design(spec, {path: value})))
        except MismatchError:  # without another knob's value
            meaning += design_key(with_settings(spec.tree, [*settings, Setting("explore", None, spec.tree.place)]))
    return sha256(meaning.encode()).hexdigest()[:16]


def _differences(one: Any, other: Any, path: str = "") -> Iterator[str]:
    if isinstance(one, dict) and isinstance(other, dict):
        for key in one | other:
            yield from _differences(one.get(key), other.get(key), f"{path}.{key}" if path else key)
    elif one != other:
        yield path

"""A front's designs as whole specs, for the run folder and the page."""

import json
from textwrap import indent
from typing import Any

from dse.exploration.evaluation import Evaluation
from dse.exploration.results.front import Front, explored_spec, pinned_spec
from dse.spec.writer import dump_line, dump_yaml


class DesignSpecs:
    """Each spec is the YAML of its sections. YAML is slow to write, and designs share most sections."""

    def __init__(self, front: Front) -> None:
        self._front = front
        self._sections: dict[str, str] = {}
        self._designs: dict[str, list[str]] = {}

    def of_design(self, design: Evaluation) -> list[str]:
        if design.id not in self._designs:
            self._designs[design.id] = self._written(pinned_spec(self._front, design))
        return self._designs[design.id]

    def of_study(self) -> list[str]:
        return self._written(explored_spec(self._front).to_dict())

    def _written(self, spec: dict[str, Any]) -> list[str]:
        texts = []
        for key, value in spec.items():
            if key == "chip" and "generation" in value and value.get("levels"):  # most of a chip's text, and shared
                own = {name: item for name, item in value.items() if name != "generation"}
                texts += [self._section(key, own), indent(self._section("generation", value["generation"]), "  ")]
            else:
                texts.append(self._section(key, value))
        return texts

    def _section(self, key: str, value: Any) -> str:
        if (known := json.dumps([key, value], default=str)) not in self._sections:
            is_nested = isinstance(value, dict | list)
            self._sections[known] = dump_yaml({key: value}) if is_nested else f"{key}: {dump_line(value)}\n"
        return self._sections[known]

"""A Hugging Face `config.json`, with checked values and errors that point at their lines."""

import json
import re
from pathlib import Path
from typing import Any, Self

from dse.spec.cells import shortened
from dse.spec.errors import SpecError
from dse.spec.loader import MODEL_CONFIG
from dse.spec.reader import read_text
from dse.spec.tree import Place
from dse.workload.families.base import MAX_SIZE

USE_ONNX = "export the model to ONNX and use that"
MAX_CONFIG_BYTES = 16 << 20  # tens of thousands of class labels take a few MiB
_TELLS = re.compile(r'"(model_type|architectures?|_class_name|transformers_version)"\s*:')


class Config:
    def __init__(self, text: str, place: Place) -> None:
        self.text, self.place = text, place
        try:
            values = json.loads(text, object_pairs_hook=self._unique)
        except json.JSONDecodeError as error:
            problem = f"not valid JSON: {error.msg.lower()}; check the commas, quotes and brackets"
            raise Place(place.source, error.lineno).error("", problem) from None
        except (ValueError, RecursionError):
            values = None
        if not isinstance(values, dict):
            raise place.error("", "not a model's config; expected one JSON object with a `model_type`")
        self.values: dict[str, Any] = values

    def _unique(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """JSON's readers let the last of two values win in silence."""
        values = dict(pairs)
        for key, value in pairs if len(values) < len(pairs) else ():
            if value is not values[key] and value != values[key]:
                raise self.error(shortened(key), "given twice, with different values; keep one")
        return values

    @classmethod
    def find(cls, path: Path, label: str) -> Self | None:
        """None for a JSON file that is not a model's, and so may be a spec."""
        place = Place(label, folder=path.absolute().parent)
        text = read_text(path, place, MAX_CONFIG_BYTES)
        is_spec = re.search(r'"(workload|chip|family|base|layers)"\s*:', text)
        is_config = _TELLS.search(text) or (path.name.lower() == MODEL_CONFIG and not is_spec)
        return cls(text, place) if is_config else None

    def error(self, key: str, problem: str) -> SpecError:
        matches = re.finditer(rf'(?<![ \t])([ \t]*+)"{re.escape(key)}"\s*:', self.text)
        outermost = min(matches, key=lambda match: len(match[1]), default=None)  # is the least indented
        line = self.text.count("\n", 0, outermost.end()) + 1 if outermost else None
        return Place(self.place.source, line).error(key, problem)

    def get(self, key: str, default: Any = None) -> Any:
        return default if self.values.get(key) is None else self.values[key]

    def size(self, key: str, default: int | None = None, *, least: int = 1) -> int:
        return self._whole(key, self.get(key, default), least)

    def optional_size(self, key: str) -> int | None:
        return None if self.get(key) is None else self.size(key)

    def sizes(self, key: str) -> list[int]:
        if not isinstance(values := self.get(key), list):
            raise self.error(key, "expected a list of whole numbers, one for each stage")
        return [self._whole(key, value, 1) for value in values]

    def side(self, key: str, default: int) -> int:
        """Of a square, which may be written as a pair."""
        sides = set(self.sizes(key)) if isinstance(self.get(key), list) else {self.size(key, default)}
        if len(sides) != 1:
            raise self.error(key, f"only squares can be read from a config; {USE_ONNX}")
        return sides.pop()

    def flag(self, key: str, default: bool) -> bool:
        if (value := self.get(key, default)) not in (True, False):
            raise self.error(key, f"expected true or false, not {json.dumps(value)}")
        return bool(value)

    def require(self, **usual: Any) -> None:
        """Refuse a variant that the families cannot express."""
        for key, value in usual.items():
            if self.get(key, value) != value:
                problem = f"only {json.dumps(value)} can be read from a config; {USE_ONNX}"
                raise self.error(key, problem)

    def _whole(self, key: str, value: Any, least: int) -> int:
        if value is None:
            raise self.error(key, "missing; add it, or use the config that was saved with the model")
        if type(value) not in (int, float) or not least <= value <= MAX_SIZE or value % 1:
            raise self.error(key, f"expected a whole number from {least} to 2^31, not {json.dumps(value)}")
        return int(value)

"""A config's `quantization_config`. A precision describes it only if weights and inputs are narrowed alike."""

from pathlib import Path
from typing import Any

from dse.spec.cells import shortened
from dse.spec.loader import MODEL_CONFIG
from dse.spec.reader import read_text
from dse.spec.tree import Place
from dse.workload.precision import PrecisionName
from dse.workload.readers.model_config import MAX_CONFIG_BYTES, Config

_KEYS = ("quantization_config", "compression_config")  # early compressed-tensors wrote the second
_BESIDE = "hf_quant_config.json"  # ModelOpt's; the config of many of NVIDIA's releases says nothing itself

# By `quant_method`, or by ModelOpt's `quant_algo`.
_METHODS: dict[str, PrecisionName] = {
    **dict.fromkeys(("fp8", "fbgemm_fp8", "fp8_per_channel_per_token"), "fp8"),
    **dict.fromkeys(("nvfp4", "nvfp4_awq"), "fp4"),
}
_FORMATS: dict[str, PrecisionName] = {"float8": "fp8", "float4": "fp4", "int8": "int8"}


def scheme_of(config: Config, path: Path) -> dict[str, Any]:
    """From the config at `path`, or else from the file beside it. Empty for a model that is not quantised."""
    for key in filter(config.get, _KEYS):
        scheme = _map(config, key)
        return scheme | inner if isinstance(inner := scheme.get("quantization"), dict) else scheme
    if path.name.lower() != MODEL_CONFIG or not (beside := path.with_name(_BESIDE)).is_file():
        return {}
    place = Place(str(Path(config.place.source).with_name(_BESIDE)))
    other = Config(read_text(beside, place, MAX_CONFIG_BYTES), place)
    scheme = _map(other, "quantization") if other.get("quantization") else other.values
    return scheme if scheme.get("quant_algo") else {}  # without one, only the cache is quantised


def _map(config: Config, key: str) -> dict[str, Any]:
    if not isinstance(scheme := config.get(key), dict):
        raise config.error(key, "expected a map with a `quant_method`; or remove it")
    return scheme


def quantisation_of(scheme: dict[str, Any]) -> tuple[str, PrecisionName | None]:
    """The method's name, and its precision if it has one."""
    method = str(scheme.get("quant_algo") or scheme.get("quant_method") or "unnamed").strip().lower()
    if method in _METHODS:
        return method, _METHODS[method]
    groups = scheme.get("config_groups")  # as compressed-tensors writes them
    formats = {
        _format(group.get(key) if isinstance(group, dict) else None)
        for group in (groups.values() if isinstance(groups, dict) else ())
        for key in ("weights", "input_activations")
    }
    return shortened(method), formats.pop() if len(formats) == 1 else None


def _format(tensor: object) -> PrecisionName | None:
    return _FORMATS.get(f"{tensor.get('type', 'int')}{tensor.get('num_bits', 8)}") if isinstance(tensor, dict) else None

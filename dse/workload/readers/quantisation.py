"""A config's `quantization_config`. A precision describes it only if weights and inputs are narrowed alike."""

from typing import Any

from dse.spec.cells import shortened
from dse.workload.precision import PrecisionName

# By `quant_method`, or by ModelOpt's `quant_algo`.
_METHODS: dict[str, PrecisionName] = {"fp8": "fp8", "fbgemm_fp8": "fp8", "nvfp4": "fp4"}
_FORMATS: dict[str, PrecisionName] = {"float8": "fp8", "float4": "fp4", "int8": "int8"}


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

"""What a spec says that serving does not read."""

from collections.abc import Iterator

from dse.spec.catalogue import is_users
from dse.spec.paths import get_path, place_at
from dse.study.spec import Spec
from dse.training.plan import Pins
from dse.workload.families.transformer import Transformer

_TRAINING_KEYS = [key for key in Pins.model_fields if key not in ("dp", "tp", "pp", "precision")]
_SAMPLE_KEYS = ("count", "seed")
_LENGTH_KEYS = ("prompt_tokens", "output_tokens", "min_length_ratio")
_OF_ANY_MODEL = ("workload.seq_len", "workload.batch", "workload.global_batch")  # its file states them for other tasks
_AS_SERVED = {"plan.cp": (1,), "plan.ep": (1,), "workload.batch": 1, "mapping.layers": (), "mapping.time_limit": None}


def unread_keys(spec: Spec, model: Transformer) -> Iterator[str]:
    for path, why in _unread(spec, model).items():
        if _is_asked_for(spec, path):
            yield f"`{path}` has no effect on serving; {why}"


def _unread(spec: Spec, model: Transformer) -> dict[str, str]:
    unread = {f"plan.{key}": "it is for training" for key in _TRAINING_KEYS}
    unread |= dict.fromkeys(("workload.batch", "workload.global_batch"), "pin the requests with `plan.concurrency`")
    if model.positions != "learned":  # or it sizes their table
        unread["workload.seq_len"] = "the lengths are `requests.prompt_tokens` and `requests.output_tokens`"
    unread |= dict.fromkeys(("mapping.layers", "mapping.time_limit"), "every layer's mapping is searched to the end")
    if spec.sections.requests.trace:
        unread |= {f"requests.{key}": "the trace gives the requests" for key in (*_LENGTH_KEYS, *_SAMPLE_KEYS)}
    elif not spec.sections.requests.per_second:
        unread |= {f"requests.{key}": "nothing is simulated without `requests.per_second`" for key in _SAMPLE_KEYS}
    return unread


def _is_asked_for(spec: Spec, path: str) -> bool:
    name, _, key = path.partition(".")
    section = getattr(spec.sections, name)
    if section is None or key not in section.model_fields_set or getattr(section, key) == _AS_SERVED.get(path, ...):
        return False
    if not is_users(place_at(spec.tree, path)):
        return False
    return path not in _OF_ANY_MODEL or _changes_a_base(spec, key)


def _changes_a_base(spec: Spec, key: str) -> bool:
    earlier = workload = spec.tree["workload"]
    while (earlier := earlier.base) is not None:
        if get_path(earlier, key) != get_path(workload, key):
            return True
    return False

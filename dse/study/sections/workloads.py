"""A spec's `workloads`: several named workloads, each with its task, its weight and its own pins."""

from collections.abc import Sequence
from functools import cache
from math import exp, fsum, log
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, TypeAdapter

from dse.inference.serving.plan import PlanSection
from dse.inference.serving.requests import Requests
from dse.spec.errors import closest, suggest
from dse.spec.fields import MAX_COUNT, AnyCase, Name
from dse.spec.loader import ITEM_KEYS, MAX_WORKLOADS
from dse.spec.merge import merge
from dse.spec.model import SpecModel, each_checked
from dse.spec.rivals import replaced_by
from dse.spec.tree import Default, Tree, fold, name_of
from dse.study.sections.default_profiles import with_defaults
from dse.study.sections.mapping import MappingOptions
from dse.workload.families import FAMILIES, AnyWorkload, Workload
from dse.workload.readers import with_layers


def _known_task(name: str) -> str:
    from dse.study.tasks import TASKS  # which run specs, and so import this

    if name not in TASKS:
        raise ValueError(f"`{name}` is not a choice here; {suggest(name, TASKS)}")
    return name


TaskName = Annotated[str, AnyCase, AfterValidator(_known_task)]
ReadWorkload = Annotated[AnyWorkload, BeforeValidator(with_layers)]


class Item(SpecModel):
    name: Name = Field(description="in paths and metrics; without another source, also the shipped workload")
    task: TaskName | None = Field(None, description="the spec's unless given")
    weight: Annotated[float, Field(ge=0, le=MAX_COUNT, strict=True)] = Field(
        1, description="its share of the means; at 0 it counts only through its own metrics"
    )
    plan: PlanSection = Field(PlanSection(), description="wins over the spec's, key by key")
    requests: Requests = Field(Requests(), description="win over the spec's, key by key")
    mapping: MappingOptions = Field(MappingOptions(), description="wins over the spec's, key by key")
    software: Any = Field(
        None, description="a profile replaces the spec's; a map without a `base` or a `name` changes it"
    )
    workload: Any = Field(None, description="what its other keys change, in place of `base`")


@cache
def _workload_reader() -> TypeAdapter[Workload]:
    return TypeAdapter(ReadWorkload)


def _read_item(data: object) -> Item:
    if not isinstance(data, Tree):
        raise ValueError("expected a workload's name, or a map such as `{name: bert, base: bert_base, weight: 2}`")
    own, rest = {key: data.get(key) for key in ("name", *ITEM_KEYS)}, workload_of(data)
    for key in list(rest):
        if closest(key, ITEM_KEYS) and not any(key in each.model_fields for each in FAMILIES.values()):
            own[key] = rest.pop(key)  # a slip for one of the item's keys
    item, workload = each_checked(lambda: Item.model_validate(own), lambda: _workload_reader().validate_python(rest))
    return item.model_copy(update={"workload": workload})


Items = Annotated[
    tuple[Annotated[Item, PlainValidator(_read_item)], ...], Field(min_length=1, max_length=MAX_WORKLOADS)
]


def workload_of(item: Tree) -> Tree:
    workload = item.derive()
    for key in ITEM_KEYS:
        workload.pop(key, None)
    return workload


def find_item(tree: Tree, name: object) -> Tree | None:
    items = tree.get("workloads")
    if not isinstance(items, list) or not isinstance(name, str):
        return None
    return next((item for item in items if name_of(item) and fold(name_of(item)) == fold(name)), None)


def usual_task(has_network: bool) -> str:
    return "train" if has_network else "map"


def alone(tree: Tree, item: Tree) -> Tree:
    """The spec with this item as its one `workload`. The item's pins win over the spec's, key by key."""
    single = tree.derive()
    del single["workloads"]
    single.put("workload", workload_of(item), item.place)
    for key in ("task", "plan", "requests", "mapping"):
        if (own := item.get(key)) is not None:
            single.put(key, _over(tree.get(key), own), item.places[key])
    is_claimed = any(fold(each.get("task")) == "infer" for each in tree["workloads"] if isinstance(each, Tree))
    if is_claimed and not (single.get("task") or item.get("requests")):  # the spec's `requests` are for those others
        single.put("task", usual_task(bool(tree.get("network"))), Default.at(item.place))
    if isinstance(own := item.get("requests"), Tree):
        single["requests"] = single["requests"].derive()
        for way in {way for key, value in own.items() for way in replaced_by(f"requests.{key}", value)} - own.keys():
            single["requests"].pop(way, None)
    if (software := item.get("software")) is not None:
        if isinstance(software, Tree) and "name" not in software:  # no whole profile, but changes to the spec's
            shared = with_defaults(tree, ["software"])["software"]
            software = merge(shared, software, "software") if isinstance(shared, Tree) else shared
        single.put("software", software, item.places["software"])
    return single


def _over(shared: Any, own: Any) -> Any:
    if not (isinstance(shared, Tree) and isinstance(own, Tree)):
        return own
    both = shared.derive()
    for key, value in own.items():
        if value is not None:
            both.put(key, value, own.places[key])
    return both


def geometric_mean(weighted: Sequence[tuple[float, float]]) -> float:
    """Of values with their weights. Equal values, such as a chip's area, give exactly that value; a zero gives zero."""
    values = [value for value, _ in weighted]
    if len(set(values)) == 1 or min(values) <= 0:
        return min(values)
    return exp(fsum(weight * log(value) for value, weight in weighted) / fsum(weight for _, weight in weighted))

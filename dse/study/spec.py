"""The whole spec, validated, and the one way to load it."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, model_validator

from dse.hardware.chip import Chip
from dse.hardware.datasheet import complete_chip, read_chip, with_generation
from dse.hardware.generation import Generation
from dse.hardware.inherit import rescale_inherited
from dse.hardware.links import Links
from dse.hardware.silicon import Silicon
from dse.hardware.software import Software
from dse.hardware.system import System
from dse.hardware.technology import Technology
from dse.hardware.tiers import MAX_TIERS, Devices, Tier, TierSpec, resolve_tiers
from dse.inference.serving.plan import PlanSection
from dse.inference.serving.requests import Requests
from dse.mapper import Objective
from dse.network.options import CollectiveOptions
from dse.spec.errors import Faults, MismatchError, SpecError
from dse.spec.fitted import standing_alone, without_lapsed_covers
from dse.spec.loader import FORMAT, Setting, apply_settings, left_out_if_faulty, load_tree
from dse.spec.model import FieldError, FieldMismatchError, SpecModel, check_unique, remembered, validate
from dse.spec.paths import get_path, is_within
from dse.spec.rivals import ARRIVAL_KEYS, overrules
from dse.spec.sources import Inputs
from dse.spec.tree import Carried, Default, Place, Tree, fold, name_of, to_python
from dse.study.origins import entries_of, rows_of, sources_of
from dse.study.sections.alternatives import expanded, knobs_of, paths_set_by
from dse.study.sections.default_profiles import PROFILES, fixed_profiles, with_defaults, with_settings
from dse.study.sections.explore import Question
from dse.study.sections.knob_parts import knobs_written_out
from dse.study.sections.mapping import MappingOptions
from dse.study.sections.overrides import default_task, for_task, unvaried, with_workload
from dse.study.sections.trace_paths import with_whole_knobs, with_whole_paths
from dse.study.sections.workloads import Items, ReadWorkload, TaskName, alone, workload_of
from dse.workload.families import Workload
from dse.workload.readers import read_spec_or_model, with_layers


class Sections(SpecModel):
    """A spec's keys. Each command says which of the optional ones it needs."""

    format: Annotated[int, Field(ge=1, le=FORMAT)] = Field(FORMAT, description="of the file")
    chip: Chip | None = Field(None, description="one device")
    generation: Generation | None = Field(None, description="in a profile's own file, which has no chip")
    devices: Devices | None = Field(
        None, description="the product of the tiers' sizes, one of which may then be `auto`"
    )
    network: tuple[TierSpec, ...] = Field(
        (), max_length=MAX_TIERS, description="its tiers, innermost first; left out for one chip"
    )
    scale_up: Links | None = Field(None, description="the links of the tiers that need no NIC")
    scale_out: Links | None = Field(None, description="the links of the tiers that devices reach through NICs")
    collectives: CollectiveOptions = Field(CollectiveOptions(), description="what is pinned of how they run")
    software: Software = Field(description="the stack; `general` on a GPU and `ideal` on other chips unless given")
    technology: Technology = Field(
        description="the constants of area, energy and price; the shipped `technology` unless given"
    )
    workload: ReadWorkload | None = Field(None, description="the network to run, with its batch and budget")
    workloads: Items = Field((), description="several weighted ones, in place of `workload`")
    task: TaskName | None = Field(
        None, description="what studies and comparisons evaluate; follows from `requests` and `network` unless given"
    )
    plan: PlanSection = Field(
        PlanSection(), description="what is pinned, each key as a value or a list to choose from; the rest is searched"
    )
    requests: Requests = Field(Requests(), description="what clients ask of a served model")
    mapping: MappingOptions = Field(MappingOptions(), description="how layers are mapped")
    explore: Question | None = Field(None, description="a study: what varies, what is optimised and what must hold")

    @model_validator(mode="before")
    @classmethod
    def _generation_is_the_chips(cls, data: Any) -> Any:
        if data.get("generation") is not None and data.get("chip") is not None:
            raise FieldError(
                "generation", problem="this is part of the chip; name it there, as `dse show h100_sxm` does"
            )
        return data

    @model_validator(mode="before")
    @classmethod
    def _has_one_workload_or_a_list(cls, data: Any) -> Any:
        if data.get("workload") is not None and data.get("workloads") is not None:
            mend = "add it to that list, or change one of them by a path such as `workloads.NAME.batch`"
            raise FieldError("workload", problem=f"the spec has `workloads`; {mend}")
        return data

    @model_validator(mode="after")
    def _items_have_their_own_names(self) -> "Sections":
        check_unique("network", [tier.name for tier in self.network])
        check_unique("workloads", [item.name for item in self.workloads])
        if self.workloads and not any(item.weight for item in self.workloads):
            raise FieldMismatchError("workloads", problem="every `weight` is 0; raise one")
        return self


class Spec:
    """A valid spec, as the models read it. Asking for a part that is missing blames the spec."""

    def __init__(self, tree: Tree) -> None:
        tree = with_whole_paths(tree)
        sections = _sections_of(tree)
        if sections.chip and tree["chip"].base is not None:
            tree = tree.derive()
            tree["chip"] = rescale_inherited(tree["chip"], sections.technology)
            sections = sections.model_copy(update={"chip": read_chip(tree["chip"])})
        self.tree, self.sections = tree, sections
        radix = sections.technology.links.switch_radix
        try:
            self.tiers: tuple[Tier, ...] = resolve_tiers(sections.network, sections.devices, radix)
        except FieldError as error:
            raise MismatchError(str(tree.error(error.path, str(error)))) from None
        if self._has_items_software:
            _ = self.members  # which checks it

    @property
    def _has_items_software(self) -> bool:
        return any(item.software is not None for item in self.sections.workloads)

    def with_sections(self, sections: Sections) -> "Spec":
        """With other constants, unchecked and at no cost: for a fit's trials. Its `tree` keeps the old ones."""
        spec = Spec.__new__(Spec)
        spec.tree, spec.sections, spec.tiers = self.tree, sections, self.tiers
        return spec

    def written(self) -> Tree:
        """The tree that loads as this spec with no other file, and gives a study of it the same designs."""
        knobs = [fold(path) for path in self.varied_paths]
        tree = with_defaults(self.tree, fixed_profiles([*knobs, *["software.collectives"] * self._has_items_software]))
        tree.put("format", FORMAT, tree.places["format"] if tree.get("format") else Default.at(tree.place))
        if self.sections.chip and "chip.execution" not in knobs:
            tree["chip"] = with_generation(tree["chip"])
        if generation := get_path(tree, "chip.generation"):
            tree["chip"] = tree["chip"].derive()
            tree["chip"]["generation"] = without_lapsed_covers(generation)
        # A knob on an open size needs the ONNX file itself.
        needs_file = any(knob.startswith(("workload.", "workloads.")) and ".sizes" in knob for knob in knobs)
        tree["workload"] = (_with_whole_file if needs_file else _with_layers_read)(tree.get("workload"))
        if self.members:
            tree["workloads"] = list(map(_with_whole_file if needs_file else _item_with_layers_read, tree["workloads"]))
        return with_whole_knobs(tree)

    def to_dict(self) -> dict[str, Any]:
        tree = self.written()
        data = {key: to_python(tree[key]) for key in Sections.model_fields if tree.get(key) is not None}
        for holder, plain in ((tree, data), (tree.get("chip") or {}, data.get("chip", {}))):
            plain |= {key: standing_alone(holder[key]) for key in ("generation", *PROFILES) if holder.get(key)}
        if self.sections.explore and self.sections.explore.vary:
            data["explore"]["vary"] |= knobs_written_out(tree, lambda settings: self.changed(settings).to_dict())
        for item, plain in zip(tree.get("workloads") or (), data.get("workloads", ()), strict=True):
            plain |= {"software": standing_alone(item["software"])} if name_of(item.get("software")) else {}
        return data

    def __repr__(self) -> str:
        parts = {"chip": self.sections.chip, "workload": self.sections.workload}
        shown = [f"{key}={part.name!r}" for key, part in parts.items() if part]
        return f"Spec({', '.join(shown + [f'workloads={list(self.members)}'] * bool(self.members))})"

    def changed(self, settings: Iterable[Setting]) -> "Spec":
        return Spec(with_settings(self.tree, list(settings)))

    @property
    def varied_paths(self) -> list[str]:
        """Those that the study's knobs and their alternatives set."""
        knobs = self.sections.explore.vary if self.sections.explore else ()
        return [path for knob in knobs_of(self.tree) if knob in knobs for path in paths_set_by(self.tree, knob)]

    @cached_property
    def members(self) -> dict[str, "Spec"]:
        """For each of `workloads`, the spec that has it alone."""
        members = {}
        for item, written in zip(self.sections.workloads, self.tree.get("workloads") or (), strict=True):
            own: dict[str, Any] = {"workloads": (), "workload": item.workload, "task": item.task or self.sections.task}
            for key, pins in (("plan", item.plan), ("requests", item.requests), ("mapping", item.mapping)):
                given = {name: getattr(pins, name) for name in pins.model_fields_set}
                own[key] = getattr(self.sections, key).model_copy(update=given)
            if any(getattr(item.requests, way) for way in ARRIVAL_KEYS):
                own["requests"] = own["requests"].model_copy(update=item.requests.model_dump(include=set(ARRIVAL_KEYS)))
            single = alone(self.tree, written)
            own["task"] = own["task"] or single.get("task")
            if item.software is not None:
                own |= _with_software_of(single, item.name)
            members[item.name] = self.with_sections(self.sections.model_copy(update=own))
            members[item.name].tree = single
        return members

    @property
    def inputs(self) -> Inputs:
        traces = self.sections.requests.trace, *(item.requests.trace for item in self.sections.workloads)
        return Inputs((self.tree,), tuple(Path(trace) for trace in traces if trace))

    @property
    def task(self) -> str:
        return self.sections.task or default_task(
            self.tree, bool(self.sections.requests.model_fields_set), bool(self.tiers)
        )

    @property
    def workload(self) -> Workload:
        if self.members:
            raise self.tree.error(["workloads"], "one `workload` is needed here; pass `--workload` a name or a file")
        if self.sections.workload is None:
            raise self.tree.error(["workload"], "missing; add one, or pass `--workload resnet50`")
        return self.sections.workload

    @cached_property
    def silicon(self) -> Silicon:
        if self.sections.chip is None:
            raise self.tree.error(["chip"], "missing; add one, such as `chip: h100_sxm`")
        return Silicon(self.sections.chip, self.sections.technology)

    @cached_property
    def software(self) -> Software:
        """With the options that it says to `use`."""
        return self.sections.software.with_options(self.sections.software.use)

    @property
    def system(self) -> System:
        return System(self.silicon, self.tiers)

    def objective(self, task: str) -> Objective:
        """Kernel libraries, training and inference go for speed; a loop nest mapped alone weighs energy too."""
        is_timed = task != "map" or self.silicon.chip.execution == "waves"
        return self.sections.mapping.objective or ("latency" if is_timed else "edp")


class LoadedSpec:
    """What `dse.load` returns. Every function of the library takes one in place of a name, a path or a dict."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec

    def to_dict(self) -> dict[str, Any]:
        """The spec with every part written out. It loads as the same spec."""
        return self._spec.to_dict()

    def rows(self) -> list[dict[str, Any]]:
        """Each value's `path`, its `value` in `unit` and as `text`, its `origin`, `source` and the `comment` there."""
        return list(rows_of(entries_of(self._spec)))

    def sources(self) -> dict[str, list[str]]:
        """The opening lines of each shipped file behind the spec, which spell out the sources that comments name."""
        return sources_of(entries_of(self._spec))

    def __repr__(self) -> str:
        return f"Loaded{self._spec!r}"


Source = str | PathLike[str] | Mapping[str, Any] | LoadedSpec


def load_spec(
    source: Source,
    workload: Source | None = None,
    set: Mapping[str, Any] | None = None,
    flags: Iterable[Setting] = (),
    task: str | None = None,
) -> Spec:
    """`workload` replaces the spec's, or picks one of its `workloads`. A change to a path that is varied pins it.

    A `task` leaves one `workload` in place of `workloads`.
    """
    if not isinstance(set or {}, Mapping):
        raise SpecError("`set` takes a dict from dotted paths to values, such as {'devices': 64}")
    settings = [Setting(str(path), value, Place("--set")) for path, value in (set or {}).items()] + list(flags)
    if isinstance(source, LoadedSpec) and workload is None and not settings and not (task and source._spec.members):
        return source._spec
    if not isinstance(source, str | PathLike | Mapping | LoadedSpec):
        raise SpecError(f"a spec is a name, a path, a dict or what `dse.load` returns, not a {type(source).__name__}")
    tree = source._spec.tree if isinstance(source, LoadedSpec) else _read(source, workload is None and not settings)
    if isinstance(workload, LoadedSpec):
        if workload._spec.sections.workload is None:
            raise SpecError("`workload`: this spec has no single `workload` to take; name one, such as 'resnet50'")
        workload = workload._spec.tree["workload"]
    if workload is not None:
        tree = with_workload(tree, workload)
    meant = expanded(tree, settings)
    tree = unvaried(tree, lambda path: any(overrules(each.path, each.value, path) for each in settings + meant))
    if task:
        listed = [setting for setting in meant if is_within(setting.path, "workloads")]
        tree = for_task(apply_settings(tree, listed, read_spec_or_model), task)
        meant = [setting for setting in meant if not is_within(setting.path, "workloads")]
    return Spec(with_settings(tree, meant))


def given_layers(mapping: str | PathLike[str] | Mapping[str, Any], place: Place) -> Any:
    """The `mapping.layers` of a saved spec, or of a file or dict that holds only that section."""
    section = apply_settings(Tree(place), [Setting("mapping", mapping, place)], read_spec_or_model)["mapping"]
    if not isinstance(section, Tree) or "layers" not in section:
        raise place.error("", "this gives no `layers`; write a file with `--out FILE.yaml`")
    return section["layers"]


def _read(source: str | PathLike[str] | Mapping[str, Any], is_final: bool) -> Tree:
    """Where a part cannot be loaded, the others are still checked, unless they are about to change."""
    faults = Faults()
    with faults.noted():
        tree = load_tree(source, read_spec_or_model, faults)
        if faults and is_final:
            _sections_of(with_whole_paths(tree))
    faults.raise_any()
    return tree


def _sections_of(tree: Tree) -> Sections:
    faults, complete = Faults(), tree.derive()
    if isinstance(own := tree.get("technology"), Tree) and own.base is None and "scaling" not in own:
        problem = "this is only part of one; to change the usual values, add `base: technology`"
        faults.append(tree.error(["technology"], problem))
        del complete["technology"]
    complete = with_defaults(complete)
    for key, model in (("software", Software), ("technology", Technology), ("scale_up", Links), ("scale_out", Links)):
        if complete.get(key) is not None:
            complete[key] = remembered(model, complete[key])
    if isinstance(tree.get("chip"), Tree):
        with left_out_if_faulty(complete, "chip", faults):
            complete["chip"] = complete_chip(tree["chip"], faults)
    with faults.noted():
        sections = validate(Sections, complete)
    faults.raise_any()
    return sections


def _with_software_of(single: Tree, name: str) -> dict[str, Any]:
    """One item's software, and the links whose defaults follow it."""
    stack = with_defaults(single)
    for key in stack.keys() - set(PROFILES):
        del stack[key]
    try:
        sections = _sections_of(stack)
    except SpecError as error:
        raise type(error)(str(error).replace("`software", f"`workloads.{name}.software")) from None
    return {key: getattr(sections, key) for key in ("software", "scale_up", "scale_out")}


def _with_whole_file(workload: Tree | None) -> Tree | None:
    if workload is None or "file" not in workload:
        return workload
    workload = workload.derive()
    workload["file"] = str((workload.places["file"].folder / workload["file"]).absolute())
    return workload


def _item_with_layers_read(item: Tree) -> Tree:
    workload = workload_of(item)
    if (read := _with_layers_read(workload)) is None or read is workload:
        return item
    for key in item.keys() - workload.keys():
        read.put(key, item[key], item.places[key])
    return read


def _with_layers_read(workload: Tree | None) -> Tree | None:
    if workload is None or (keys := with_layers(workload)) is workload:
        return workload
    tree, read = Tree(workload.place), Carried.of(workload.places["file"], "read from the ONNX file")
    for key, value in keys.items():
        tree.put(key, value, workload.places[key] if value is workload.get(key) else read)
    return tree

"""What a spec says that a forward pass cannot obey, and the constants that it borrows from another chip."""

from collections.abc import Iterable, Iterator

from dse.hardware.forward_stack import LoopNestLibrary
from dse.hardware.software import Software
from dse.spec.fitted import fitted_values
from dse.spec.paths import place_at
from dse.spec.tree import fold, tidy_key
from dse.study.sections.default_profiles import with_defaults
from dse.study.spec import Spec
from dse.study.validated import beyond_measured

_READ = {"forward", "kernels", "kernel_launch", "runtime_memory"}  # of the software, by a pass


def forward_warnings(spec: Spec) -> Iterator[str]:
    sections = spec.sections
    for key in ("dp", "tp", "pp", "cp", "ep"):
        if max(getattr(sections.plan, key), default=1) > 1:
            yield f"`plan.{key}` has no effect: a forward pass runs on one chip"
    if sections.requests.model_fields_set:
        yield f"`requests` has no effect: {spec.workload.name} writes no text, so it runs `workload.batch` samples once"
    if sections.mapping.layers:
        yield "`mapping.layers` is for `dse map`; here every layer's mapping is searched"
    yield from idle_options(sections.software, sections.software.use)
    yield from borrowed_library(spec)
    yield from beyond_measured("samples in a batch", spec.workload.batch)


def idle_options(software: Software, names: Iterable[str]) -> Iterator[str]:
    for name in map(tidy_key, names):
        if name in software.options and _READ.isdisjoint(software.option(name).model_fields_set):
            mend = "; a compiled one is the profile `pytorch_compiled_nchw`" * (name == "compile")
            yield f"the option `{name}` has no effect on a forward pass{mend}"


def borrowed_library(spec: Spec) -> Iterator[str]:
    """A library's losses belong to the chip on which they were fitted."""
    chip = spec.silicon.chip
    if chip.generation or spec.software.forward.loop_nest == LoopNestLibrary():
        return
    profile = with_defaults(spec.tree, ["software"])["software"]
    fitted = fitted_values(profile)
    places = (place_at(profile, f"forward.loop_nest.{key}") for key in LoopNestLibrary.model_fields)
    for fit in dict.fromkeys(fitted[place].fit for place in places if place in fitted):
        if fit.covers and all(fold(cover.chip) != fold(chip.name) for cover in fit.covers):
            chips = " and ".join(cover.chip for cover in fit.covers)
            yield (
                f"`software.forward.loop_nest` was fitted on {chips}, not on {chip.name}; "
                "set its keys, fit them with `dse calibrate`, or use `software: ideal`"
            )

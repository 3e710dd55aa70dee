"""What a spec says that a forward pass cannot obey, and the constants that it borrows from another chip."""

from collections.abc import Iterable, Iterator

from dse.hardware.forward_stack import LoopNestLibrary
from dse.hardware.software import Software
from dse.inference.layer_runs import DATA, steps_of
from dse.spec.fitted import fitted_values
from dse.spec.paths import get_path, place_at
from dse.spec.tree import fold, tidy_key
from dse.study.sections.default_profiles import with_defaults
from dse.study.spec import Spec
from dse.study.validated import beyond_measured
from dse.workload.einsum import Einsum, Role
from dse.workload.families.custom import Custom
from dse.workload.graph import Graph

_READ = {"forward", "kernels", "kernel_launch", "runtime_memory"}  # of the software, by a pass
_FAR_MORE = 2  # times what its source wrote
_OPERANDS: tuple[Role, ...] = ("inputs", "weights")


def forward_warnings(spec: Spec) -> Iterator[str]:
    sections = spec.sections
    if sections.requests.model_fields_set:
        yield f"`requests` has no effect: {spec.workload.name} writes no text, so it runs `workload.batch` samples once"
    if sections.mapping.layers:
        yield "`mapping.layers` is for `dse map`; here every layer's mapping is searched"
    if isinstance(spec.workload, Custom) and not get_path(spec.tree, "workload.file"):  # the others' shapes are derived
        yield from unchained(spec.workload.graph)
    yield from idle_options(sections.software, sections.software.use)
    yield from borrowed_library(spec)
    yield from beyond_measured("samples in a batch", spec.workload.batch)


def unchained(graph: Graph) -> Iterator[str]:
    """One warning for all the products that read far more than their sources wrote."""
    steps, found = {step.output: step for step in steps_of(graph)}, dict[str, str]()
    for step in steps.values():
        for source, role in zip(step.reads, _OPERANDS, strict=False):
            if source == DATA or not isinstance(step.op, Einsum):
                continue
            read, writer = step.op.unpadded_words(role), steps[source]
            if read >= _FAR_MORE * writer.output_words:
                gap = f"reads at least {read:,} words a sample, but `{writer.name}` writes {writer.output_words:,}"
                found.setdefault(step.name, f"`{step.name}` {gap}")
    if found:
        first, *others = found.values()
        likewise = f" (likewise {len(others):,} more)" * bool(others)
        yield f"the layers' shapes do not chain: {first}{likewise}; check their sizes"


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

"""The public functions.

Each takes a spec as a shipped name, a path, a dict or a loaded value. `workload` replaces the spec's workload and
drops its plan; `set` maps dotted paths to new values.
"""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any

from dse.calibration.fit.outcome import Calibration
from dse.calibration.fit.recipe import Recipe, References, listed
from dse.calibration.fit.repeat import RepeatedFits, repeat_fits
from dse.calibration.prediction import Prediction, predict_cases
from dse.calibration.profiles import read_parts
from dse.calibration.table import TableSource
from dse.exploration.evaluation import Evaluation, OwnMetrics
from dse.exploration.results.front import Front
from dse.exploration.run import Run
from dse.exploration.workers.dispatch import evaluator
from dse.mapper.budget import Budget
from dse.report.exports import export_evaluations, export_result, names_export
from dse.report.files import write_data, write_text
from dse.report.profiles import fit_and_write
from dse.report.run_folder import RunFolder, write_run
from dse.report.stored_run import read_run
from dse.spec.catalogue import or_example
from dse.spec.errors import Interrupted, SpecError
from dse.spec.fields import with_unit
from dse.spec.loader import Setting
from dse.spec.tree import Place
from dse.study.collective.sizes import Sizes, read_sizes
from dse.study.collective.task import CollectiveResult, CollectiveSweep, run_collective
from dse.study.comparison import compare_systems
from dse.study.comparison.result import Comparison, WorkloadComparisons
from dse.study.comparison.systems import read_sides
from dse.study.infer.forward import ForwardResult
from dse.study.infer.serving_result import ServingResult
from dse.study.infer.task import infer_workload
from dse.study.map.result import MapResult
from dse.study.map.task import map_workload
from dse.study.network import NetworkResult, analyse_tiers, read_packet
from dse.study.result import Result, as_answer, with_inputs
from dse.study.spec import LoadedSpec, Source, given_layers, load_spec
from dse.study.train.task import TrainResult, train_workload

_Changes = Mapping[str, Any] | None
_LAYOUTS_SHOWN = 5


def load(spec: Source, *, workload: Source | None = None, set: _Changes = None) -> LoadedSpec:
    """Read and check a spec. `to_dict()` gives it with every part written out."""
    return LoadedSpec(load_spec(spec, workload, set))


def map_layers(
    spec: Source,
    *,
    workload: Source | None = None,
    set: _Changes = None,
    objective: str | None = None,
    layer: str | None = None,
    front: bool = False,
    method: str | None = None,
    time_limit: float | str | None = None,
    mapping: str | PathLike[str] | Mapping[str, Any] | None = None,
) -> MapResult:
    """The best mapping of each layer, or of one `layer`, on one chip, for `energy`, `latency` or `edp`.

    `front` adds each layer's whole trade-off between time and energy. `mapping` names saved mappings to evaluate in
    place of a search. `time_limit`, a quantity or seconds, returns the best so far. So does
    Ctrl-C, as the `result` of `dse.Interrupted`.
    """
    flags = [
        ("mapping.layers", None if mapping is None else given_layers(mapping, Place("--mapping")), "--mapping"),
        ("mapping.objective", objective, "--objective"),
        ("mapping.method", method, "--method"),
        ("mapping.time_limit", with_unit(time_limit, "s"), "--time-limit"),
    ]
    settings = [Setting(path, value, Place(flag)) for path, value, flag in flags if value is not None]
    loaded, budget = load_spec(spec, workload, set, settings, task="map"), Budget()
    result = as_answer(map_workload(loaded, layer, front, budget), loaded)
    if budget.interrupted:
        raise Interrupted(result)
    return result


def collective(
    spec: Source,
    kind: str,
    size: Sizes,
    *,
    factor: float = 2,
    ranks: int | None = None,
    stride: int = 1,
    workload: Source | None = None,
    set: _Changes = None,
) -> CollectiveResult | CollectiveSweep:
    """One collective over all devices, or over `ranks` of them `stride` apart.

    `size`, a quantity or a number of bytes, is the larger buffer on one rank, as in nccl-tests. Several sizes, or
    a range such as `1KiB..1GiB` in steps of `factor`, give a row for each.
    """
    loaded = load_spec(spec, workload, set)
    return with_inputs(run_collective(loaded, kind, read_sizes(size, factor), ranks, stride), loaded)


def describe_network(
    spec: Source,
    *,
    traffic: str = "uniform",
    packet: str | float = 0,
    hop_delay: str | float | None = None,
    endpoint_delay: str | float | None = None,
    workload: Source | None = None,
    set: _Changes = None,
) -> NetworkResult:
    """Each tier's hops, bisection, parts, price and power, and its saturation and zero-load latency under `traffic`.

    That latency is of a `packet` of this size. The two delays, quantities or seconds, replace the tiers' `latency`.
    """
    loaded = load_spec(spec, workload, set)
    return with_inputs(analyse_tiers(loaded, traffic, read_packet(packet, hop_delay, endpoint_delay)), loaded)


def train(spec: Source, *, workload: Source | None = None, set: _Changes = None) -> TrainResult:
    """The fastest training plan that obeys the spec's `plan` and fits in memory."""
    loaded = load_spec(spec, workload, set, task="train")
    return as_answer(train_workload(loaded, _LAYOUTS_SHOWN, advises=True), loaded)


def infer(spec: Source, *, workload: Source | None = None, set: _Changes = None) -> ForwardResult | ServingResult:
    """A network's latency and energy on one chip, or the best way to serve a language model the spec's `requests`.

    Ctrl-C gives a network's best mappings so far, as the `result` of `dse.Interrupted`.
    """
    loaded, budget = load_spec(spec, workload, set, task="infer"), Budget()
    result = as_answer(infer_workload(loaded, in_detail=True, budget=budget), loaded)
    if budget.interrupted:
        raise Interrupted(result)
    return result


def compare(
    *specs: Source | Sequence[Source],
    workload: Source | None = None,
    set: _Changes = None,
    labels: Sequence[str] | None = None,
) -> Comparison | WorkloadComparisons:
    """Two or more systems on the same work: each at its own best plan and precision, and all at one configuration.

    A path in `set` changes them all, and `SYSTEM:PATH` one, named by its label or by its place from 1.
    A spec's several `workloads` are compared one by one.
    """
    sources: list[Any] = [one for each in specs for one in (each if isinstance(each, list | tuple) else [each])]
    return compare_systems(read_sides(sources, labels, workload, set))


def explore(
    spec: Source,
    *,
    workload: Source | None = None,
    set: _Changes = None,
    out: str | PathLike[str] | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    metrics: OwnMetrics | None = None,
    resume: bool = False,
    force: bool = False,
    client: Any = None,
    scheduler: str | None = None,
) -> Front:
    """The Pareto front of a spec's `explore` section. The same seed gives the same front on any number of workers.

    `out` names a folder for the exports and the store. `resume` uses the evaluations stored there, and `force` replaces
    another study. `progress` is called with the designs done and the budget. `metrics` adds functions of an evaluation.
    `scheduler`, an address, or a Dask `client` takes the place of `workers`. Ctrl-C raises `dse.Interrupted`, whose
    `result` is the front so far, or None.
    """
    run = None
    try:
        loaded = load_spec(spec, workload, set)
        run = Run(loaded, seed, metrics or {}, progress)
        if out is None and resume:
            raise SpecError("`resume` continues the study in a folder; name that with `out`")
        if out is not None and names_export(Path(out)):
            raise SpecError(f"`out` names the run's folder; to write the front as `{out}`, pass it to `dse.export`")
        folder = None if out is None else RunFolder(Path(out), run.identity(), resume, force)
        with ExitStack() as stack:
            with evaluator(loaded, run.budget, workers, client, scheduler) as evaluate_all:
                run.begin()
                front = run.search(evaluate_all, stack.enter_context(folder.opened()) if folder else None)
            if folder:
                write_run(front, folder.path)
    except KeyboardInterrupt:
        raise Interrupted(run and run.front("interrupted")) from None
    return front


def load_front(folder: str | PathLike[str]) -> Front:
    """The front of a finished run, from its folder, with the figures of the release that evaluated it."""
    return read_run(Path(folder))


def predict(
    table: TableSource, *, where: str | Iterable[str] = (), set: _Changes = None, profile: References = ()
) -> Prediction:
    """A prediction for each row of a CSV file or a list of dicts, and the errors where rows were measured.

    `where` keeps some rows, as in `gpu=a,b` or `source!=x`. `set` changes each row's spec. `profile` names what
    `calibrate` wrote, which replaces the profile that it was fitted from.
    """
    return predict_cases(Recipe.given(where, set, profile).cases(table))


def calibrate(
    table: TableSource,
    *,
    where: str | Iterable[str] = (),
    set: _Changes = None,
    profile: References = (),
    out: str | PathLike[str] | None = None,
    source: str = "",
    repeat: References = (),
    write: bool = False,
) -> Calibration | RepeatedFits:
    """Fit the constants that a table's measured rows depend on. The first arguments are those of `predict`.

    `out` names a `.yaml` file for the profile, or a folder for several, and `source` says there who measured the rows.
    `repeat` names profiles whose recorded fits are done again; then `table` is the folder of their tables, and `write`
    updates them in place.
    """
    if repeated := listed(repeat):
        given = {"where": where, "set": set, "profile": profile, "out": out, "source": source}
        if flag := next((name for name, value in given.items() if value), None):
            raise SpecError(f"--{flag}: --repeat follows the recorded recipe; remove one of the two")
        if not isinstance(table, str | PathLike):
            raise SpecError("with `repeat`, name the folder that holds the measured tables")
        repetition, texts = repeat_fits(or_example(Path(table)), read_parts(repeated, "--repeat"), write)
        for path, text in texts.items():
            write_text(path, text)
        return repetition
    if write:
        raise SpecError("--write: it updates the profiles that --repeat names; for a new profile, use --out FILE.yaml")
    return fit_and_write(table, Recipe.given(where, set, profile, source), None if out is None else Path(out))


def export(result: Result | Sequence[Evaluation] | dict[str, Any], path: str | PathLike[str]) -> None:
    """Write a result as `.csv`, `.parquet` or `.json`, or a study's evaluations as `.csv` or `.parquet`.

    A converted spec is `.yaml` or `.json`.
    A front may also be `.html`, and mapped layers `.yaml`: the whole spec, with their mappings given.
    A front, or predictions against their measurements, may be drawn as `.png`, `.svg` or `.pdf`.
    A training plan may be Megatron-LM's arguments, as `.sh`, or one step for Perfetto, as `.trace.json`.
    """
    if isinstance(result, Result):
        for departure in export_result(result, Path(path)):
            warnings.warn(departure, stacklevel=2)
    elif isinstance(result, dict):
        write_data(Path(path), result)
    elif isinstance(result, Sequence) and all(isinstance(each, Evaluation) for each in result):
        export_evaluations(result, Path(path))
    else:
        given = f"list of {type(result[0]).__name__}" if isinstance(result, list) else type(result).__name__
        raise SpecError(f"`export` takes a result itself, or a list of evaluations, not a {given}")

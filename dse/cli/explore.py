import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

import dse
from dse.cli.answers import answer
from dse.cli.options import JsonOption, SetOption, SpecArgument, WorkloadOption, changes, report, warn


def explore(
    spec: SpecArgument,
    workload: WorkloadOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the exports go; runs/SPEC unless given.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same front.")] = 0,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Processes; one a core, up to 8, unless given.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Use the evaluations that the folder holds.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace whatever study the folder holds.")] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Evaluate on this Dask scheduler's workers.")
    ] = None,
    exports: Annotated[
        list[Path] | None,
        typer.Option("--export", metavar="FILE", help="Also write the front here, as in front.pdf. Repeatable."),
    ] = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Search the spec's design space for its Pareto front, or show that of a run's folder.

    Ctrl-C gives the front so far, and loses nothing.
    """
    try:
        from dse.exploration.results.front import Front
        from dse.report.exports import check_export, names_export
        from dse.report.files import check_not_input
        from dse.report.run_folder import EXPORTS, SPEC, default_folder
        from dse.report.stored_run import is_run_folder
        from dse.report.terminal.front import print_front
        from dse.spec.catalogue import find_shipped

        for path in exports or ():
            check_export(Front, path)
            check_not_input(path, [Path(name) for name in (spec, workload) if name])
        if out and names_export(out):
            raise dse.SpecError(f"--out: it names the run's folder; to write the front as `{out}`, use --export")
        is_run = bool(workload or out or seed or workers or resume or force or scheduler or assignments)
        if is_run_folder(Path(spec)) and not (is_run and find_shipped(spec)):
            if is_run:
                raise dse.SpecError(f"{spec}: a run's folder is only shown; to run its study, name {Path(spec, SPEC)}")
            answer(lambda: dse.load_front(spec), print_front, exports, as_json)
            return
        loaded = dse.load(spec, workload=workload, set=changes(assignments))
        folder = out or Path("runs", "-".join(Path(name).stem for name in (spec, workload) if name))
        if names_export(folder):  # after a spec such as `study.json.gz`
            folder = folder.with_suffix("")
        if out is None and (resume or not force):
            folder, why = default_folder(folder, loaded, seed, resume)
            warn([f"{why}, so this run goes to {folder}"] if why else [])
        for path in exports or ():
            if path.resolve() in [(folder / name).resolve() for name in EXPORTS]:
                raise dse.SpecError(f"--export: the run writes `{path}` itself; name another file")
        with _progress_bar() as progress:
            front = dse.explore(
                loaded,
                out=folder,
                seed=seed,
                workers=workers,
                progress=progress,
                resume=resume,
                force=force,
                scheduler=scheduler,
            )
    except KeyboardInterrupt as interrupt:
        if isinstance(interrupt, dse.Interrupted) and interrupt.result:
            report(interrupt.result, as_json, print_front)
        interrupt.add_note("To continue, run the same command with --resume.")
        raise
    report(front, as_json, print_front)
    print(f"\nWrote {', '.join(EXPORTS)} and designs/ in {folder}", file=sys.stderr)
    for path in exports or ():
        dse.export(front, path)
        print(f"Wrote {path}", file=sys.stderr)


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    console = Console(stderr=True)
    columns = ("Evaluating designs", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=None)

        def show(done: int, budget: int) -> None:
            bar.update(task, completed=done, total=budget)
            if bar.disable and budget >= 40 and done % (budget // 4) == 0:  # a log gets a few plain lines
                print(f"evaluated {done:,} of {budget:,} designs", file=sys.stderr)

        yield show

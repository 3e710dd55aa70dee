from pathlib import Path
from typing import Annotated

import typer

import dse
from dse.cli.answers import answer, check_outputs, out_option
from dse.cli.options import JsonOption, SetOption, SpecArgument, WorkloadOption, changes


def map_layers(
    spec: SpecArgument,
    workload: WorkloadOption = None,
    objective: Annotated[str | None, typer.Option(metavar="O", help="energy, latency or edp.")] = None,
    layer: Annotated[str | None, typer.Option(metavar="NAME", help="Map this layer alone, and explain it.")] = None,
    front: Annotated[bool, typer.Option("--front", help="Add every trade-off between time and energy.")] = False,
    method: Annotated[str | None, typer.Option(metavar="M", help="lattice, or milp for a second opinion.")] = None,
    time_limit: Annotated[str | None, typer.Option(metavar="T", help="Stop at the best so far, as in 5s.")] = None,
    mapping: Annotated[str | None, typer.Option(metavar="FILE", help="Evaluate the mappings in this file.")] = None,
    out: Annotated[list[Path] | None, out_option("a spec with these mappings, .yaml; or .csv or .json")] = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the best mapping of each layer on one chip. Ctrl-C gives the best so far."""
    from dse.report.terminal.layers import print_map
    from dse.study.map.result import MapResult

    def find() -> MapResult:
        return dse.map_layers(
            spec,
            workload=workload,
            set=changes(assignments),
            objective=objective,
            layer=layer,
            front=front,
            method=method,
            time_limit=time_limit,
            mapping=mapping,
        )

    check_outputs(MapResult, out, (spec, workload, mapping))
    answer(find, print_map, out, as_json)

import json
import sys
from typing import Annotated

import typer

from dse.cli import completion
from dse.cli.options import JsonOption, SetOption, WorkloadOption, changes


def show(
    spec: Annotated[
        str,
        typer.Argument(
            metavar="SPEC", help="A YAML file, or a name from `dse list`.", autocompletion=completion.anything
        ),
    ],
    workload: WorkloadOption = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print a spec or a profile in full, with each value's origin: given, derived, fitted or default."""
    from dse.report.origins import spec_json, spec_text
    from dse.study.spec import load_spec

    loaded = load_spec(spec, workload, changes(assignments))
    sys.stdout.write(spec_json(loaded) if as_json else spec_text(loaded))


def list_shipped() -> None:
    """List the shipped chips, clusters, workloads and profiles."""
    from dse.report.terminal.catalogue import print_catalogue
    from dse.spec.catalogue import ROOT
    from dse.spec.loader import shipped_by_kind

    print_catalogue(shipped_by_kind())
    print(f"\nTo copy one, or the manual's examples/, look in {ROOT}")


def schema() -> None:
    """Print the JSON Schema of a spec, for an editor's completion and checks."""
    from dse.report.schema.walk import spec_schema

    print(json.dumps(spec_schema(), indent=2))

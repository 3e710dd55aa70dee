"""The command line: each command parses, calls the library and prints."""

import logging
import sys
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from dse import __version__
from dse.cli.calibrate import calibrate
from dse.cli.collective import collective
from dse.cli.compare import compare
from dse.cli.convert import convert
from dse.cli.explore import explore
from dse.cli.infer import infer
from dse.cli.map import map_layers
from dse.cli.network import network
from dse.cli.predict import predict
from dse.cli.specs import list_shipped, schema, show
from dse.cli.streams import prepare_streams
from dse.cli.timeloop import timeloop
from dse.cli.train import train
from dse.spec.errors import DseError, InfeasibleError, NoneFoundError

BAD_INPUT, NOTHING_FEASIBLE, INTERRUPTED = 2, 3, 130


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """Typer turns Ctrl-C into the exit status, without a word. A command's notes say what is left."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt as interrupt:
            print("\nInterrupted.", *getattr(interrupt, "__notes__", ()), file=sys.stderr)
            raise


app = typer.Typer(
    cls=_Commands,
    help="Explore DNN accelerators and training clusters, from loop nest to Pareto front.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("explore")(explore)
app.command("train")(train)
app.command("infer")(infer)
app.command("compare")(compare)
app.command("map")(map_layers)
app.command("collective")(collective)
app.command("network")(network)
app.command("predict")(predict)
app.command("calibrate")(calibrate)
app.command("timeloop")(timeloop)
app.command("convert")(convert)
app.command("show")(show)
app.command("list")(list_shipped)
app.command("schema")(schema)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"dse {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    prepare_streams()
    logging.basicConfig(format="%(message)s")
    try:
        app(arguments, prog_name="dse")
    except InfeasibleError as error:
        _fail("infeasible", error, NOTHING_FEASIBLE)
    except NoneFoundError as error:
        _fail("none found", error, NOTHING_FEASIBLE)
    except DseError as error:
        _fail("error", error, BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def _fail(label: str, error: DseError, status: int) -> NoReturn:
    print(f"{label}: {error}".replace("\n", "\n  "), file=sys.stderr)
    sys.exit(status)

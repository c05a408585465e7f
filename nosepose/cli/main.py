"""The `nosepose` command."""

import os
import sys
from typing import Annotated

import typer

from nosepose.cli import app as page
from nosepose.cli import camera, export, inspection, label, predict, research, summary
from nosepose.errors import InputError

app = typer.Typer(
    help="Head pose from the nose region alone.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(predict.predict)
app.command()(camera.camera)
app.command()(summary.summary)
app.command()(page.app)
app.command()(label.label)
app.command()(inspection.inspect)
app.command()(export.export)
# Hydra reads these commands' arguments itself, --help included.
_PASS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}
app.command("train", context_settings=_PASS_ON, add_help_option=False)(research.train)
app.command("eval", context_settings=_PASS_ON, add_help_option=False)(research.evaluate)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # slow to import

        print("nosepose", version("nosepose"))
        raise typer.Exit


@app.callback()
def _own_options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        try:
            app()
        finally:
            sys.stdout.flush()  # at exit, a closed pipe could only be reported as a fault
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)

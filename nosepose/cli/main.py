"""The `nosepose` command."""

import os
import sys
from itertools import pairwise
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from nosepose.cli import app as page
from nosepose.cli import camera, export, inspection, label, predict, research, summary
from nosepose.errors import InputError
from nosepose.files import ONLY_CAMERAS, may_hold_secret
from nosepose.media.cameras.addresses import is_address


class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuses a misplaced address first, since any later error would repeat its password."""
        options = self.commands["camera"].params
        with_value = {name for o in options if not getattr(o, "is_flag", True) for name in o.opts}
        words = [w for arg in args for w in (arg.split("=", 1) if arg[:2] == "--" else [arg])]
        for before, word in pairwise(["", *words]):
            if is_address(word) and may_hold_secret(word):
                if args[0] != "camera":
                    raise InputError(f"an address is of no use here; {ONLY_CAMERAS}")
                if before in with_value:
                    raise InputError(f"{before} takes no address; give it a value of its own")
        return super().parse_args(ctx, args)


app = typer.Typer(
    cls=_Commands,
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

"""`nosepose summary`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nosepose.cli import options
from nosepose.errors import InputError
from nosepose.files import identity
from nosepose.results.reading import table_files
from nosepose.results.summary import FACING, GESTURE_COLUMNS, PEOPLE_COLUMNS, Summary
from nosepose.results.writers import check_destination, write_results

if TYPE_CHECKING:
    from pandas import DataFrame

_TOO_WIDE = "start|end|_min|_max"  # for a terminal


def summary(
    tables: Annotated[
        list[Path], typer.Argument(readable=False, help="Result tables, or folders of CSV tables.")
    ],
    out: options.OutOption = None,
    gestures: Annotated[
        Path | None, options.path_option("A .csv or .json file that lists each nod and shake.")
    ] = None,
    plot: Annotated[
        Path | None,
        options.path_option("A folder for a plot of each video, with nods and shakes marked."),
    ] = None,
    facing: Annotated[
        float, typer.Option(help="Degrees from straight ahead that count as facing the camera.")
    ] = FACING,
) -> None:
    """Summarise each person's motion: time seen, angles, speed, nods and shakes.

    Times are in seconds and angles in degrees. Nods and shakes have not been checked against
    human coding.
    """
    written = [identity(path) for path in (out, gestures) if path]
    files = [
        file
        for table in tables
        for file in table_files(table)
        if file == table or identity(file) not in written  # as an earlier run left them there
    ]
    check_destination(out, files, columns=PEOPLE_COLUMNS)
    check_destination(gestures, files, columns=GESTURE_COLUMNS, option="--gestures")
    if out and gestures and identity(out) == identity(gestures):
        raise InputError(f"--out and --gestures are both {out}; name two files")
    if plot and plot.exists() and not plot.is_dir():
        raise InputError(f"--plot {plot} is a file; name a folder")
    motion = Summary(files, facing=facing)
    people = motion.people
    if not out and sys.stdout.isatty():
        people = people.drop(columns=people.filter(regex=_TOO_WIDE).columns)
    _write(people, out, "--out")
    if gestures:
        _write(motion.gestures, gestures, "--gestures")
    if plot:
        motion.plot(plot)


def _write(table: "DataFrame", out: Path | None, option: str) -> None:
    columns = list(table.columns)
    check = partial(check_destination, columns=columns, option=option)
    write_results(table.to_dict("records"), out, columns, check)

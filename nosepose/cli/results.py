"""The result table: its rows, and its three forms."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

from nosepose.errors import InputError
from nosepose.files import writing_text
from nosepose.geometry.rotations import AXES
from nosepose.inference.poses import Poses
from nosepose.media.tables import BOX_COLUMNS, TableRow, plain, write_csv

COLUMNS = ("source", "frame", "time", "id", *BOX_COLUMNS, "score", *AXES, "uncertainty")


def nose_rows(poses: Poses) -> list[dict[str, Any]]:
    columns = (
        poses.boxes.round(1).tolist(),
        poses.scores.round(3).tolist(),
        poses.angles.round(2).tolist(),
        poses.uncertainty.round(1).tolist(),
    )
    return [
        dict(zip(COLUMNS[3:], [number, *box, score, *angles, bound], strict=True))
        for number, (box, score, angles, bound) in enumerate(zip(*columns, strict=True))
    ]


def photo_rows(source: Path, poses: Poses) -> list[dict[str, Any]]:
    """A row a nose, or one with only the source if there is none."""
    return [{"source": str(source)} | row for row in nose_rows(poses) or [{}]]


def check_destination(out: Path | None, inputs: Iterable[Path]) -> None:
    if out and out.resolve() in map(Path.resolve, inputs):
        raise InputError(f"--out {out} is also an input; name another file")
    if out and (out.suffix.lower() not in (".csv", ".json") or out.is_dir()):
        raise InputError(f"--out {out}: name a file that ends in .csv or .json")


def write_results(rows: Iterable[TableRow], out: Path | None) -> None:
    """To a file as CSV or JSON; else to standard output, as a table on a terminal or as CSV."""
    if out is None:
        if sys.stdout.isatty():
            _print_table(list(rows))
        else:
            write_csv(sys.stdout, COLUMNS, rows)
        return
    with writing_text(out) as stream:
        if out.suffix.lower() == ".json":
            _write_json(stream, rows)
        else:
            write_csv(stream, COLUMNS, rows)


def _write_json(stream: TextIO, rows: Iterable[TableRow]) -> None:
    stream.write("[")
    for number, row in enumerate(rows):
        line = json.dumps({column: plain(row.get(column)) for column in COLUMNS})
        stream.write(f"{',' if number else ''}\n{line}")
    stream.write("\n]\n")


def _print_table(rows: list[TableRow]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    # Photos have no frame or time, and the terminal is narrow.
    shown = [c for c in COLUMNS if c not in ("frame", "time") or any(c in row for row in rows)]
    table.add_column("source", overflow="fold")
    for column in shown[1:]:
        table.add_column(column, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(_cell(column, plain(row.get(column)))) for column in shown))
    Console().print(table)


def _cell(column: str, value: Any) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    decimals = 0 if column in BOX_COLUMNS else 2 if column in ("score", "time") else 1
    return f"{value:z.{decimals}f}"

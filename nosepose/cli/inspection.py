"""`nosepose inspect`."""

import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from nosepose.cli.extras import needing
from nosepose.cli.options import path_option
from nosepose.cli.overrides import for_hydra
from nosepose.errors import InputError

_LISTED = 10


def inspect(
    dataset: Annotated[str, typer.Argument(help="A dataset's name, or a .csv label table.")],
    options: Annotated[
        list[str] | None, typer.Argument(help="As for training: dataset.root=…, split_seed=…")
    ] = None,
    pose: Annotated[
        str, typer.Option(help="The model to compare with: a run, a checkpoint or an ONNX file.")
    ] = "shipped",
    out: Annotated[
        Path | None, path_option("A new folder for the sheets; in outputs/ by default.")
    ] = None,
) -> None:
    """Show a dataset's counts, classes and faces, and the labels most at odds with a model."""
    folder = out or Path("outputs") / time.strftime("inspect_%Y-%m-%d_%H-%M-%S")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder}: exists and may hold corrections; give --out a new folder")
    with needing("train"):
        from nosepose.evaluation.metrics.label_checks import class_counts, split_counts
        from nosepose.training.tasks.inspection import inspect_dataset

    logging.basicConfig(format="%(message)s")
    name = dataset.removeprefix("dataset=")
    found = inspect_dataset(for_hydra([f"dataset={name}", *(options or [])]), pose)
    written = found.save(folder)
    _show(found.title, split_counts(found.splits))
    for axis, classes in found.classes.items():
        names = [f"{angle:g}" for angle in classes]
        counts = class_counts(found.splits, axis, classes).items()
        rows = [{"split": split} | dict(zip(names, n, strict=True)) for split, n in counts]
        _show(f"Faces by {axis} class", rows)
    if found.posed_by_shipped_model and pose == "shipped":
        print("The shipped model made these poses: judge them by eye, or give --pose another.\n")
    else:
        _show(f"Against the model {pose}, in degrees", found.comparison.agreement())
        axes = [found.angle_names[axis] for axis in found.comparison.pairs()]
        columns = ["gap", *axes, *(f"model_{axis}" for axis in axes), "image"]
        worst = found.rows()[: min(_LISTED, len(found.comparison.most_at_odds))]
        _show("Most at odds", [{column: row[column] for column in columns} for row in worst])
    print("Wrote", *written, sep="\n  ")


def _show(title: str, rows: Sequence[dict[str, Any]]) -> None:
    """Plain columns, so that a long path is never cut or wrapped."""
    if not rows:
        return
    columns = []
    for name, first in rows[0].items():
        cells = [
            name,
            *(f"{r[name]:.1f}" if isinstance(first, float) else str(r[name]) for r in rows),
        ]
        align = str.ljust if isinstance(first, str) else str.rjust
        columns.append([align(cell, max(map(len, cells))) for cell in cells])
    lines = ("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))
    print(title, *lines, sep="\n  ", end="\n\n")

"""`nosepose label`."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from nosepose.api import NosePose
from nosepose.cli import options
from nosepose.datasets.labelling.folder_names import FolderLabels
from nosepose.errors import InputError
from nosepose.files import writing_text
from nosepose.geometry.rotations import AXES
from nosepose.pipeline.inputs import gather
from nosepose.pipeline.journal import resuming
from nosepose.pipeline.options import Options
from nosepose.pipeline.predictor import Predictor
from nosepose.pipeline.runner import Runner
from nosepose.results.schema import Row
from nosepose.results.tables import BOX_COLUMNS, MODEL_LABELLED, write_csv
from nosepose.results.terminal import print_fault, printable

COLUMNS = ("image", *BOX_COLUMNS, *AXES, "group", "split", "score", "uncertainty", "labels")


@options.with_model(without="fov")
def label(
    model: NosePose,
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Your photos.")],
    out: Annotated[Path | None, options.path_option("FOLDER/noses.csv by default.")] = None,
    threads: options.ThreadsOption = None,
) -> None:
    """Start a dataset: write a label table from our own predictions, for you to correct."""
    table = out or folder / "noses.csv"
    if table.suffix.lower() != ".csv":
        raise InputError(f"--out {table}: name a file that ends in .csv")
    _check_new(table)
    sources = gather([folder], None)
    folders = FolderLabels.of(source.path for source in sources)
    runner = Runner(Predictor(model, Options(), threads), sources, print_fault)
    counts: Counter[str] = Counter()

    def labels(results: Iterable[Row]) -> Iterator[Row]:
        for row in results:
            counts["noses" if "id" in row else "without"] += 1
            if "id" in row:
                cells = {"image": _seen_from(table, row["source"]), "labels": MODEL_LABELLED}
                yield row | cells | folders.cells(Path(row["source"]))

    with (
        resuming(table, runner.predictor) as journal,
        closing(runner.rows(journal)) as results,
    ):
        rows = labels(results)
        if first := next(rows, None):
            with writing_text(table, lambda: _check_new(table)) as stream:
                write_csv(stream, COLUMNS, chain([first], rows))
    if not first:
        raise InputError(
            f"{folder}: no nose found in any photo, so no table was written; "
            "if the faces are small, lower --min-face"
        )
    print(
        f"Wrote {counts['noses']} model-labelled noses to {printable(str(table))}; "
        f"{counts['without']} photos had none"
    )
    print(*map(printable, folders.notes()), sep="\n")
    options.finish(runner)


def _check_new(table: Path) -> None:
    if os.path.lexists(table):
        raise InputError(f"{table}: exists and may hold corrections; move it or use --out")


def _seen_from(table: Path, photo: str) -> str:
    whole = Path(photo).parent.resolve() / Path(photo).name
    with suppress(ValueError):  # on Windows, no relative path leads to another drive
        whole = Path(os.path.relpath(whole, table.parent.resolve()))
    name = whole.as_posix()
    return "./" * name[0].isspace() + name  # a table's cells are read without their outer spaces

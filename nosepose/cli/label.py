"""`nosepose label`."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from nosepose.api import SMALLEST_FACE, NosePose
from nosepose.cli import options
from nosepose.datasets.labelling.folder_names import FolderLabels
from nosepose.errors import InputError
from nosepose.files import writing_text
from nosepose.geometry.rotations import AXES
from nosepose.pipeline.batch import Batch
from nosepose.pipeline.inputs import gather
from nosepose.pipeline.journal import resuming
from nosepose.results.presentation import Row, printable
from nosepose.results.tables import BOX_COLUMNS, MODEL_LABELLED, write_csv

COLUMNS = ("image", *BOX_COLUMNS, *AXES, "group", "split", "score", "uncertainty", "labels")


def label(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Your photos.")],
    out: Annotated[Path | None, options.path_option("FOLDER/noses.csv by default.")] = None,
    pose: options.PoseOption = None,
    detector: options.DetectorOption = None,
    min_face: options.MinFaceOption = SMALLEST_FACE,
    device: options.DeviceOption = "cpu",
    threads: options.ThreadsOption = None,
) -> None:
    """Start a dataset: write a label table from our own predictions, for you to correct."""
    table = out or folder / "noses.csv"
    if table.suffix.lower() != ".csv":
        raise InputError(f"--out {table}: name a file that ends in .csv")
    _check_new(table)
    model = NosePose(pose, detector, device=device, min_face=min_face)
    sources = gather([folder], None)
    folders = FolderLabels.of(source.path for source in sources)
    batch = Batch(model, sources, threads)
    counts: Counter[str] = Counter()

    def labels(results: Iterable[Row]) -> Iterator[Row]:
        for row in results:
            counts["noses" if "id" in row else "without"] += 1
            if "id" in row:
                cells = {"image": _seen_from(table, row["source"]), "labels": MODEL_LABELLED}
                yield row | cells | folders.cells(Path(row["source"]))
        _check_new(table)  # a long run leaves time to make one

    with (
        resuming(table, sources, model, (min_face, device)) as journal,
        closing(batch.rows(journal)) as results,
    ):
        rows = labels(results)
        if first := next(rows, None):
            with writing_text(table) as stream:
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
    batch.finish()


def _check_new(table: Path) -> None:
    if os.path.lexists(table):
        raise InputError(f"{table}: exists and may hold corrections; move it or use --out")


def _seen_from(table: Path, photo: str) -> str:
    whole = Path(photo).parent.resolve() / Path(photo).name
    with suppress(ValueError):  # on Windows, no relative path leads to another drive
        whole = Path(os.path.relpath(whole, table.parent.resolve()))
    name = whole.as_posix()
    return "./" * name[0].isspace() + name  # a table's cells are read without their outer spaces

"""`nosepose label`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from nosepose.api import SMALLEST_FACE, NosePose
from nosepose.cli import options
from nosepose.cli.batch import Batch
from nosepose.cli.inputs import gather
from nosepose.errors import InputError
from nosepose.files import writing_text
from nosepose.geometry.rotations import AXES
from nosepose.media.tables import BOX_COLUMNS, MODEL_LABELLED, write_csv

COLUMNS = ("image", *BOX_COLUMNS, *AXES, "group", "split", "score", "uncertainty", "labels")


def label(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Your photos.")],
    out: Annotated[Path | None, typer.Option(help="FOLDER/noses.csv by default.")] = None,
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
    if table.exists():
        raise InputError(f"{table}: exists and may hold corrections; move it or use --out")
    model = NosePose(pose, detector, device=device, min_face=min_face)
    batch = Batch(model, gather([folder], None), threads)
    counts = []

    def rows() -> Iterator[dict[str, Any]]:
        for path, noses in batch.noses():
            counts.append(len(noses))
            whole = path.parent.resolve() / path.name
            image = Path(os.path.relpath(whole, table.parent.resolve())).as_posix()
            yield from ({"image": image, "labels": MODEL_LABELLED} | row for row in noses)

    with writing_text(table) as stream:
        write_csv(stream, COLUMNS, rows())
    print(f"Wrote {sum(counts)} model-labelled noses to {table}; {counts.count(0)} photos had none")
    batch.finish()

"""`nosepose predict`."""

from pathlib import Path
from typing import Annotated

import typer

from nosepose.api import SMALLEST_FACE, NosePose
from nosepose.cli import options
from nosepose.cli.batch import Batch
from nosepose.cli.inputs import gather
from nosepose.cli.results import check_destination, photo_rows, write_results


def predict(
    inputs: Annotated[list[Path], typer.Argument(help="Photos, and folders of them.")],
    out: Annotated[
        Path | None, typer.Option(help="A .csv or .json file; standard output by default.")
    ] = None,
    draw: Annotated[
        Path | None, typer.Option(help="A folder for copies with boxes and axes drawn.")
    ] = None,
    pose: options.PoseOption = None,
    detector: options.DetectorOption = None,
    min_face: options.MinFaceOption = SMALLEST_FACE,
    device: options.DeviceOption = "cpu",
    threads: options.ThreadsOption = None,
) -> None:
    """Find each nose and its head's pose.

    Angles are in degrees. Yaw > 0: the nose points to image left. Pitch > 0: up. Roll > 0:
    clockwise. The exit status is 1 if some file could not be read.
    """
    check_destination(out, inputs)
    sources = gather(inputs, draw)
    batch = Batch(NosePose(pose, detector, device=device, min_face=min_face), sources, threads)
    write_results((row for path, poses in batch for row in photo_rows(path, poses)), out)
    batch.finish()

"""`nosepose predict`."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from nosepose.api import SMALLEST_FACE, NosePose
from nosepose.cli import options
from nosepose.errors import InputError
from nosepose.inference.poses import require_rotations
from nosepose.pipeline.batch import Batch
from nosepose.pipeline.inputs import gather
from nosepose.pipeline.journal import resuming
from nosepose.results.presentation import Presentation, Row
from nosepose.results.writers import check_destination, write_results


def predict(
    inputs: Annotated[
        list[Path], typer.Argument(readable=False, help="Photos, videos, and folders of them.")
    ],
    out: options.OutOption = None,
    draw: Annotated[
        Path | None,
        options.path_option(
            "A folder for copies with boxes and axes drawn, and a plot of each video's angles."
        ),
    ] = None,
    landmarks: options.LandmarksOption = False,
    positions: options.PositionsOption = False,
    quality: options.QualityOption = False,
    fov: options.FovOption = None,
    two_way: Annotated[
        bool, typer.Option("--two-way", help="Track from a video's best frame; smooth without lag.")
    ] = False,
    smooth: options.SmoothOption = True,
    tracking: options.TrackingOption = True,
    neutral: options.NeutralOption = None,
    pose: options.PoseOption = None,
    detector: options.DetectorOption = None,
    min_face: options.MinFaceOption = SMALLEST_FACE,
    device: options.DeviceOption = "cpu",
    threads: options.ThreadsOption = None,
) -> None:
    """Find each nose and its head's pose.

    Angles are in degrees. Yaw > 0: the nose points to image left. Pitch > 0: up. Roll > 0:
    clockwise. The exit status is 1 if some file could not be read to its end. With --out, a run
    that was interrupted resumes when you give the same command again.
    """
    sources = gather(inputs, draw, videos=True)
    check_destination(out, (source.path for source in sources))
    if two_way and not tracking:
        raise InputError("--two-way is a way of tracking; leave out it or --no-tracking")
    if neutral and not all(source.is_video for source in sources):
        raise InputError("--neutral is for videos; give the photos in another run")
    model = NosePose(pose, detector, device=device, min_face=min_face, fov=fov)
    if landmarks:
        require_rotations(model.axes, "landmarks")
    zero = options.neutral_pose(neutral)
    model.tracker(neutral=zero)  # refuses a bad neutral pose once, not for each video
    track = partial(model.track, two_way=two_way, smooth=smooth, tracking=tracking, neutral=zero)
    presentation = Presentation(positions, quality, landmarks, tracking)
    batch = Batch(model, sources, threads, presentation, track)
    settings = presentation, two_way, smooth, zero, fov, min_face, device
    with resuming(out, sources, model, settings) as journal, closing(batch.rows(journal)) as rows:
        write_results(_then_checking(rows, out), out, presentation.columns)
    batch.finish()


def _then_checking(rows: Iterable[Row], out: Path | None) -> Iterator[Row]:
    yield from rows
    check_destination(out, [])  # a long run leaves time to save something else under that name

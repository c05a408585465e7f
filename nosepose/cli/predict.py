"""`nosepose predict`."""

from pathlib import Path
from typing import Annotated

import typer

from nosepose.api import NosePose
from nosepose.cli import options
from nosepose.errors import InputError
from nosepose.pipeline.inputs import gather
from nosepose.pipeline.options import Options
from nosepose.pipeline.predictor import Predictor
from nosepose.pipeline.runner import Runner
from nosepose.results.terminal import print_fault
from nosepose.results.writers import TABLE_SUFFIXES, check_destination


@options.with_model()
def predict(
    model: NosePose,
    inputs: Annotated[
        list[Path], typer.Argument(readable=False, help="Photos, videos, and folders of them.")
    ],
    out: options.OutOption = None,
    format: options.FormatOption = "nosepose",
    draw: Annotated[
        Path | None,
        options.path_option(
            "A folder for copies with boxes and axes drawn, and a plot of each video's angles."
        ),
    ] = None,
    landmarks: options.LandmarksOption = False,
    positions: options.PositionsOption = False,
    quality: options.QualityOption = False,
    min_score: options.MinScoreOption = None,
    max_uncertainty: options.MaxUncertaintyOption = None,
    fps: Annotated[
        float | None,
        typer.Option(help="Read each folder's numbered pictures as one video, at this rate."),
    ] = None,
    two_way: Annotated[
        bool, typer.Option("--two-way", help="Track from a video's best frame; smooth without lag.")
    ] = False,
    smooth: options.SmoothOption = True,
    smoothing: options.SmoothingOption = 1,
    tracking: options.TrackingOption = True,
    neutral: options.NeutralOption = None,
    people: options.PeopleOption = None,
    threads: options.ThreadsOption = None,
) -> None:
    """Find each nose and its head's pose.

    Angles are in degrees. Yaw > 0: the nose points to image left. Pitch > 0: up. Roll > 0:
    clockwise. The exit status is 1 if some file could not be read in full. With --out, a run
    that was interrupted resumes when you give the same command again. With --format openface,
    --out may be a folder, which gets a table for each input.
    """
    files = gather(inputs, draw, videos=True, fps=fps)
    folder = _folder_of_tables(out) if out and format == "openface" else None
    check_destination(None if folder else out, (file.path for file in files))
    zero = options.neutral_pose(neutral)
    asked = Options(
        positions,
        quality,
        landmarks,
        two_way,
        smooth * smoothing,
        tracking,
        zero,
        format=format,
        people=people,
        min_score=min_score,
        max_uncertainty=max_uncertainty,
    )
    runner = Runner(Predictor(model, asked, threads), files, print_fault)
    if folder:
        runner.write_each(folder)
    else:
        runner.write(out)
    options.finish(runner)


def _folder_of_tables(out: Path) -> Path | None:
    """A new name with a dot may be a folder's or a file's, so it is not guessed at."""
    if out.is_dir() or not (out.suffix or out.exists()):
        return out
    if out.suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(f"--out {out} is no folder; make one, or name a .csv or .json file")
    return None

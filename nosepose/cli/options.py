"""What several commands share: their options, and their exit status."""

import functools
import inspect
import os
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import cv2
import typer

from nosepose.api import NosePose
from nosepose.errors import InputError
from nosepose.pipeline.runner import NothingReadError, Runner
from nosepose.tracking.smoothing import STRONGEST

Command = Callable[..., None]


def path_option(description: str) -> Any:
    """An option that names a file or a folder. Shells leave the ~ in --out=~/a.csv to us."""
    return typer.Option(help=description, callback=_from_home)


def _from_home(path: Path | None) -> Path | None:
    return path and Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises for ~a.csv)


MODEL_OPTIONS: dict[str, Any] = {
    "pose": Annotated[Path | None, path_option("An exported pose model.")],
    "detector": Annotated[Path | None, path_option("An exported detector.")],
    "view": Annotated[
        str,
        typer.Option(
            metavar="both|head|nose",
            help="What the pose is taken from; nose is the papers' method.",
        ),
    ],
    "min_face": Annotated[
        int, typer.Option(help="The smallest face to search for, in pixels; larger is faster.")
    ],
    "fov": Annotated[
        float | None,
        typer.Option(
            help="The camera's field of view, in degrees across the longer side. Angles are then "
            "relative to its axis, not to the line of sight."
        ),
    ],
    "device": Annotated[str, typer.Option(help="cpu, or cuda with onnxruntime-gpu.")],
}
"""The arguments of `NosePose` that commands offer. Their defaults are its own."""
ThreadsOption = Annotated[int | None, typer.Option(min=1, help="Cores to use; all by default.")]
OutOption = Annotated[Path | None, path_option("A .csv or .json file; standard output by default.")]
FormatOption = Annotated[
    str,
    typer.Option(metavar="nosepose|openface", help="Whose columns, units and axes the table has."),
]
PositionsOption = Annotated[
    bool, typer.Option("--positions", help="Add each nose tip's position in mm from the camera.")
]
QualityOption = Annotated[
    bool, typer.Option("--quality", help="Add how well each face is shown, from 0 to 1.")
]
LandmarksOption = Annotated[
    bool, typer.Option("--landmarks", help="Add 68 3D points to the rows and the drawings.")
]
MinScoreOption = Annotated[
    float | None, typer.Option(help="Keep only faces with at least this score, from 0 to 1.")
]
MaxUncertaintyOption = Annotated[
    float | None, typer.Option(help="Keep only poses with at most this uncertainty, in degrees.")
]
SmoothOption = Annotated[bool, typer.Option(help="Smooth a video's boxes and rotations.")]
SmoothingOption = Annotated[
    float,
    typer.Option(
        min=0, max=STRONGEST, help="Its strength: more is steadier, but keeps less of a quick nod."
    ),
]
TrackingOption = Annotated[
    bool, typer.Option(help="Follow noses between frames; without it, each frame is a photo.")
]
PeopleOption = Annotated[
    int | None,
    typer.Option(help="Keep a video's N main people as ids 0 to N-1, with a row in every frame."),
]
NeutralOption = Annotated[
    str | None,
    typer.Option(
        metavar="first|YAW,PITCH,ROLL", help="The pose in a video that counts as facing ahead."
    ),
]


def neutral_pose(text: str | None) -> str | list[float] | None:
    if text is None or text == "first":
        return text
    try:
        yaw, pitch, roll = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--neutral {text}: give `first`, or three angles as in 0,-15,0") from None
    return [yaw, pitch, roll]


def with_model(without: str = "") -> Callable[[Command], Command]:
    """Give a command the `MODEL_OPTIONS` in place of its first parameter, the model."""
    usual = inspect.signature(NosePose).parameters
    added = [
        inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=usual[n].default, annotation=a)
        for n, a in MODEL_OPTIONS.items()
        if n != without
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            cv2.setNumThreads(1)  # photos are shared out whole, and a video's crops are too small
            # Pillow warns, without naming the file, of odd metadata and of sizes within our limit.
            warnings.filterwarnings("ignore", module=r"PIL\.")
            model = NosePose(**{option.name: given.pop(option.name) for option in added})
            try:
                command(model, **given)
            except NothingReadError:  # each file's fault has been reported
                raise typer.Exit(1) from None

        _, *own = inspect.signature(command).parameters.values()
        run.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
        run.__annotations__ = {option.name: option.annotation for option in own + added}
        return run

    return decorate


def finish(runner: Runner) -> None:
    """The exit status is 1 if some file was not read in full. Each has been reported by now."""
    if runner.unread:
        print(f"{runner.unread} of {len(runner.files)} files were not read", file=sys.stderr)
    if runner.faults:
        raise typer.Exit(1)

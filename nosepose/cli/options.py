"""Options that several commands share."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from nosepose.errors import InputError


def path_option(description: str) -> Any:
    """An option that names a file or a folder. Shells leave the ~ in --out=~/a.csv to us."""
    return typer.Option(help=description, callback=_from_home)


def _from_home(path: Path | None) -> Path | None:
    return path and Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises for ~a.csv)


PoseOption = Annotated[Path | None, path_option("An exported pose model.")]
DetectorOption = Annotated[Path | None, path_option("An exported detector.")]
DeviceOption = Annotated[str, typer.Option(help="cpu, or cuda with onnxruntime-gpu.")]
MinFaceOption = Annotated[
    int, typer.Option(help="The smallest face to search for, in pixels; larger is faster.")
]
ThreadsOption = Annotated[int | None, typer.Option(min=1, help="Cores to use; all by default.")]
OutOption = Annotated[Path | None, path_option("A .csv or .json file; standard output by default.")]
FovOption = Annotated[
    float | None,
    typer.Option(
        help="The camera's field of view, in degrees across the longer side. Angles are then "
        "relative to its axis, not to the line of sight."
    ),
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
SmoothOption = Annotated[bool, typer.Option(help="Smooth a video's boxes and rotations.")]
TrackingOption = Annotated[
    bool, typer.Option(help="Follow noses between frames; without it, each frame is a photo.")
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

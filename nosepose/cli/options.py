"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

PoseOption = Annotated[Path | None, typer.Option(help="An exported pose model.")]
DetectorOption = Annotated[Path | None, typer.Option(help="An exported detector.")]
DeviceOption = Annotated[str, typer.Option(help="cpu, or cuda with onnxruntime-gpu.")]
MinFaceOption = Annotated[
    int, typer.Option(help="The smallest face to search for, in pixels; larger is faster.")
]
ThreadsOption = Annotated[int | None, typer.Option(min=1, help="Cores to use; all by default.")]

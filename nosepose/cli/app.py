"""`nosepose app`."""

from typing import Annotated

import typer

from nosepose.api import SMALLEST_FACE, NosePose
from nosepose.cli import options
from nosepose.cli.extras import needing


def app(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="7860 by default, or else any free one.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
    fov: options.FovOption = None,
    pose: options.PoseOption = None,
    detector: options.DetectorOption = None,
    min_face: options.MinFaceOption = SMALLEST_FACE,
    device: options.DeviceOption = "cpu",
) -> None:
    """Serve a page for photos, videos and the webcam, to this computer only."""
    model = NosePose(pose, detector, device=device, min_face=min_face, fov=fov)
    with needing("app"):
        from nosepose.app.launch import launch

        launch(model, port, browser)

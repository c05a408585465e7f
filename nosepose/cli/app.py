"""`nosepose app`."""

from typing import Annotated

import typer

from nosepose.api import NosePose
from nosepose.cli import options
from nosepose.cli.extras import needing


@options.with_model()
def app(
    model: NosePose,
    context: typer.Context,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="7860 by default, or else any free one.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
) -> None:
    """Serve a page for photos, videos and the webcam, to this computer only."""
    with needing("app"):
        from nosepose.app.choices import VIEWS
        from nosepose.app.launch import launch

        given = {name: context.params[name] for name in options.MODEL_OPTIONS if name != "view"}
        others = [view for view in VIEWS if view != model.view and not given["pose"]]
        models = {view: NosePose(view=view, **given) for view in others}
        launch({model.view: model} | models, port, browser)

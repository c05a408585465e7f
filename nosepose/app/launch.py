"""What the server runs within: a loopback port, a private folder and a clean environment."""

import os
import signal
import socket
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from nosepose.api import NosePose
from nosepose.app.guard import HOST
from nosepose.app.visits import Storage
from nosepose.errors import InputError
from nosepose.pipeline.signals import ending_signals

USUAL_PORT = 7860


def launch(models: Mapping[str, NosePose], port: int | None, browser: bool) -> None:
    """`models` has one for each view that the page is to offer, the first by default."""
    with _listen(port) as listener, tempfile.TemporaryDirectory(prefix="nosepose-") as root:
        storage = Storage(Path(root).resolve())
        _set_environment(storage)
        from nosepose.app.server import Server  # Gradio reads the environment on import

        server = Server(models, storage, browser)
        # Uvicorn repeats a signal once it has stopped, which by default would leave the folder.
        for number in ending_signals():
            signal.signal(number, server.handle_exit)
        server.run([listener])


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((HOST, USUAL_PORT))
    try:
        return socket.create_server((HOST, port or 0))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"--port {port}: {cause}; choose another, or leave it out") from None


def _set_environment(storage: Storage) -> None:
    # Settings meant for another project could open a folder to the page, or export its traffic.
    for name in list(os.environ):
        if name.startswith(("GRADIO_", "FASTAPI_")):
            del os.environ[name]
    os.environ.update(
        GRADIO_ANALYTICS_ENABLED="False", GRADIO_TEMP_DIR=str(storage.root / "gradio")
    )

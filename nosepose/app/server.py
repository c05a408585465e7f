"""The web server: Gradio's page, its scripts, the results and each tab's sockets."""

import mimetypes
import socket
import webbrowser
from collections.abc import Mapping
from pathlib import Path
from threading import Thread

import gradio as gr
import uvicorn
from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from matplotlib import cbook

from nosepose.api import NosePose
from nosepose.app.cards import ASSETS, RESULTS_ROUTE, asset
from nosepose.app.guard import HOST, OwnPageOnly
from nosepose.app.layout import THEME, page
from nosepose.app.live import MOST_FRAME_BYTES
from nosepose.app.routes import Routes
from nosepose.app.visits import Storage

_EXAMPLE = str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))


class Server(uvicorn.Server):
    """In place of Gradio's `launch`, which can open a tunnel and calls itself through any proxy."""

    def __init__(self, models: Mapping[str, NosePose], storage: Storage, browser: bool) -> None:
        self._routes, self._browser = Routes(models, storage), browser
        site = FastAPI(openapi_url=None)
        site.include_router(self._routes)
        site.mount(RESULTS_ROUTE, StaticFiles(directory=storage.results))
        mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
        site.mount("/scripts", StaticFiles(directory=Path(__file__).parent / "scripts"))
        site.get("/example")(lambda: FileResponse(_EXAMPLE))
        gr.mount_gradio_app(
            site,
            page(models),
            "/",
            theme=THEME,
            # `css=` would drop container queries. Nested, our rules outrank Gradio's resets.
            head=f"<style>:root .gradio-container {{ {asset('page.css')} }}</style>",
            favicon_path=str(ASSETS / "icon.svg"),
            footer_links=[],
            max_file_size=1,  # byte: Gradio's own uploads are not used
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
            mcp_server=False,
        )
        config = uvicorn.Config(
            OwnPageOnly(site),
            log_level="warning",
            ws="websockets-sansio",
            ws_max_size=MOST_FRAME_BYTES,
            ws_per_message_deflate=False,  # JPEG does not shrink
            timeout_graceful_shutdown=20,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        assert sockets
        address = f"http://{HOST}:{sockets[0].getsockname()[1]}"
        print(f"NosePose is at {address}. Ctrl-C stops it and deletes all uploads.", flush=True)
        if self._browser:  # some browsers' launchers do not return
            Thread(target=webbrowser.open, args=[address], daemon=True).start()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._routes.discard_all()
        await super().shutdown(sockets)

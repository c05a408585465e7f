"""The web server: Gradio's page, the results and the webcam's socket."""

import socket
import webbrowser
from threading import Thread
from typing import Any

import gradio as gr
import uvicorn
from fastapi import FastAPI, WebSocket
from fastapi.staticfiles import StaticFiles

from nosepose.api import NosePose
from nosepose.app.cards import ASSETS, RESULTS_ROUTE, asset
from nosepose.app.guard import HOST, OwnPageOnly
from nosepose.app.layout import THEME, Page
from nosepose.app.live import MOST_FRAME_BYTES, live
from nosepose.app.visits import MOST_GIGABYTES, Storage


class Server(uvicorn.Server):
    """In place of Gradio's `launch`, which can open a tunnel and calls itself through any proxy."""

    def __init__(self, model: NosePose, storage: Storage, browser: bool) -> None:
        self._page, self._browser = Page(model, storage), browser
        site = FastAPI(openapi_url=None)
        site.mount(RESULTS_ROUTE, StaticFiles(directory=storage.results))

        @site.websocket("/live")
        async def webcam(connection: WebSocket) -> None:
            await live(model, storage, connection)

        gr.mount_gradio_app(
            site,
            self._page.blocks,
            "/",
            theme=THEME,
            css=asset("page.css"),
            favicon_path=str(ASSETS / "icon.svg"),
            footer_links=[],
            max_file_size=f"{MOST_GIGABYTES}gb",
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
            mcp_server=False,
        )
        self._gradio: Any = site.routes[-1]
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
        self._page.interrupt_all()
        self._gradio.app.stop_event.set()  # or open tabs would hold the server up
        await super().shutdown(sockets)

"""The server's half of visit.js: a socket for each tab, and its uploads.

Gradio's own sessions end at the first break in the connection, and its uploads can be neither
cancelled nor traced to a tab. Here the page sends all that it wishes, and the server all that it
has, so that after a break each only has to say it again.
"""

import asyncio
import logging
import re
import secrets
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from typing import Any

from fastapi import APIRouter, HTTPException, Request, WebSocket, WebSocketDisconnect, status
from starlette.requests import ClientDisconnect

from nosepose.api import NosePose
from nosepose.app.analysis import analyse
from nosepose.app.cards import Card, render
from nosepose.app.choices import Choices
from nosepose.app.live import live
from nosepose.app.visits import KINDS, Job, Storage, Upload, Visit
from nosepose.errors import InputError

MOST_FILES = 100
MOST_GIGABYTES = 2
GRACE = 60
"""Seconds for which a tab's files wait for its connection to come back."""
_TELL_EVERY = 0.1  # seconds
_TAB_CLOSED = (status.WS_1000_NORMAL_CLOSURE, status.WS_1001_GOING_AWAY)


class Routes(APIRouter):
    def __init__(self, models: Mapping[str, NosePose], storage: Storage) -> None:
        """`models` has one for each view that the page offers."""
        super().__init__(prefix="/visits/{token}")
        self._models, self._storage = models, storage
        self._visits: dict[str, Visit] = {}
        self._runs = ThreadPoolExecutor()
        self.websocket("")(self._attend)
        self.websocket("/webcam/{number}")(self._webcam)
        self.put("/uploads/{number}/{place}")(self._upload)

    def discard_all(self) -> None:
        """Returns once no run can write any more."""
        while self._visits:
            self._visits.popitem()[1].discard()
        self._runs.shutdown()

    async def _attend(self, socket: WebSocket, token: str) -> None:
        await socket.accept()
        known = token in self._visits
        visit = self._visits.setdefault(token, Visit(self._storage))
        visit.connection, code = socket, None
        telling = asyncio.create_task(_tell(socket, visit, known))
        try:
            while True:
                self._follow(visit, await socket.receive_json())
        except WebSocketDisconnect as ending:
            code = ending.code
        finally:
            telling.cancel()
            wait = 0 if code in _TAB_CLOSED else GRACE
            asyncio.get_running_loop().call_later(wait, self._end, token, socket)

    def _end(self, token: str, last: WebSocket) -> None:
        if token in self._visits and self._visits[token].connection is last:
            self._visits.pop(token).discard()

    def _follow(self, visit: Visit, wish: dict[str, Any]) -> None:
        files, run, _ = (visit.job(kind, wish[kind]) for kind in KINDS)
        if not (files and run):
            return
        run.stopped = wish["stopped"]
        if wish["uploaded"] and visit.uploads and not run.started:
            run.started, run.progress = True, (0, "Finding poses")
            uploads = [upload for _, upload in sorted(visit.uploads.items())]
            self._runs.submit(self._run, run, files, uploads, Choices(*wish["choices"]))

    def _run(self, run: Job, files: Job, uploads: list[Upload], choices: Choices) -> None:
        try:
            with files.working(), run.working() as folder:
                cards = analyse(self._models[choices.view], uploads, choices, run)
                run.html = render(cards, folder)
        except Exception as error:
            expected = isinstance(error, InputError | OSError)
            if not (expected or run.discarded):
                logging.getLogger(__name__).exception("The run failed")
            cause = run.without_paths(error) if expected else "the terminal says why"
            run.html = render([Card("No results", problem=f"The run failed: {cause}.")], run.folder)
        run.progress = None

    async def _webcam(self, socket: WebSocket, token: str, number: int) -> None:
        if token in self._visits and (job := self._visits[token].job("webcam", number)):
            await live(self._models, job, socket)

    async def _upload(
        self, request: Request, token: str, number: int, place: int, name: str
    ) -> None:
        visit = self._visits.get(token)
        if not (visit and (job := visit.job("uploads", number))):
            raise HTTPException(HTTPStatus.GONE, "it was cancelled")
        size = int(request.headers.get("content-length", -1))
        if not (0 <= place < MOST_FILES and 0 <= size <= MOST_GIGABYTES * 2**30):
            raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "it is over the limits")
        # Readers go by the extension, and need nothing else of the name.
        suffix = re.sub(r"[^\w.]", "", PurePosixPath(name).suffix)[:10]
        path = job.folder / f"{secrets.token_hex(8)}{suffix}"
        try:
            with job.working():
                await _receive(request, path, job)
        except ClientDisconnect:
            return
        except OSError as error:
            raise HTTPException(HTTPStatus.INSUFFICIENT_STORAGE, error.strerror) from None
        if not job.discarded:
            visit.uploads[place] = Upload(name, path)


async def _tell(socket: WebSocket, visit: Visit, known: bool) -> None:
    told = None
    with suppress(WebSocketDisconnect):
        await socket.send_json({"known": known})
        while True:
            if (state := visit.state) != told:
                await socket.send_json({"jobs": (told := state)})
            await asyncio.sleep(_TELL_EVERY)


async def _receive(request: Request, path: Path, job: Job) -> None:
    try:
        with path.open("wb") as stream:
            async for chunk in request.stream():
                if job.discarded:
                    break
                stream.write(chunk)
    except BaseException:
        path.unlink(missing_ok=True)
        raise

"""The webcam: one WebSocket, and so one tracker, for each run.

The page sends its choices as JSON, then frames (a little-endian double of seconds, then a JPEG)
or the words "neutral" and "reset", and ends the run by closing the socket. Each frame is answered
by its rows as JSON and its drawing as a JPEG. Frames are never stored.
"""

import io
import json
import struct
from collections.abc import Iterator, Mapping
from contextlib import nullcontext, suppress
from itertools import count, takewhile

import numpy as np
from anyio import from_thread, to_thread
from fastapi import WebSocket, WebSocketDisconnect
from PIL import Image

from nosepose.api import NosePose
from nosepose.app.cards import Card, render
from nosepose.app.choices import TABLES, Choices
from nosepose.app.visits import Job
from nosepose.errors import InputError
from nosepose.geometry.rotations import AXES
from nosepose.media.photos import as_rgb
from nosepose.media.video import Frame
from nosepose.pipeline.live import LiveFrame, run_live
from nosepose.results.tables import plain
from nosepose.tracking.tracker import Tracker

MOST_FRAME_BYTES = 4_000_000
LONGEST_SIDE = 1280
"""camera.js scales frames down to this."""
_SOURCE = "webcam"
_TIME = struct.Struct("<d")


async def live(models: Mapping[str, NosePose], job: Job, socket: WebSocket) -> None:
    await socket.accept()
    with suppress(WebSocketDisconnect), job.working() as folder:
        choices = Choices(*json.loads(await socket.receive_text()))
        cards = await to_thread.run_sync(_follow, models[choices.view], choices, socket, job)
        job.html = render(cards, folder)
        with suppress(RuntimeError):  # the page has closed it, unless a fault ended the run
            await socket.close()


def _follow(model: NosePose, choices: Choices, socket: WebSocket, job: Job) -> list[Card]:
    """Angles from different zeros must not be mixed, so each zero has its own source and card."""
    cards: dict[str, Card] = {}
    faults: list[Exception] = []
    options = choices.options(model)
    tracker = options.tracker(model)

    def answer(frame: LiveFrame) -> None:
        card = cards.setdefault(frame.source, Card(frame.source.capitalize()))
        for row in frame.rows:
            card.count(row)
        seen = (row for row in frame.rows if plain(row.get("x1")) is not None)
        noses = [{key: plain(row[key]) for key in ("id", *AXES, "uncertainty")} for row in seen]
        message = {"time": frame.tracked.time, "noses": noses, "neutral": frame.source != _SOURCE}
        with suppress(WebSocketDisconnect):  # `_frames` hears of it next
            from_thread.run(socket.send_json, message)
            from_thread.run(socket.send_bytes, _jpeg(frame.drawing))

    table = job.folder / TABLES["nosepose"]
    print(f"The webcam's table is {table} until its tab closes", flush=True)
    frames = (
        LiveFrame(source, tracked, options)
        for source, frame in _frames(socket, tracker)
        for tracked in tracker.run([frame])
    )
    with choices.tables(model, job.folder, sources=1) as write:
        outputs = [nullcontext(lambda frame: write(frame.rows)), nullcontext(answer)]
        # The page shows a fault with the run's card, so the first one ends the run.
        run_live(takewhile(lambda _: not (faults or job.discarded), frames), outputs, faults.append)
    try:
        for number, (source, card) in enumerate(cards.items()):
            card.summarise(source, job.folder / str(number))
    except OSError as error:
        faults.append(error)
    shown = [*cards.values()] or [Card(_SOURCE.capitalize())]
    if faults:
        shown[0].problem = f"The run ended early: {job.without_paths(faults[0])}."
    return shown


def _frames(socket: WebSocket, tracker: Tracker) -> Iterator[tuple[str, Frame]]:
    """Each with its source, which says where zero is."""
    source, indices, neutrals = _SOURCE, count(), count(1)
    while (message := from_thread.run(socket.receive))["type"] != "websocket.disconnect":
        if message.get("text") == "neutral":
            tracker.set_neutral()
            source = f"{_SOURCE} (neutral pose {next(neutrals)})"
        elif message.get("text") == "reset":
            tracker.set_neutral(None)
            source = _SOURCE
        else:
            yield source, _frame(next(indices), message.get("bytes") or b"")


def _frame(index: int, data: bytes) -> Frame:
    try:
        with Image.open(io.BytesIO(data[_TIME.size :]), formats=["JPEG"]) as image:
            if max(image.size) > LONGEST_SIDE:
                raise Image.DecompressionBombError
            return Frame(index, _TIME.unpack_from(data)[0], as_rgb(image))
    except (OSError, Image.DecompressionBombError):
        raise InputError(f"frame {index} is no JPEG of up to {LONGEST_SIDE} px a side") from None


def _jpeg(rgb: np.ndarray) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(rgb).save(stream, "JPEG", quality=88)
    return stream.getvalue()

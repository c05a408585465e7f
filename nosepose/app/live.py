"""The webcam: one WebSocket, and so one tracker, for each run.

The page sends its choices as JSON, then frames (a little-endian double of seconds, then a JPEG)
or the words "neutral" and "stop". Each frame is answered by its rows as JSON and its drawing as a
JPEG, and the run by a card. Frames are never stored; the table and the plot last until the socket
closes.
"""

import io
import json
import os
import shutil
import struct
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from itertools import takewhile
from pathlib import Path

import numpy as np
from anyio import from_thread, to_thread
from fastapi import WebSocket, WebSocketDisconnect
from PIL import Image

from nosepose.api import NosePose
from nosepose.app.cards import TABLE_NAME, Card, render
from nosepose.app.choices import Choices
from nosepose.app.visits import Storage, new_folder
from nosepose.errors import InputError
from nosepose.geometry.rotations import AXES
from nosepose.media.photos import as_rgb
from nosepose.media.video import Frame
from nosepose.pipeline.live import LiveFrame, rows_to, run_live
from nosepose.results.angle_plot import AnglePlot
from nosepose.results.tables import plain
from nosepose.results.writers import live_results
from nosepose.tracking.tracker import Tracker

MOST_FRAME_BYTES = 4_000_000
LONGEST_SIDE = 1280
"""camera.js scales frames down to this."""
_SOURCE = "webcam"
_TIME = struct.Struct("<d")


async def live(model: NosePose, storage: Storage, socket: WebSocket) -> None:
    await socket.accept()
    folder = new_folder(storage.results)
    try:
        with suppress(WebSocketDisconnect):
            choices = Choices(*json.loads(await socket.receive_text()))
            card = await to_thread.run_sync(_follow, model, choices, socket, folder)
            await socket.send_json({"card": render([card], folder)})
            while (await socket.receive())["type"] != "websocket.disconnect":
                pass
    finally:
        shutil.rmtree(folder)


def _follow(model: NosePose, choices: Choices, socket: WebSocket, folder: Path) -> Card:
    card, plot, options = Card("Webcam"), AnglePlot(), choices.options
    tracker = options.tracker(model)

    def answer(frame: LiveFrame) -> None:
        index, time, poses, _ = frame.tracked
        plot.add(index, time, poses.ids, poses.angles)
        for row in frame.rows:
            card.count(row)
        shown = ("id", *AXES, "uncertainty")
        noses = [{key: plain(row[key]) for key in shown} for row in frame.rows if "id" in row]
        from_thread.run(socket.send_json, {"time": time, "noses": noses})
        from_thread.run(socket.send_bytes, _jpeg(frame.drawing))

    def report(fault: Exception) -> None:
        cause = str(fault).replace(f"{folder}{os.sep}", "")
        card.problem = f"The run ended early: {cause}."

    print(f"The webcam's table is {folder / TABLE_NAME} until its tab closes", flush=True)
    frames = (LiveFrame(_SOURCE, frame, options) for frame in tracker.run(_frames(socket, tracker)))
    table = rows_to(live_results(folder / TABLE_NAME, choices.columns))
    # The page shows a fault with the run's card, so the first one ends the run.
    run_live(takewhile(lambda _: not card.problem, frames), [table, nullcontext(answer)], report)
    if card.frames:
        try:
            plot.save(path := folder / f"{_SOURCE}.angles.png", _SOURCE)
            card.plot = path
        except OSError as error:
            card.problem = card.problem or f"The plot could not be written: {error.strerror}."
    return card


def _frames(socket: WebSocket, tracker: Tracker) -> Iterator[Frame]:
    index = 0
    while (message := from_thread.run(socket.receive)).get("text") != "stop":
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        if message.get("text") == "neutral":
            tracker.set_neutral()
        else:
            yield _frame(index, message.get("bytes") or b"")
            index += 1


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

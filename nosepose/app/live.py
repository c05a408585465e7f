"""The webcam: one WebSocket, and so one tracker, for each run.

The page sends its choices as JSON, then frames (a little-endian double of seconds, then a JPEG)
or the words "neutral" and "stop". Each frame is answered by its rows as JSON and its drawing as a
JPEG, and the run by a card. Frames are never stored; the table and the plot last until the socket
closes.
"""

import io
import json
import shutil
import struct
from collections.abc import Iterator
from contextlib import suppress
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
from nosepose.results.angle_plot import AnglePlot
from nosepose.results.presentation import Row
from nosepose.results.tables import plain
from nosepose.results.writers import write_results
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
    card, plot, presentation = Card("Webcam"), AnglePlot(), choices.presentation
    tracker = model.tracker(smooth=choices.smooth)

    def rows() -> Iterator[Row]:
        try:
            for frame in tracker.run(_frames(socket, tracker)):
                poses = frame.poses
                plot.add(frame.index, frame.time, poses.ids, poses.angles)
                found = presentation.frame_rows(_SOURCE, frame)
                shown = ("id", *AXES, "uncertainty")
                noses = [{key: plain(row[key]) for key in shown} for row in found if "id" in row]
                drawing = presentation.drawn(frame.rgb, poses, ids=len(poses) > 1)
                from_thread.run(socket.send_json, {"time": frame.time, "noses": noses})
                from_thread.run(socket.send_bytes, _jpeg(drawing))
                yield from found
        except InputError as error:
            card.problem = f"The run ended early: {error}."

    write_results(card.counting(rows()), folder / TABLE_NAME, choices.columns)
    if card.frames:
        card.plot = folder / f"{_SOURCE}.angles.png"
        plot.save(card.plot, _SOURCE)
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

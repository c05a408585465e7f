"""Animated GIF, PNG, WebP and AVIF as videos. Each frame is read as a photo would be."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageSequence

from nosepose.errors import InputError
from nosepose.media.photos import as_rgb, opened_photo

_SHORTEST_MS, _UNSAID_MS = 10, 100  # as browsers play them


class Picture(NamedTuple):
    seconds: float
    image: Image.Image
    """It holds this frame only until the next is read."""
    key_frame: bool = False


class Animation:
    """A `Decoder` without seeking. FFmpeg reads no animated WebP, and hides a GIF's damage."""

    NO_MARK = 0
    origin = duration = 0.0
    decoding_times = False
    damage = None

    def __init__(self, path: Path) -> None:
        self._path = path
        with opened_photo(path) as image:
            self.rate = 1000 / _milliseconds(image)

    def close(self) -> None:
        pass

    def pictures(self) -> Iterator[Picture]:
        elapsed = 0.0
        try:
            with opened_photo(self._path) as image:
                frames = ImageSequence.Iterator(image)
                if image.info.get("default_image"):  # a PNG's stand-in for viewers of stills
                    next(frames)
                for frame in frames:
                    shown = _milliseconds(frame)
                    yield Picture(elapsed / 1000, frame)
                    elapsed += shown
        except InputError as error:
            raise EOFError("the file is damaged or cut short") from error

    def seconds(self, picture: Picture) -> float:
        return picture.seconds

    def mark(self, picture: Picture) -> int:
        return self.NO_MARK

    def seek(self, mark: int) -> bool:
        return False

    def rgb(self, picture: Picture) -> np.ndarray:
        return as_rgb(picture.image)


def _milliseconds(frame: Image.Image) -> float:
    frame.load()  # only then does it tell
    said = frame.info.get("duration", 0)
    return said if said > _SHORTEST_MS else _UNSAID_MS

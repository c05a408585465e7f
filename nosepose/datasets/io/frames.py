"""A video's frames as pictures."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import xxhash

from nosepose.datasets.io import cache
from nosepose.datasets.records import fingerprint
from nosepose.errors import InputError
from nosepose.media.video import Video


@dataclass(frozen=True)
class SampledVideo:
    """Every `every`th frame. Seeking is inexact, so they are decoded once and cached as JPEG."""

    path: Path
    every: int

    @cached_property
    def fingerprint(self) -> int:
        return fingerprint(self.path)

    def pixels(self, index: int) -> np.ndarray:
        packed = self._packed
        count = int(packed[:8].view(np.int64)[0])
        if (place := index // self.every) >= count:
            raise InputError(f"{self.path}: ends before frame {index}, which has a label")
        start, end = 8 * (count + 2) + packed[8 * (place + 1) : 8 * (place + 3)].view(np.int64)
        return np.asarray(cv2.imdecode(packed[start:end], cv2.IMREAD_COLOR))[..., ::-1].copy()

    @cached_property
    def _packed(self) -> np.ndarray:
        return cache.cached(("frames", self.fingerprint, self.every), self._pack)

    def _pack(self) -> np.ndarray:
        """The number of frames, the offsets around them, and their bytes."""
        jpegs = [
            cv2.imencode(".jpg", frame.rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 95])[1]
            for frame in Video(self.path)
            if frame.index % self.every == 0
        ]
        header = np.array([len(jpegs), 0, *np.cumsum([len(jpeg) for jpeg in jpegs])], np.int64)
        return np.concatenate([header.view(np.uint8), *jpegs])


@dataclass(frozen=True)
class VideoFrame:
    video: SampledVideo
    index: int

    @property
    def fingerprint(self) -> int:
        return xxhash.xxh3_64_intdigest(repr((self.video.fingerprint, self.index)).encode())

    def pixels(self) -> np.ndarray:
        return self.video.pixels(self.index)

    def __str__(self) -> str:
        return f"{self.video.path}#{self.index}"

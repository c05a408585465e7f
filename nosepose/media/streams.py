"""Frames that come as they happen: from the caller, or from a file that is played."""

import math
import time
from collections.abc import Generator, Iterable, Iterator
from numbers import Real

import numpy as np

from nosepose.errors import InputError
from nosepose.media.photos import Encoded, Photo, as_rgb
from nosepose.media.video import Frame

Stream = Iterable[Photo | tuple[Photo, float] | Frame]
"""Images, or pairs of an image and its time in seconds."""


def stream_frames(stream: Stream, fps: float) -> Iterator[Frame]:
    if not isinstance(fps, Real) or not 0 < float(fps) < math.inf:
        raise InputError(f"fps is {fps!r}; give the number of frames a second")
    if not isinstance(stream, Iterable) or isinstance(stream, Encoded):
        raise InputError(f"expected a video file or frames, got {type(stream).__name__}")
    if _is_one_picture(stream):
        raise InputError("expected frames, got one picture; call the model itself on that")
    for index, item in enumerate(stream):
        if isinstance(item, Frame):
            yield item
        elif isinstance(item, tuple) and len(item) == 2:
            yield Frame(index, item[1], as_rgb(item[0]))
        else:
            yield Frame(index, index / fps, as_rgb(item))


def _is_one_picture(stream: Stream) -> bool:
    """Its rows would pass for narrow grey frames, or a grey one's for encoded bytes."""
    if not isinstance(stream, np.ndarray) or stream.dtype.kind != "u":
        return False
    return stream.ndim == 2 or (stream.ndim == 3 and stream.shape[2] <= 4)


def in_real_time(frames: Iterable[Frame]) -> Generator[Frame, None, None]:
    """Each frame no sooner than its time, so that a file can stand in for a camera."""
    started = time.perf_counter()
    for frame in frames:
        time.sleep(max(started + frame.time - time.perf_counter(), 0))
        yield frame

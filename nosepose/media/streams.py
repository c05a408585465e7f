"""Frames that come as they happen: from the caller, or from a camera."""

import itertools
import math
import sys
import time
from collections.abc import Iterable, Iterator
from numbers import Real

import cv2
import numpy as np

from nosepose.errors import InputError
from nosepose.media.photos import Encoded, Photo, as_rgb
from nosepose.media.video import Frame

_LAST_CAMERA = 9999  # OpenCV reads the hundreds as a backend, and fails on what is no C int
_PERMISSION_WAIT, _SILENCE = 30, 5  # seconds
# V4L2's four buffers would keep a slow computer four frames behind. With one, the driver has
# none to fill while OpenCV converts a frame, and so can miss the next.
_BUFFERS = 2

Stream = Iterable[Photo | tuple[Photo, float] | Frame]
"""Images, or pairs of an image and its time in seconds."""


def stream_frames(stream: Stream, fps: float) -> Iterator[Frame]:
    if not isinstance(fps, Real) or not 0 < float(fps) < math.inf:
        raise InputError(f"fps is {fps!r}; give the number of frames a second")
    if not isinstance(stream, Iterable) or isinstance(stream, Encoded):
        raise InputError(f"expected a video file or frames, got {type(stream).__name__}")
    # A picture's rows would pass for narrow grey frames.
    if isinstance(stream, np.ndarray) and stream.ndim == 3 and stream.shape[2] <= 4:
        raise InputError("expected frames, got one H×W×3 picture; call the model itself on that")
    for index, item in enumerate(stream):
        if isinstance(item, Frame):
            yield item
        elif isinstance(item, tuple) and len(item) == 2:
            yield Frame(index, item[1], as_rgb(item[0]))
        else:
            yield Frame(index, index / fps, as_rgb(item))


def camera_frames(number: int) -> Iterator[Frame]:
    """Through OpenCV, which numbers the cameras alike on every system."""
    if number > _LAST_CAMERA:
        raise InputError(f"camera {number}: no such camera; they are numbered from 0")
    capture = _opened(number)
    try:
        capture.set(cv2.CAP_PROP_BUFFERSIZE, _BUFFERS)
        started = time.perf_counter()
        for index in itertools.count():
            # A read fails after 1 s on macOS, which a camera that is waking up can take.
            for _ in _tries(_SILENCE, 0.1):
                read, bgr = capture.read()
                if read:
                    break
            else:
                raise InputError(f"camera {number}: stopped giving pictures after {index} frames")
            yield Frame(index, time.perf_counter() - started, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
    finally:
        capture.release()


def _opened(number: int) -> cv2.VideoCapture:
    """On macOS, OpenCV asks for permission and then fails, without waiting for the answer."""
    for attempt in _tries(_PERMISSION_WAIT, 2):
        if (capture := cv2.VideoCapture(number)).isOpened():
            return capture
        if sys.platform != "darwin":
            break
        if not attempt:
            print(f"Waiting {_PERMISSION_WAIT} s for permission to use the camera", file=sys.stderr)
    raise InputError(
        f"camera {number}: cannot open it; check that it is plugged in, that no other "
        "program is using it, and that this one has permission"
    )


def _tries(seconds: float, pause: float) -> Iterator[int]:
    """Count the tries, for as long after the first has failed."""
    yield 0
    deadline = time.perf_counter() + seconds
    for attempt in itertools.count(1):
        time.sleep(pause)
        yield attempt
        if time.perf_counter() > deadline:
            return


def in_real_time(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Each frame no sooner than its time, so that a file can stand in for a camera."""
    started = time.perf_counter()
    for frame in frames:
        time.sleep(max(started + frame.time - time.perf_counter(), 0))
        yield frame

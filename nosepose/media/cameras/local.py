"""Cameras that are plugged in."""

import itertools
import math
import sys
import time
from collections.abc import Generator, Iterator

import cv2

from nosepose.errors import InputError
from nosepose.media.video import Frame

_LAST_CAMERA = 9999  # OpenCV reads the hundreds as a backend, and fails on what is no C int
_PERMISSION_WAIT, _SILENCE = 30, 5  # seconds
# V4L2's four buffers would keep a slow computer four frames behind. With one, the driver has
# none to fill while OpenCV converts a frame, and so can miss the next.
_BUFFERS = 2
_USUAL_RATE = 24  # frames a second, at least
_RATE_SLACK = 0.02  # 29.97 frames a second are as good as 30

Size = tuple[int, int]
"""A width and a height."""


def camera_frames(
    number: int, size: Size | None = None, fps: float | None = None
) -> Generator[Frame, None, None]:
    """Through OpenCV, which numbers the cameras alike on every system."""
    if number > _LAST_CAMERA:
        raise InputError(f"camera {number}: no such camera; they are numbered from 0")
    capture = _opened(number)
    try:
        capture.set(cv2.CAP_PROP_BUFFERSIZE, _BUFFERS)
        _ask_for(capture, size, fps)
        started = time.perf_counter()
        for index in itertools.count():
            # A read fails after 1 s on macOS, which a camera that is waking up can take.
            for _ in _tries(_SILENCE, 0.1):
                read, bgr = capture.read()
                if read:
                    break
            else:
                raise InputError(f"camera {number}: stopped giving pictures after {index} frames")
            if not index and (other := _other_mode(capture, bgr.shape[1::-1], size, fps)):
                print(f"Warning: camera {number} gives {other}", file=sys.stderr)
            yield Frame(index, time.perf_counter() - started, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
    finally:
        capture.release()


def _ask_for(capture: cv2.VideoCapture, size: Size | None, fps: float | None) -> None:
    """Most USB cameras reach their larger and faster modes only by sending JPEG."""
    sides = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
    for compressed in (False, True) if size or fps else ():
        if compressed:
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        for side, pixels in zip(sides, size or (), strict=False):
            capture.set(side, pixels)
        if fps:  # last, since the rates on offer depend on the size
            capture.set(cv2.CAP_PROP_FPS, fps)
        given = tuple(round(capture.get(side)) for side in sides)
        slowed = not fps and 0 < capture.get(cv2.CAP_PROP_FPS) < _USUAL_RATE
        if not slowed and not _other_mode(capture, given, size, fps):
            return


def _other_mode(
    capture: cv2.VideoCapture, given: tuple[int, ...], size: Size | None, fps: float | None
) -> str:
    """Words for how the camera differs from what was asked. It takes its nearest mode silently."""
    differences = []
    if size and given != size:
        differences.append("{}x{}, not {}x{}".format(*given, *size))
    if fps and not math.isclose(rate := capture.get(cv2.CAP_PROP_FPS), fps, rel_tol=_RATE_SLACK):
        said = f"{rate:g}" if rate > 0 else "an unknown number of"
        differences.append(f"{said} frames a second, not {fps:g}")
    return ", and ".join(differences)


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

"""Writing frames as an H.264 video that keeps their times."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from nosepose.errors import InputError
from nosepose.files import growing, replacing
from nosepose.media.signature import SIGNATURE

if TYPE_CHECKING:
    from av.container import OutputContainer

_TICKS = 90_000  # a second
_BT601 = 6  # FFmpeg's number for the matrix with which it converts untagged RGB
# Without the last, x264 encodes the same frames differently from one run to the next.
_X264 = {"preset": "veryfast", "crf": "20", "x264-params": "cpu-independent=1"}
# A fragmented MP4 has no index at its end, so it plays up to wherever it stops.
_IN_FRAGMENTS = {
    "movflags": "empty_moov+default_base_moof+frag_keyframe+skip_trailer",
    "frag_duration": "300000",  # microseconds
    "flush_packets": "1",
}

Write = Callable[[np.ndarray, float], None]


@contextmanager
def recording(path: Path, rate: float) -> Iterator[Write]:
    """Yield `write(rgb, seconds)`. Later frames are fitted into the size of the first."""
    import av  # slow to import; photos do without

    with (
        replacing(path) as scratch,
        av.open(str(scratch.absolute()), "w") as container,
        _encoding(container, path, rate, _X264) as write,
    ):
        yield write


@contextmanager
def live_recording(path: Path, rate: float) -> Iterator[Write]:
    """As `recording`, into a new file that plays up to its last second however the run ends."""
    import av

    muxed, whole = bytearray(), False
    sink: Any = SimpleNamespace(write=muxed.extend)

    def write(rgb: np.ndarray, time: float) -> None:
        nonlocal whole
        whole = False
        encode(rgb, time)
        append(bytes(muxed))
        muxed.clear()
        whole = True

    with growing(path) as append:
        with (
            av.open(sink, "w", "mp4", container_options=dict(_IN_FRAGMENTS)) as container,
            _encoding(container, path, rate, _X264 | {"tune": "zerolatency"}) as encode,
        ):
            yield write
        if whole:
            append(bytes(muxed))


@contextmanager
def _encoding(
    container: "OutputContainer", path: Path, rate: float, options: dict[str, str]
) -> Iterator[Write]:
    import av

    container.metadata["comment"] = SIGNATURE
    stream = container.add_stream("libx264", Fraction(rate).limit_denominator(1001), dict(options))
    assert isinstance(stream, av.VideoStream)
    stream.time_base = stream.codec_context.time_base = Fraction(1, _TICKS)
    stream.codec_context.colorspace = _BT601  # players would take HD video for BT.709
    last, shape = -1, None

    def write(rgb: np.ndarray, time: float) -> None:
        nonlocal last, shape
        shape = shape or rgb.shape
        below, beside = shape[0] % 2, shape[1] % 2  # players need even sides
        even = cv2.copyMakeBorder(_fitted(rgb, shape), 0, below, 0, beside, cv2.BORDER_REPLICATE)
        if last < 0:
            stream.codec_context.height, stream.codec_context.width = even.shape[:2]
        picture = av.VideoFrame.from_ndarray(even, "rgb24")  # type: ignore[arg-type]
        picture.pts = last = max(round(time * _TICKS), last + 1)
        picture.time_base = Fraction(1, _TICKS)
        try:
            packets = stream.encode(picture)
        except av.FFmpegError as error:
            if isinstance(error, OSError | MemoryError):
                raise
            raise InputError(f"{path}: H.264 cannot hold frames of {rgb.shape[:2]}") from error
        container.mux(packets)

    yield write
    if stream.codec_context.is_open or last < 0:  # unless it refused the first frame
        container.mux(stream.encode())


def _fitted(rgb: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Scaled to fit, between black bars if its aspect ratio differs."""
    if rgb.shape == shape:
        return rgb
    scale = min(shape[0] / rgb.shape[0], shape[1] / rgb.shape[1])
    height, width = (max(round(scale * side), 1) for side in rgb.shape[:2])
    top, left = (shape[0] - height) // 2, (shape[1] - width) // 2
    canvas = np.zeros(shape, np.uint8)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    canvas[top:, left:][:height, :width] = cv2.resize(rgb, (width, height), interpolation=method)
    return canvas

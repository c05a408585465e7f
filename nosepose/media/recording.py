"""Writing frames as an H.264 video that keeps their times."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from nosepose.errors import InputError
from nosepose.files import replacing
from nosepose.media.signature import SIGNATURE

_TICKS = 90_000  # a second
_BT601 = 6  # FFmpeg's number for the matrix with which it converts untagged RGB


@contextmanager
def recording(path: Path, rate: float) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Yield `write(rgb, seconds)`. Later frames are scaled to the size of the first."""
    import av  # slow to import; photos do without

    with replacing(path) as scratch, av.open(str(scratch.absolute()), "w") as container:
        container.metadata["comment"] = SIGNATURE
        # Without the last, x264 encodes the same frames differently from one run to the next.
        options = {"preset": "veryfast", "crf": "20", "x264-params": "cpu-independent=1"}
        stream = container.add_stream("libx264", Fraction(rate).limit_denominator(1001), options)
        assert isinstance(stream, av.VideoStream)
        stream.time_base = stream.codec_context.time_base = Fraction(1, _TICKS)
        stream.codec_context.colorspace = _BT601  # players would take HD video for BT.709
        last = -1

        def write(rgb: np.ndarray, time: float) -> None:
            nonlocal last
            below, beside = rgb.shape[0] % 2, rgb.shape[1] % 2  # players need even sides
            even = cv2.copyMakeBorder(rgb, 0, below, 0, beside, cv2.BORDER_REPLICATE)
            if last < 0:
                stream.codec_context.height, stream.codec_context.width = even.shape[:2]
            picture = av.VideoFrame.from_ndarray(even, "rgb24")  # type: ignore[arg-type]
            picture.pts = last = max(round(time * _TICKS), last + 1)
            picture.time_base = Fraction(1, _TICKS)
            try:
                packets = stream.encode(picture)
            except av.FFmpegError as error:
                if isinstance(error, OSError):
                    raise
                raise InputError(f"{path}: H.264 cannot hold frames of {rgb.shape[:2]}") from error
            container.mux(packets)

        yield write
        container.mux(stream.encode())

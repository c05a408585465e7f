"""RTSP and HTTP cameras: always the newest frame, with the camera's own times where it has any."""

import itertools
import math
import threading
import time
from collections.abc import Generator
from contextlib import closing, suppress
from numbers import Real

import av
from av.video.reformatter import VideoReformatter

from nosepose.errors import InputError
from nosepose.media.cameras.addresses import Address
from nosepose.media.cameras.receiving import Arrival, Connection, Receiver
from nosepose.media.decoding import orientation, square_width
from nosepose.media.deinterlacing import Deinterlacer
from nosepose.media.video import Frame

_FIRST_PICTURE = 30  # seconds, since a camera's key frames can be far apart
_USUAL_WAIT = 5  # seconds without a picture that count as no outage
_HEED = 0.1  # seconds between looks at whether to stop
_CLOCK_SLACK = 2  # seconds by which a camera's clock may leap ahead of ours
_LEAST_STEP = 0.001


def network_frames(
    address: Address, reconnect: float, stop: threading.Event | None = None
) -> Generator[Frame, None, None]:
    """Until `stop` is set, or an outage has lasted `reconnect` seconds."""
    if not isinstance(reconnect, Real) or not float(reconnect) >= 0:
        raise InputError(f"reconnect is {reconnect!r}; give the seconds to keep trying for")
    stop, clock, converter = stop or threading.Event(), _Clock(), VideoReformatter()
    deinterlaced = Deinterlacer()
    with closing(Receiver(address)) as receiver:
        for index in itertools.count():
            since = time.perf_counter()
            while not (newest := _newest(receiver.take(_HEED))):
                if stop.is_set():
                    return
                patience = reconnect + _USUAL_WAIT * (not receiver.trouble)
                if (waited := time.perf_counter() - since) > (
                    patience if index else _FIRST_PICTURE
                ):
                    cause = receiver.trouble or "it sends nothing that can be decoded"
                    raise InputError(
                        f"{address}: no picture for {waited:.0f} s, after {index} frames: {cause}"
                    )
            picture, arrival = newest
            width = square_width(address, picture.width, picture.height, arrival.connection.aspect)
            plain = deinterlaced(picture)
            rgb = converter.reformat(plain, width, picture.height, "rgb24").to_ndarray()
            yield Frame(index, clock.time(picture, arrival), orientation(picture).upright(rgb))


def _newest(arrivals: list[Arrival]) -> tuple[av.VideoFrame, Arrival] | None:
    """Each packet is decoded, since the next is built on it."""
    newest = None
    for arrival in arrivals:
        if arrival.after_gap:  # or the pictures that the decoder holds back would pass for new
            arrival.connection.codec.flush_buffers()
        with suppress(av.FFmpegError):  # the next key frame mends it
            for picture in arrival.connection.codec.decode(arrival.packet):
                if not picture.is_corrupt:
                    newest = picture, arrival
    return newest


class _Clock:
    """Seconds from the first frame. The network bunches frames, so their own stamps are truer."""

    def __init__(self) -> None:
        self._seconds, self._stamp = 0.0, math.nan
        self._origin = math.inf  # of these seconds on our clock, going by the promptest frame
        self._connection: Connection | None = None

    def time(self, picture: av.VideoFrame, arrival: Arrival) -> float:
        stamp = math.nan if picture.pts is None else picture.pts * arrival.connection.tick
        if self._connection:
            step, passed = stamp - self._stamp, arrival.time - self._origin - self._seconds
            steady = arrival.connection is self._connection and 0 < step < passed + _CLOCK_SLACK
            self._seconds += step if steady else max(passed, _LEAST_STEP)
        self._stamp, self._connection = stamp, arrival.connection
        self._origin = min(self._origin, arrival.time - self._seconds)
        return self._seconds

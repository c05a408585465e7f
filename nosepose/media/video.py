"""Reading videos as upright RGB frames with their true times, in either direction."""

import math
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import dropwhile, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from nosepose.errors import InputError

if TYPE_CHECKING:
    from av import Packet, VideoFrame
    from av.container import InputContainer
    from av.video.stream import VideoStream

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".flv", ".ogv"}
    | {".mts", ".m2ts", ".ts", ".3gp", ".mxf", ".y4m", ".h264"}
)
USUAL_RATE = 30
"""Frames a second, where nothing says otherwise."""
_HELD_PIXELS = 40_000_000  # of decoded frames, while reading backwards
_HELD_FRAMES = 256
_LENGTH_SLACK = 0.5  # seconds by which a whole file may fall short of its header
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


class Frame(NamedTuple):
    index: int  # type: ignore[assignment]
    time: float
    """Seconds from the start."""
    rgb: np.ndarray


class BrokenVideoError(InputError):
    """Raised after the last good frame of a file that is cut short or damaged."""


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


class Video:
    """A video file. It remembers only the times of the frames read so far."""

    def __init__(self, path: str | Path) -> None:
        from av.video.reformatter import VideoReformatter  # slow to import; photos do without

        self.path = Path(path)
        self._converter = VideoReformatter()
        self._times = array("d")
        self._stamps = array("q")
        with self._opened() as (container, stream):
            self.rate = float(stream.guessed_rate or stream.average_rate or USUAL_RATE)
            """The nominal frames a second."""
            self.duration = _declared_duration(container, stream)
            """Seconds, by the file's header; 0 if it does not say."""
            self._origin = (container.start_time or 0) / 1e6
            self._aspect = float(stream.sample_aspect_ratio or 1)
            self._pixels = max(stream.width * stream.height, 1)
            # AVI stores only decoding times, from which FFmpeg guesses the others out of order.
            self._stamp = "dts" if container.format.name == "avi" else "pts"
        self._seekable = True

    def __iter__(self) -> Iterator[Frame]:
        return self.forwards()

    def forwards(self, start: int = 0) -> Iterator[Frame]:
        """Frame `start` and those after it."""
        for index, picture in islice(enumerate(self._from_the_top()), start, None):
            yield self._frame(index, picture)

    def backwards(self, start: int) -> Iterator[Frame]:
        """Frame `start` and those before it, decoded a batch at a time."""
        if start >= len(self._times) and next(self.forwards(start), None) is None:
            raise InputError(f"{self.path}: no frame {start}; it has {len(self._times)}")
        batch = min(max(_HELD_PIXELS // self._pixels, 1), _HELD_FRAMES)
        for stop in range(start + 1, 0, -batch):
            first = max(stop - batch, 0)
            pictures = self._by_seeking(first, stop) or list(
                islice(self._from_the_top(), first, stop)
            )
            while pictures:
                yield self._frame(first + len(pictures) - 1, pictures.pop())

    @contextmanager
    def _opened(self) -> Iterator[tuple["InputContainer", "VideoStream"]]:
        import av

        if not self.path.is_file():
            raise InputError(f"{self.path}: no such video file")
        try:
            # FFmpeg would take a name with a colon for an address, and follow a playlist's links.
            container = av.open(
                str(self.path.absolute()),
                container_options={"protocol_whitelist": "file"},
                metadata_errors="replace",
            )
        except av.FFmpegError as error:
            raise InputError(
                f"{self.path}: not a video in a known format, or one cut short before its index "
                f"({error.strerror})"
            ) from None
        with container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                raise InputError(f"{self.path}: holds no video that can be decoded")
            yield container, stream

    def _from_the_top(self) -> Iterator["VideoFrame"]:
        count = 0
        try:
            with self._opened() as (container, stream):
                for picture in self._decoded(container, stream):
                    if count == len(self._times):
                        self._note_time(getattr(picture, self._stamp), float(stream.time_base or 0))
                    count += 1
                    yield picture
        except EOFError as fault:
            if count:
                raise BrokenVideoError(
                    f"{self.path}: breaks off after frame {count - 1}, at "
                    f"{self._times[count - 1]:.2f} s: {fault}"
                ) from None
        if not count:
            raise InputError(f"{self.path}: holds no frame that can be decoded")

    def _decoded(
        self, container: "InputContainer", stream: "VideoStream"
    ) -> Iterator["VideoFrame"]:
        """Every picture; then EOFError, if the file does not end as it should."""
        import av

        reached, started, cut_short = 0.0, False, False
        try:
            # The header's length covers the sound too, so every stream's packets count. Some
            # formats measure it from time 0, even if they start later.
            for packet in container.demux():
                reached = max(reached, _end(packet) - min(self._origin, 0))
                if not packet.size:
                    continue
                cut_short = packet.is_corrupt
                if packet.stream_index != stream.index:
                    continue
                try:
                    pictures = stream.decode(packet)
                except av.InvalidDataError:
                    if started:
                        raise
                    continue  # a recording may begin between two key frames
                started = started or bool(pictures)
                yield from pictures
        except av.FFmpegError as error:
            yield from stream.decode()
            raise EOFError("the file is damaged or cut short") from error
        yield from stream.decode()
        if reached and reached < self.duration - _LENGTH_SLACK - 2 / self.rate:
            raise EOFError(f"the file is cut short; it should last {self.duration:.2f} s")
        if cut_short:
            raise EOFError("the file is cut short")

    def _note_time(self, stamp: int | None, tick: float) -> None:
        time = math.nan if stamp is None else stamp * tick - self._origin
        if not self._times:
            if stamp is None or self._stamp == "dts":  # which runs late by the decoder's delay
                self._origin += 0 if stamp is None else time
                time = 0
        elif not time > self._times[-1]:
            # No stamp, or a clock that starts again, as in joined recordings.
            expected = self._times[-1] + 1 / self.rate
            if time < expected - 1:
                self._origin += time - expected
            time = expected
            self._seekable = self._seekable and stamp is None
        self._times.append(time)
        self._stamps.append(-1 if stamp is None else stamp)

    def _by_seeking(self, first: int, stop: int) -> list["VideoFrame"]:
        """Frames `first` to `stop`, or none if this file's seeking cannot be trusted."""
        import av

        wanted = self._stamps[first:stop].tolist()
        if not self._seekable or wanted[0] < 0:
            return []
        # Some formats land after the key frame that was asked for: aim earlier each time.
        for back in 0, 16, 300:
            if back >= first:
                break
            with self._opened() as (container, stream):
                try:
                    container.seek(self._stamps[first - back], stream=stream)
                    whole = dropwhile(lambda p: not p.key_frame, container.decode(stream))
                    due = dropwhile(lambda p: self._stamp_of(p) < wanted[0], whole)
                    pictures = list(islice(due, len(wanted)))
                except av.FFmpegError:
                    continue
            if list(map(self._stamp_of, pictures)) == wanted:
                return pictures
        return []

    def _stamp_of(self, picture: "VideoFrame") -> int:
        stamp = getattr(picture, self._stamp)
        return -1 if stamp is None else stamp

    def _frame(self, index: int, picture: "VideoFrame") -> Frame:
        width = round(picture.width * self._aspect)  # pixels are not square in every format
        converted = self._converter.reformat(picture, width, picture.height, "rgb24")
        rgb: np.ndarray = converted.to_ndarray()
        if turns := round(picture.rotation / 90) % 4:
            rgb = cv2.rotate(rgb, _TURNS[turns])
        return Frame(index, self._times[index], rgb)


def _declared_duration(container: "InputContainer", stream: "VideoStream") -> float:
    if container.format.name == "avi":  # FFmpeg shortens a cut AVI's duration to fit
        return float(stream.frames * (stream.time_base or 0))
    if container.format.name in ("mpeg", "mpegts"):  # these have no header, only an estimate
        return 0
    return (container.duration or 0) / 1e6


def _end(packet: "Packet") -> float:
    stamp = packet.dts if packet.pts is None else packet.pts
    if stamp is None or not packet.time_base:
        return 0
    return (stamp + (packet.duration or 0)) * float(packet.time_base)

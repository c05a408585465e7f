"""A video file in FFmpeg: opening it safely, decoding it, and noticing where it breaks."""

from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from nosepose.errors import InputError
from nosepose.files import checked_size
from nosepose.media.damage import Damage
from nosepose.media.deinterlacing import Deinterlacer
from nosepose.media.pictures import Orientation, check_size, eight_bits, white_level

MAX_FRAME_PIXELS = 70_000_000
# Formats that are only a run of packets. Their clocks may be missing or start again.
_STREAMS = ("mpegts", "mpeg", "mpegvideo", "h264", "hevc", "m4v", "mjpeg", "mpjpeg")
# FFmpeg goes by content, not by name, and its playlists and scripts open what they list.
_FORMATS = ("mov", "matroska", "avi", "asf", "flv", "ogg", "mxf", "dv", "gif", "yuv4mpegpipe")
VIDEO_FORMATS = _FORMATS + _STREAMS
_ONLY_THIS_FILE = {"format_whitelist": ",".join(VIDEO_FORMATS), "protocol_whitelist": "file"}
SIZE_LIMIT = {"max_pixels": str(int(1.05 * MAX_FRAME_PIXELS))}  # decoders count their padding
# PyAV 18 fails on a title that is not UTF-8 without this. Later ones neither need nor take it.
ANY_TITLE: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__[:3] == "18." else {}
_LENGTH_SLACK = 0.5  # seconds by which a whole file may fall short of its header
_MOST_SKIPPED = 3000  # packets before the first that decodes
_GREY_SAMPLES = 16
_MOST_CLIPPED = 0.02  # of a frame's pixels


class Decoder:
    NO_MARK = -(2**63)

    def __init__(self, path: Path, usual_rate: float, known_format: str | None = None) -> None:
        self._arguments = path, usual_rate, known_format
        self._path, self._container = path, _opened(path, known_format)
        try:
            self._stream = stream = video_stream(self._container, path)
            self._aspect = float(stream.sample_aspect_ratio or 1)
            self._square_width(stream.codec_context.width, stream.codec_context.height)
        except InputError:
            self.close()
            raise
        stream.codec_context.options = dict(SIZE_LIMIT)  # a stream can change its size midway
        stream.codec_context.copy_opaque = True
        if stream.codec_context.name == "h264":
            stream.codec_context.thread_count = 1  # with more, it neither hides nor flags damage
        self.rate = float(stream.guessed_rate or stream.average_rate or usual_rate)
        self.origin = (self._container.start_time or 0) / 1e6
        self._format = self._container.format.name
        self._lost_start = False
        if self.origin > 0 and self._format == "matroska,webm":
            self._find_start()
        self.duration = self._declared_duration()
        self.decoding_times = self._format == "avi"
        """AVI stores only decoding times, from which FFmpeg guesses the others out of order."""
        self.damage = Damage(path, stream, self.rate)
        """What `pictures` has met so far."""
        self._converter, self._deinterlaced = VideoReformatter(), Deinterlacer()

    def close(self) -> None:
        self._container.close()

    def pictures(self) -> Iterator[av.VideoFrame]:
        """Every picture from here on; then EOFError, if the file does not end as it should."""
        reached, failures, started, cut_short = 0.0, 0, False, False
        self.damage = Damage(self._path, self._stream, self.rate)
        if self._lost_start:
            self.damage.lost_start()
        try:
            # The header's length covers the sound too, so every stream's packets count. Some
            # formats measure it from time 0, even if they start later.
            for packet in self._packets():
                if packet.size:
                    self.damage.note_packet(packet)
                    cut_short = packet.is_corrupt
                reached = max(reached, _end(packet) - min(self.origin, 0))
                if not packet.size or packet.stream_index != self._stream.index:
                    continue
                if self._format in _STREAMS:
                    packet.opaque = packet.pos  # which its picture inherits
                try:
                    pictures = self._stream.decode(packet)
                except av.FFmpegError as error:
                    failures += not started
                    if failures > _MOST_SKIPPED or isinstance(error, MemoryError):
                        raise
                    if started or packet.is_keyframe:  # a recording may begin between two
                        self.damage.found()
                    continue
                started = started or bool(pictures)
                yield from pictures
            yield from self._stream.decode()
        except av.FFmpegError as error:
            with suppress(av.FFmpegError):
                yield from self._stream.decode()
            cause = "too little memory" if isinstance(error, MemoryError) else None
            raise EOFError(cause or "the file is damaged or cut short") from error
        if reached and reached < self.duration - _LENGTH_SLACK - 2 / self.rate:
            raise EOFError(f"the file is cut short; it should last {self.duration:.2f} s")
        if reached and reached < self.duration - 0.5 / self.rate and self.damage.lost_end():
            raise EOFError(f"the rest is damaged or missing; it should last {self.duration:.2f} s")
        if cut_short:
            raise EOFError("the file is cut short")

    def seconds(self, picture: av.VideoFrame) -> float | None:
        stamp = self._stamp(picture)
        return None if stamp is None else stamp * float(self._stream.time_base or 0)

    def mark(self, picture: av.VideoFrame) -> int:
        """What `seek` takes: the picture's timestamp or, in a bare stream, its byte in the file."""
        mark = picture.opaque if self._format in _STREAMS else self._stamp(picture)
        return mark if isinstance(mark, int) else self.NO_MARK

    def seek(self, mark: int) -> bool:
        """Go to about that picture, if the format can."""
        by_bytes = self._format in _STREAMS
        try:
            self._container.seek(mark, stream=self._stream, unsupported_byte_offset=by_bytes)
        except av.FFmpegError:
            return False
        return True

    def rgb(self, picture: av.VideoFrame) -> np.ndarray:
        """Deinterlaced, upright and with square pixels. EOFError if it cannot be had so."""
        try:
            width = self._square_width(picture.width, picture.height)
            plain = self._deinterlaced(picture)
            plain = self._in_eight_bits(plain) if _is_deep_grey(plain) else plain
            converted = self._converter.reformat(plain, width, picture.height, "rgb24")
        except InputError:
            raise EOFError(f"a frame is over the limit of {MAX_FRAME_PIXELS:,} pixels") from None
        except av.FFmpegError as error:
            raise EOFError(f"its colours cannot be converted ({error.strerror})") from error
        return orientation(picture).upright(converted.to_ndarray())

    def _in_eight_bits(self, picture: av.VideoFrame) -> av.VideoFrame:
        """On one scale for the whole video, lest it flicker, unless that whites a frame out."""
        grey = picture.to_ndarray()
        overexposed = np.mean(grey[::4, ::4] > self._white) > _MOST_CLIPPED
        white = max(white_level(grey), self._white) if overexposed else self._white
        return av.VideoFrame.from_ndarray(eight_bits(grey, white), "gray")

    @cached_property
    def _white(self) -> float:
        """From frames all over the file, since it may start in the dark."""
        white = 1.0
        with closing(Decoder(*self._arguments)) as other, suppress(EOFError):
            for share in np.arange(_GREY_SAMPLES) / _GREY_SAMPLES:
                stamp = (self.origin + share * self.duration) / float(self._stream.time_base or 1)
                if share and not other.seek(int(stamp)):
                    break
                for picture in filter(_is_deep_grey, islice(other.pictures(), 1)):
                    white = max(white, white_level(picture.to_ndarray()))
                if white >= 2**16:
                    break
        return white

    def _find_start(self) -> None:
        """A clock may start late, but if Matroska's index starts sooner, frames have been lost."""
        with _opened(self._path, None) as other, suppress(av.FFmpegError, IndexError):
            other.seek(0)  # which reads the index
            first = other.streams[self._stream.index].index_entries[0].timestamp
            start = first * float(self._stream.time_base or 0)
            if start < self.origin - 0.5 / self.rate:
                self.origin, self._lost_start = start, True

    def _packets(self) -> Iterator[av.Packet]:
        with suppress(IndexError):  # PyAV's last step, if a stream has turned up midway
            yield from self._container.demux()

    def _stamp(self, picture: av.VideoFrame) -> int | None:
        return picture.dts if self.decoding_times else picture.pts

    def _square_width(self, width: int, height: int) -> int:
        return square_width(self._path, width, height, self._aspect)

    def _declared_duration(self) -> float:
        if self._format == "avi":  # FFmpeg shortens a cut AVI's duration to fit
            return float(self._stream.frames * (self._stream.time_base or 0))
        if self._format in _STREAMS:  # these have no header, only an estimate
            return 0
        return (self._container.duration or 0) / 1e6


def _opened(path: Path, known_format: str | None) -> av.container.InputContainer:
    checked_size(path, "video file")
    try:
        return av.open(
            str(path.absolute()),  # FFmpeg would take a name with a colon for an address
            format=known_format,
            options=SIZE_LIMIT,  # opening decodes a few frames
            container_options=_ONLY_THIS_FILE,
            **ANY_TITLE,
        )
    except PermissionError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except av.FFmpegError:
        raise InputError(
            f"{path}: not a video in a known format, or one cut short before its index"
        ) from None


def square_width(name: object, width: int, height: int, aspect: float) -> int:
    """A picture's width in square pixels, if it is within the limit."""
    square = max(round(width * aspect), 1)
    check_size(name, max(width, square), height, MAX_FRAME_PIXELS)
    return square


def video_stream(container: av.container.InputContainer, name: object) -> av.VideoStream:
    for stream in container.streams.best("video"), *container.streams.video:
        if (
            isinstance(stream, av.VideoStream)
            and stream.codec_context is not None
            and not stream.disposition & Disposition.attached_pic  # an album's cover
        ):
            return stream
    sound = ", only sound" if container.streams.audio else ""
    raise InputError(f"{name}: holds no video that can be decoded{sound}")


def _is_deep_grey(picture: av.VideoFrame) -> bool:
    """The other formats of grey say how many bits they use."""
    return picture.format.name.startswith(("gray16", "grayf32"))


def orientation(picture: av.VideoFrame) -> Orientation:
    """From the display matrix: PyAV's `rotation` takes a mirror image for half a turn."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    # A stored point (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)


def _end(packet: av.Packet) -> float:
    stamp = packet.dts if packet.pts is None else packet.pts
    if stamp is None or not packet.time_base:
        return 0
    return (stamp + (packet.duration or 0)) * float(packet.time_base)

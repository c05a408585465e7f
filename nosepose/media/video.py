"""Reading videos as upright RGB frames with their true times, in either direction."""

import math
import os
import re
import tempfile
import warnings
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import dropwhile, islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from nosepose.errors import InputError
from nosepose.files import NO_ROOM, checked_size
from nosepose.media import jpeg
from nosepose.media.animation import Animation
from nosepose.media.photos import opened_photo
from nosepose.media.sequences import PictureSequence, SequenceReader
from nosepose.workers import made_ahead

if TYPE_CHECKING:
    from av import VideoFrame

    from nosepose.media.decoding import Decoder

_MJPEG_SUFFIXES = (".mjpeg", ".mjpg")
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".asf", ".flv", ".ogv", ".3gp"}
    | {".mpg", ".mpeg", ".vob", ".mts", ".m2ts", ".ts", ".mxf", ".dv", ".y4m"}
    | {".h264", ".h265", ".hevc", ".apng", ".avifs", *_MJPEG_SUFFIXES}
)
# The pages of a TIFF and the pictures of a HEIC have no times.
_MAY_BE_ANIMATED = re.compile(rb"GIF8|\x89PNG|RIFF.{4}WEBP|.{4}ftypavis", re.DOTALL)
DEFAULT_FPS = 30
"""Frames a second, where nothing says otherwise."""
_FRAMES_AHEAD = 3
# Backwards, the frames from one key frame to the next wait in memory, and then on disk.
_HELD_IN_MEMORY, _HELD_BYTES = 32_000_000, 2_000_000_000
_FEWEST_HELD = 8
_EARLIEST_LANDING = 300  # frames before its aim at which a seek may land

Item = TypeVar("Item")
Footage = str | os.PathLike[str] | PictureSequence


class Frame(NamedTuple):
    index: int  # type: ignore[assignment]
    time: float
    """Seconds from the start."""
    rgb: np.ndarray


class BrokenVideoError(InputError):
    """Raised after the last frame of a file that is cut short or damaged. It says where."""


def is_video(path: Path) -> bool:
    """By a video's extension, or else by content."""
    return path.suffix.lower() in VIDEO_SUFFIXES or _moving_picture(path) is not None


def until_broken(frames: Iterable[Item]) -> Iterator[Item]:
    """For work that gives one result for a whole video, which an error would throw away."""
    try:
        yield from frames
    except BrokenVideoError as error:
        warnings.warn(f"{error}. The frames that were read count", stacklevel=4)


@contextmanager
def temporary_file(in_memory: int = 1) -> Iterator[IO[bytes]]:
    """Up to `in_memory` bytes stay off the disk. A full one is named, or the output's is blamed."""
    try:
        with tempfile.SpooledTemporaryFile(in_memory) as stream:
            yield stream
    except OSError as error:
        if error.errno not in NO_ROOM or error.filename:
            raise
        advice = "in the temporary folder, which two-way tracking needs; set TMPDIR to another"
        raise OSError(error.errno, f"{error.strerror} {advice}", tempfile.gettempdir()) from error


class Video:
    """A file or numbered pictures. It remembers only when and where the frames read so far were.

    With `read_ahead`, a second thread decodes the next frames while the caller works on one.
    """

    def __init__(self, path: Footage, read_ahead: bool = False) -> None:
        self._sequence = None
        if isinstance(path, PictureSequence):
            path.check()
            self._sequence, path = path, path.folder
        self.path, self._read_ahead = Path(path), read_ahead
        self._times, self._marks, self._key_frames = array("d"), array("q"), array("q", [0])
        self._frame_bytes, self._format = 1, _moving_picture(self.path)
        with self._opened() as decoder:
            self.rate = decoder.rate
            """The nominal frames a second."""
            self.duration = decoder.duration
            """Seconds, by the file's header; 0 if it does not say."""
            self._origin = decoder.origin

    def __iter__(self) -> Iterator[Frame]:
        return self.forwards()

    def forwards(self, start: int = 0) -> Iterator[Frame]:
        """Frame `start` and those after it."""
        frames = self._forwards(start)
        return made_ahead(frames, _FRAMES_AHEAD) if self._read_ahead else frames

    def backwards(self, start: int) -> Iterator[Frame]:
        """Frame `start` and those before it, decoded from one key frame at a time."""
        if start >= len(self._times) and next(self._forwards(start), None) is None:
            raise InputError(f"{self.path}: no frame {start}; it has {len(self._times)}")
        stop = start + 1
        with self._opened() as decoder, temporary_file(_HELD_IN_MEMORY) as store:
            while stop:
                key = bisect_right(self._key_frames, max(stop - _FEWEST_HELD, 0)) - 1
                first = max(self._key_frames[key], stop - max(_HELD_BYTES // self._frame_bytes, 1))
                # Some formats land after the key frame that was asked for: aim earlier each time.
                for aim in self._key_frames[max(key - 2, 1) : key + 1][::-1]:
                    held = _hold(self._by_seeking(decoder, aim, first, stop), store)
                    if len(held) == stop - first:
                        break
                else:
                    held = _hold(
                        (f.rgb for f in islice(self._forwards(first), stop - first)), store
                    )
                for index in reversed(range(first, first + len(held))):
                    yield Frame(index, self._times[index], _take(store, *held.pop()))
                stop = first

    def _opened(self) -> closing[Any]:
        """A `Decoder`, an `Animation` or a `SequenceReader`."""
        from nosepose.media.decoding import Decoder  # slow to import; photos do without

        if self._sequence:
            return closing(SequenceReader(self._sequence))
        if self._format == "animation":
            return closing(Animation(self.path))
        return closing(Decoder(self.path, DEFAULT_FPS, self._format))

    def _forwards(self, start: int) -> Iterator[Frame]:
        from nosepose.media.decoding import MAX_FRAME_PIXELS

        count, ending = 0, None
        with self._opened() as decoder:
            try:
                for picture in decoder.pictures():
                    if count == len(self._times):
                        self._note(decoder, picture)
                    if decoder.damage:
                        decoder.damage.note_picture(picture, count, self._times[count])
                    if count >= start:
                        rgb = decoder.rgb(picture)
                        self._frame_bytes = max(self._frame_bytes, rgb.nbytes)
                        yield Frame(count, self._times[count], rgb)
                    count += 1
            except EOFError as error:
                ending = str(error)
        if not count:
            raise InputError(
                f"{self.path}: holds no frame that can be decoded; it is damaged, or over the "
                f"limit of {MAX_FRAME_PIXELS:,} pixels a frame"
            )
        faults = []
        if ending:
            last = count - 1
            faults.append(f"breaks off after frame {last}, at {self._times[last]:.2f} s: {ending}")
        if decoder.damage and (spans := ", ".join(map(str, decoder.damage.spans))):
            faults.append(f"damaged {spans}")
        if faults:
            raise BrokenVideoError(f"{self.path}: {'; '.join(faults)}")

    def _note(self, decoder: "Decoder", picture: "VideoFrame") -> None:
        stamp = decoder.seconds(picture)
        time = math.nan if stamp is None else stamp - self._origin
        if not self._times:
            if stamp is None or decoder.decoding_times:  # which run late by the decoder's delay
                self._origin += 0 if stamp is None else time
                time = 0
        elif not time > self._times[-1]:
            # No stamp, or a clock that starts again, as in joined recordings.
            expected = self._times[-1] + 1 / self.rate
            if time < expected - 1:
                self._origin += time - expected
            time = expected
        mark = decoder.mark(picture)
        fresh_start = picture.key_frame and not picture.is_corrupt
        if fresh_start and self._marks and mark not in (decoder.NO_MARK, self._marks[-1]):
            self._key_frames.append(len(self._times))
        self._times.append(time)
        self._marks.append(mark)

    def _by_seeking(
        self, decoder: "Decoder", aim: int, first: int, stop: int
    ) -> Iterator[np.ndarray]:
        """Frames `first` to `stop`; fewer, if the pictures are not those that were met before."""
        key = self._key_frames[bisect_right(self._key_frames, first) - 1]
        if not decoder.seek(self._marks[aim]):
            return
        # The search is bounded, or a seek that went too far would decode the rest of the file.
        near = islice(decoder.pictures(), 2 * (stop - aim) + _EARLIEST_LANDING)
        pictures = dropwhile(lambda picture: decoder.mark(picture) != self._marks[key], near)
        with suppress(EOFError):
            for index, picture in zip(range(key, stop), pictures, strict=False):
                if decoder.mark(picture) != self._marks[index]:
                    return
                if index >= first:
                    yield decoder.rgb(picture)


def _moving_picture(path: Path) -> str | None:
    """The format of a file that starts as a photo does, if it is a video after all."""
    with suppress(OSError, ValueError):  # whoever reads the file will say what is wrong
        size = checked_size(path)
        with path.open("rb") as stream:
            if (start := stream.peek()[:64]).startswith(jpeg.START):
                moves = path.suffix.lower() in _MJPEG_SUFFIXES or jpeg.is_stream(stream, size)
                return "mjpeg" if moves else None
        if _MAY_BE_ANIMATED.match(start):  # on any other video, Pillow would import all it has
            with opened_photo(path) as image:
                return "animation" if getattr(image, "is_animated", False) else None
    return None


def _hold(pictures: Iterable[np.ndarray], store: IO[bytes]) -> list[tuple[int, tuple[int, ...]]]:
    """Write the pictures over what the store had; returns the place and shape of each."""
    store.seek(0)
    held = []
    for rgb in pictures:
        held.append((store.tell(), rgb.shape))
        store.write(np.ascontiguousarray(rgb).data)
    return held


def _take(store: IO[bytes], place: int, shape: tuple[int, ...]) -> np.ndarray:
    store.seek(place)
    return np.frombuffer(store.read(math.prod(shape)), np.uint8).reshape(shape)

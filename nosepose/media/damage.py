"""Where a video is damaged. FFmpeg steps over most damage, and tells of it only in its log."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import av
from av.video.frame import PictureType

from nosepose.media import jpeg

# Formats that go on at the next sound packet, and the most that they store between two.
_FRAMING_BYTES = {"matroska,webm": 128, "flv": 128}
# What may follow Matroska's last packet: its cues, tags, seek head, chapters or attachments.
_MATROSKA_TAILS = (0x1C53BB6B, 0x1254C367, 0x114D9B74, 0x1043A770, 0x1941A469)
_ASF_PROPERTIES, _ASF_PACKET_SIZE_AT = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365"), 92
_ASF_HEADER_SIZE_AT, _ASF_DATA_HEADER = 16, 50
_LONGEST_READ = 2**20
_AVI_START, _AVI_CHUNK_HEADER = re.compile(rb"movi\w{4}"), 8
_MOST_REORDERED = 16  # pictures from a packet's turn to be decoded until its turn to be shown
_LONG_STEP = 1.75  # film on video takes steps of 2 and 3 by turns


@dataclass
class Span:
    """From the last sound frame's time to that of the key frame which ends the damage."""

    start: float
    first: int
    """The first frame that may be wrong."""
    end: float | None = None
    stop: int = 0
    gaps: list[tuple[float, float]] = field(default_factory=list)
    """The times of the frames either side of missing ones."""

    def __str__(self) -> str:
        end, last = "the end", "the last"
        if self.end is not None:
            end, last = f"{self.end:.2f} s", str(self.stop - 1)
        gaps = ", ".join(f"{before:.2f} and {after:.2f} s" for before, after in self.gaps)
        losses = [f"no frames between {gaps}"] if gaps else []
        if self.end is not None and self.first == self.stop - 1:
            losses.append(f"frame {last} may be wrong")
        elif self.end is None or self.first < self.stop:
            losses.append(f"frames {self.first} to {last} may be wrong")
        return f"from {self.start:.2f} s to {end} ({'; '.join(losses) or 'frames are missing'})"


class Damage:
    """Hears of each packet and each picture of one pass through a file."""

    def __init__(self, path: Path, stream: av.VideoStream, rate: float) -> None:
        self.spans: list[Span] = []
        self._path = path
        self._stream, self._format = stream, stream.container.format.name
        self._least_step = self._step = 1 / rate
        self._time: float | None = None
        self._sound = 0.0, 0  # the start and first frame of a span that would begin now
        self._awaits_key = False
        self._doubt = 0  # pictures for which a jump in time is a loss, not a variable rate
        self._place: int | None = None
        self._block_start = b""
        self._end = self._avi_delay = self._longest_sound = 0

    @property
    def ongoing(self) -> bool:
        return bool(self.spans) and self.spans[-1].end is None

    def found(self) -> None:
        """The pictures that follow are built on a wrong one, until a key frame yet to be sent."""
        self._begin()
        self._awaits_key = True

    def lost_start(self) -> None:
        """The frames up to the first that is read are missing."""
        self._begin()
        self._time = 0.0

    def lost_end(self) -> bool:
        """Whether what follows a Matroska file's last packet is anything but its usual ending."""
        if self._format != "matroska,webm":
            return False
        rest = self._read(self._end, most := _FRAMING_BYTES[self._format])
        return len(rest) == most and not any(tail.to_bytes(4) in rest for tail in _MATROSKA_TAILS)

    def note_packet(self, packet: av.Packet) -> None:
        """Any stream's, before it is decoded. An AVI's gets its true time back."""
        # Joined recordings have corrupt packets too, and sound files may have spare bytes.
        first, skipped = not self._end, self._follows_skipped_bytes(packet)
        if skipped or packet.is_corrupt:
            self._doubt = _MOST_REORDERED
        if skipped and first:  # no jump in time will show it
            self.found()
        if packet.stream_index != self._stream.index:
            return
        if self._format == "avi":
            self._retime(packet)
        self._awaits_key &= not packet.is_keyframe
        if _is_broken(packet, self._stream.codec_context, bare=self._format == "mjpeg"):
            self.found()

    def note_picture(self, picture: av.VideoFrame, index: int, time: float) -> None:
        previous = time if self._time is None else self._time
        jumped = time - previous > _LONG_STEP * max(self._step, self._least_step)
        if picture.is_corrupt or (jumped and self._doubt):
            self._begin()
        if jumped and self.ongoing:
            self.spans[-1].gaps.append((previous, time))
        else:
            self._step = time - previous
        if self.ongoing and picture.key_frame and not (picture.is_corrupt or self._awaits_key):
            self.spans[-1].end, self.spans[-1].stop = time, index
        if picture.pict_type != PictureType.B:  # which may draw on a picture that is shown later
            self._sound = time, index + 1
        self._time, self._doubt = time, max(self._doubt - 1, 0)

    def _begin(self) -> None:
        if not self.ongoing:
            self.spans.append(Span(*self._sound))

    def _follows_skipped_bytes(self, packet: av.Packet) -> bool:
        if self._format == "asf" and packet.pos is not None:
            return self._follows_broken_block(packet, packet.pos)
        if self._format == "avi" and packet.pos and not self._end:
            self._end = packet.pos
            return packet.pos < _LONGEST_READ and not _AVI_START.search(self._read(0, packet.pos))
        if self._format not in _FRAMING_BYTES or packet.pos is None:
            return False
        skipped = 0
        if packet.pos != self._place:  # several packets of sound may share one block
            skipped = packet.pos - self._end if self._end else 0
            self._place = self._end = packet.pos
        self._end += packet.size + sum(extra.data_size for extra in packet.iter_sidedata())
        return skipped > _FRAMING_BYTES[self._format]

    def _follows_broken_block(self, packet: av.Packet, place: int) -> bool:
        """ASF comes in blocks of one size that start alike. Only padding and silence are zeros."""
        if packet.stream_index != self._stream.index:
            self._longest_sound = max(self._longest_sound, packet.size)
        start, size = self._end, self._asf_block_size
        self._end = max(start, place + size)
        hole = jpeg.ZEROS + bytes(self._longest_sound if start else size)
        if not start:
            self._block_start = self._read(place, 1)
            start = int.from_bytes(self._read(_ASF_HEADER_SIZE_AT, 8), "little") + _ASF_DATA_HEADER
        blocks = (self._read(at, size) for at in range(start, self._end, size)) if size else ()
        return any(b[:1] != self._block_start or hole in b.rstrip(b"\0") for b in blocks)

    @cached_property
    def _asf_block_size(self) -> int:
        header = self._read(0, _LONGEST_READ)
        at = header.find(_ASF_PROPERTIES) + _ASF_PACKET_SIZE_AT
        size = int.from_bytes(header[at : at + 4], "little")
        return size if _ASF_PROPERTIES in header and size < _LONGEST_READ else 0

    def _read(self, place: int, count: int) -> bytes:
        with self._path.open("rb") as stream:
            stream.seek(place)
            return stream.read(count)

    def _retime(self, packet: av.Packet) -> None:
        """FFmpeg times an AVI by counting the frames that it finds. The index has all of them."""
        if packet.pos is None or packet.dts is None:
            return
        entries, place = self._stream.index_entries, packet.pos - _AVI_CHUNK_HEADER
        expected = min(max(packet.dts + self._avi_delay, 0), len(entries) - 1)
        if expected >= 0 and entries[expected].pos != place:
            expected = bisect_left(entries, place, key=lambda entry: entry.pos)
        if 0 <= expected < len(entries) and entries[expected].pos == place:
            delay = max(entries[expected].timestamp - packet.dts, 0)
            if delay > self._avi_delay:
                self.found()
            self._avi_delay = delay
        packet.dts += self._avi_delay


def _is_broken(packet: av.Packet, codec: av.VideoCodecContext, bare: bool) -> bool:
    """Decoders can take a run of zeros for a picture, even where the format rules it out.

    A `bare` JPEG is always checked, since no container tells of the frames that it has swallowed.
    """
    if codec.name not in ("h264", "hevc", "mjpeg"):
        return False
    if jpeg.ZEROS not in (content := bytes(packet)) and not bare:
        return False
    if codec.name != "mjpeg":  # whose units may end in zeros, as padding
        return any(jpeg.ZEROS in unit.rstrip(b"\0") for unit in _units(content, codec.extradata))
    try:
        jpeg.check(content.rstrip(b"\0"))
    except OSError:
        return True
    return bare and jpeg.hides_a_frame(content)


def _units(content: bytes, extradata: bytes | None) -> Iterator[bytes]:
    """The NAL units of H.264 and H.265, each of which follows a start code or its length."""
    if not extradata or extradata[0] != 1:
        yield from content.split(b"\0\0\1")
        return
    start = 4
    while length := int.from_bytes(content[start - 4 : start]):
        yield content[start : start + length]
        start += length + 4
    yield content[start:]  # nothing but padding, unless a length has been wiped

"""A JPEG's bytes: telling damage from harmless flaws, and a photo from a run of frames."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import simplejpeg

START, _END = b"\xff\xd8", b"\xff\xd9"
_CODES, _SCAN, _EXIF, _PROGRESSIVE = 0xC4, 0xDA, 0xE1, (0xC2, 0xCA)
_BRIGHTNESS_AC = 0x10  # a kind of Huffman table
_FRAME_HEADERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SEGMENT = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
# The warnings of libjpeg after which it makes pixels up.
_LOST_PIXELS = re.compile(r"end of data segment|bad \w+ code|instead of RST|Inconsistent progr")
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0x(..)")
ZEROS = bytes(256)
_RUN_OF_ZEROS = re.compile(ZEROS + rb"\0*(?P<marker>\xff[^\0])?")  # padding, if before a marker
_RESTART = re.compile(rb"\xff([\xd0-\xd7\xda])")  # or a new scan, which counts afresh
_PADDING_VALUES = 16  # more distinct bytes than these are picture data
_READ_AHEAD = 16  # bytes that libjpeg may have taken without using them
_FEWEST_FRAMES = 3  # a phone may append one more picture of the same size, to edit the blur
_MOST_SEGMENTS = 10_000
_LONGEST_FRAME_HEADER, _MOST_READ = 2**16, 2**25  # bytes


def decode(content: bytes) -> np.ndarray | None:
    """Pillow's pixels without its copies. None leaves a file with a harmless flaw to Pillow."""
    try:
        rgb = simplejpeg.decode_jpeg(content)
    except ValueError:
        check(content)
        return None
    if ZEROS in content:
        _check_for_holes(*_parts(content), warning="")
    return rgb


def check(content: bytes) -> None:
    """OSError if part of the picture is lost."""
    header, scans = _parts(content)
    warning = ""
    try:
        simplejpeg.decode_jpeg(header + scans, "GRAY", min_height=1, min_width=1, min_factor=8)
    except ValueError as flaw:
        warning = str(flaw)
    # Pillow would take the zeros that pad an unfinished download for the rest of the picture.
    if "Premature end of JPEG file" in warning and content.endswith(bytes(64)):
        raise OSError("the file is cut short")
    if _LOST_PIXELS.search(warning):
        raise OSError(f"the file is damaged ({warning})")
    if _lost_step(scans.partition(_END)[0], warning):
        raise OSError(f"the file is damaged ({warning})")
    _check_for_holes(header, scans, warning)


def hides_a_frame(content: bytes) -> bool:
    """Whether a video's frame runs on into the scan or the end of another."""
    header, scans = _parts(content)
    one_scan = not any(marker in _PROGRESSIVE for marker, _, _ in _segments(header))
    return scans.count(_END) > 1 or (one_scan and bytes([0xFF, _SCAN]) in scans)


def is_stream(stream: BinaryIO, size: int) -> bool:
    """Whether a file of `size` bytes is raw MJPEG: one JPEG after another, all of one shape."""
    content, frame_header, from_camera = stream.read(_LONGEST_FRAME_HEADER), b"", False
    first = 0  # a small photo's thumbnails, which come before it, may have its shape
    for marker, start, end in _segments(content):
        if content[start + 4 : start + 8] == b"MPF\0":  # further views of one photo
            return False
        from_camera |= marker == _EXIF
        if marker in _FRAME_HEADERS:
            first, frame_header = start, content[start:end]
    pixels = int.from_bytes(frame_header[5:7]) * int.from_bytes(frame_header[7:9])
    # A camera's photos are large, but take under a byte a pixel: that spares reading them.
    if not pixels or (from_camera and size < pixels):
        return False
    if size > len(content):
        content += stream.read(min(2 * _FEWEST_FRAMES * pixels, size, _MOST_READ))
    return content.count(frame_header, first) >= _FEWEST_FRAMES


def _segments(content: bytes) -> Iterator[tuple[int, int, int]]:
    """The marker, start and end of each part of the header, past any stray bytes between them."""
    end = 0
    for _ in range(_MOST_SEGMENTS):
        if not (found := _SEGMENT.search(content, end)):
            return
        start, marker = found.start(), found[0][1]
        end = start + 2 + int.from_bytes(content[start + 2 : start + 4])
        yield marker, start, end
        if marker == _SCAN:
            return


def _parts(content: bytes) -> tuple[bytes, bytes]:
    """A flawless header, and all after it. libjpeg tells only of the first flaw that it meets."""
    header, end, progressive = START, 0, False
    for marker, start, end in _segments(content):
        progressive |= marker in _PROGRESSIVE
        if marker == _SCAN and not progressive:  # some phones leave these unused fields at zero
            header += content[start : end - 3] + bytes([0, 63, 0])
        elif marker < 0xE0:  # the others hold metadata
            header += content[start:end]
    return header, content[end:]


def _lost_step(picture: bytes, warning: str) -> bool:
    """Whether bytes left over within the picture are its own. Before its end, cameras leave any."""
    if not (left_over := _LEFT_OVER.search(warning)) or left_over[2] == "d9":
        return False
    for scan in b"".join(_RESTART.findall(picture)).split(bytes([_SCAN])):
        if any(marker % 8 != place % 8 for place, marker in enumerate(scan)):
            return True
    count, parts = int(left_over[1]), picture.split(bytes.fromhex("ff" + left_over[2]))[:-1]
    return bool(parts) and all(len(set(part[-count:])) > _PADDING_VALUES for part in parts)


def _check_for_holes(header: bytes, scans: bytes, warning: str) -> None:
    """Zeros can decode without a fault, or with only bytes left over, which cameras leave too."""
    picture = scans.partition(_END)[0]
    left_over = _LEFT_OVER.search(warning)
    unused = picture[-int(left_over[1]) :] if left_over and left_over[2] == "d9" else b""
    runs = _RUN_OF_ZEROS.finditer(picture + _END)
    hole = next((zeros.start() for zeros in runs if not zeros["marker"]), None)
    if hole is None:
        return
    if _may_spell_zeros(header, picture):
        damaged = bool(left_over) and not 0 < len(set(unused)) <= _PADDING_VALUES
    else:
        damaged = hole < len(picture) - len(unused) - _READ_AHEAD
    if damaged:
        raise OSError("the file is damaged (part of it has turned to zeros)")


def _may_spell_zeros(header: bytes, picture: bytes) -> bool:
    """A flat area does, where the first Huffman code ends a block, or in a later scan's codes."""
    for marker, start, end in _segments(header):
        place = start + 4
        # Each table is its kind, 16 counts, and that many symbols.
        while marker == _CODES and place + 17 < min(end, len(header)):
            if header[place] == _BRIGHTNESS_AC and header[place + 17]:
                return bytes([0xFF, _SCAN]) in picture
            place += 17 + sum(header[place + 1 : place + 17])
    return True

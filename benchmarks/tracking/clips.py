"""Clips with known poses, for the tracking benchmark."""

import itertools
from pathlib import Path

import av
import cv2
import numpy as np

from nosepose.datasets.rendering.renderer import render
from nosepose.media.recording import recording
from nosepose.media.video import Video

RATE = 30
SIZE = (320, 240)
NOISE = 3  # grey levels, as from a webcam indoors


def glances(seconds: float = 8) -> np.ndarray:
    """Angles for each frame: a head that rests, turns, nods and rolls at changing speeds."""
    time = np.arange(round(seconds * RATE)) / RATE
    stops = np.array([[0, 0, 0], [35, 5, 0], [-30, -5, 8], [-10, 18, -10], [15, -15, 0], [0, 0, 0]])
    leg, within = np.divmod(time / seconds * (len(stops) - 1), 1)
    start, end = stops[leg.astype(int)], stops[leg.astype(int) + 1]
    return start + (end - start) * _eased((within - 0.4) / 0.6)[:, None]


def turn(peak_speed: float) -> np.ndarray:
    """Angles for each frame: a turn of 50° that peaks at so many degrees a second, and back.

    Each pose is passed in both directions, so an error that goes with the pose is not read as lag.
    """
    length = 1.5 * 50 / peak_speed
    time = np.arange(round((length + 1) * RATE)) / RATE
    there = 50 * _eased((time - 0.5) / length) - 25
    return np.outer([*there, *there[::-1]], [1, 0, 0])


def write_rendered(path: Path, angles: np.ndarray, look: int) -> Path:
    """A head that turns about its neck, with sensor noise and compression."""
    rng = np.random.default_rng(look)
    with recording(path, RATE) as write:
        for index, pose in enumerate(angles):
            x, y = np.array(SIZE) / 2 - 60 * np.sin(np.radians(pose[:2]))
            rgb = render(pose, look, SIZE, (x, y), face_size=80)
            noisy = rgb + rng.normal(0, NOISE, (*rgb.shape[:2], 1))
            write(noisy.clip(0, 255).astype(np.uint8), index / RATE)
    return path


def write_long(path: Path, clip: Path, seconds: float) -> Path:
    """A dim copy of `clip` over and over, with the clip itself near the end as the best part."""
    video, dim = Video(clip), path.with_stem(f"{path.stem}-dim")
    with recording(dim, RATE) as write:
        for frame in video:
            write((frame.rgb * 0.75).astype(np.uint8), frame.time)
    parts = [dim] * max(round(seconds / video.duration) - 2, 0) + [clip, dim]
    with av.open(str(path), "w") as joined:
        for number, part in enumerate(parts):
            with av.open(str(part)) as source:
                if not number:
                    stream = joined.add_stream_from_template(source.streams.video[0])
                for packet in source.demux(video=0):
                    if packet.pts is not None and packet.dts is not None and packet.time_base:
                        shift = round(number * video.duration / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = stream
                        joined.mux(packet)
    return path


def write_enlarged(path: Path, clip: Path, count: int) -> Path:
    """The first frames of `clip`, in the middle of a 1080p picture."""
    with recording(path, RATE) as write:
        for frame in itertools.islice(Video(clip), count):
            large = cv2.resize(frame.rgb, (1440, 1080))
            write(cv2.copyMakeBorder(large, 0, 0, 240, 240, cv2.BORDER_REPLICATE), frame.time)
    return path


def _eased(share: np.ndarray) -> np.ndarray:
    share = share.clip(0, 1)
    return share**2 * (3 - 2 * share)

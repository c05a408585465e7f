"""Clips for tests, and a scripted model that reads its answers from their pixels."""

from fractions import Fraction
from types import SimpleNamespace
from typing import NamedTuple

import av
import cv2
import numpy as np
from PIL import Image
from typer.testing import CliRunner

from nosepose import NosePose
from nosepose.cli.main import app
from nosepose.geometry.boxes import box_centres, box_sides, squares
from nosepose.geometry.rotations import AXES, angles_to_rotations
from nosepose.inference.detectors import Detections
from nosepose.inference.pose_model import Estimates
from tests.support import PORTRAIT

WIDTH, HEIGHT = 320, 192


def write_clip(
    path,
    frames,
    times=None,
    codec="libx264",
    rotation=0,
    aspect=None,
    *,
    mirror=False,
    pixels=None,
    tags=None,
    sound=None,
    **options,
):
    """25 frames a second, unless `times` gives each frame's in milliseconds.

    `pixels` is FFmpeg's pixel format, `tags` a colour space and range, and `sound` a codec.
    """
    frames = list(frames)
    muxing = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=muxing) as container:
        stream = container.add_stream(codec, 25, {k: str(v) for k, v in options.items()})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        pixels = pixels or ("rgb24" if codec == "libx264rgb" else "yuv420p")
        stream.codec_context.pix_fmt = pixels
        if times is not None:
            stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        if rotation or mirror:
            stream.set_display_rotation(rotation, hflip=mirror)
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        if tags:
            stream.codec_context.colorspace, stream.codec_context.color_range = tags
        if sound:
            add_silence(container, sound, len(frames) / 25)
        for index, rgb in enumerate(frames):
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
            if tags:
                picture = picture.reformat(
                    format=pixels, dst_colorspace=tags[0], dst_color_range=tags[1]
                )
            picture.pts = index if times is None else times[index]
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


def add_silence(container, codec, seconds):
    stream = container.add_stream(codec, 48000)
    samples = np.zeros((1, round(48000 * seconds)), np.int16)
    silence = av.AudioFrame.from_ndarray(samples, "s16", "mono")
    silence.sample_rate, silence.pts = 48000, 0
    container.mux(stream.encode(silence) + stream.encode())


def write_exact(path, frames):
    return write_clip(path, frames, codec="libx264rgb", qp=0, preset="ultrafast", g=10)


def cut_short(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    return path


def overwrite(path, share, filler=bytes(4096)):
    """As a bad sector does, at that share of the file's length."""
    with path.open("rb+") as stream:
        stream.seek(int(share * path.stat().st_size))
        stream.write(filler)
    return path


def invoke(*arguments):
    """`nosepose`, in this process."""
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


def predict(*arguments):
    return invoke("predict", *arguments)


def portrait_frames(count):
    """A real face that drifts to the right by a pixel a frame."""
    photo = np.asarray(Image.open(PORTRAIT).resize((256, 300)))
    padded = cv2.copyMakeBorder(photo[:240], 0, 0, count, 64, cv2.BORDER_REPLICATE)
    return [padded[:, count - index :][:, :320].copy() for index in range(count)]


class Nose(NamedTuple):
    x: int
    y: int = 96
    yaw: int = 0
    score: float = 0.9
    side: int = 20
    look: int = 0
    clothes: tuple[int, int, int] | None = None
    """The colour of its hair and body; red stays under 255."""


def texture(seed, width, height, cell):
    cells = np.random.default_rng(seed).integers(20, 220, (height // cell + 1, width // cell + 1))
    return cv2.resize(cells.astype(np.uint8), (width, height), interpolation=cv2.INTER_LINEAR)


def scene(*noses, shot=0):
    """Each nose is a square of full red; its green is its look, and its blue holds the script."""
    rgb = np.dstack([texture(1000 + shot, WIDTH, HEIGHT, 24)] * 3)
    for nose in noses:
        for top, bottom in ((-2.8, -1), (2, 6)) if nose.clothes else ():
            left, right = (nose.x + k * nose.side for k in (-2, 2))
            corners = (left, round(nose.y + top * nose.side)), (right, nose.y + bottom * nose.side)
            cv2.rectangle(rgb, *corners, nose.clothes, cv2.FILLED)
    for nose in noses:
        half = nose.side // 2
        square = rgb[nose.y - half : nose.y + half + 1, nose.x - half : nose.x + half + 1]
        square[..., 0] = 255
        square[..., 1] = texture(nose.look, nose.side + 1, nose.side + 1, 4)
        square[..., 2] = 128 + nose.yaw
        square[0, 0, 2] = round(100 * nose.score)
    return rgb


class ScriptedDetector:
    rule = SimpleNamespace(threshold=0.6)

    def __init__(self):
        self.searches = self.looks = 0

    def __call__(self, rgb, min_face=0, threshold=None):
        self.searches += 1
        found = self._everything(rgb)
        return found.where(found.scores >= (threshold or self.rule.threshold))

    def follow(self, rgb, boxes):
        self.looks += len(boxes)
        found, result = self._everything(rgb), Detections(boxes.copy(), np.zeros(len(boxes)))
        for index, box in enumerate(boxes):
            apart = np.abs(box_centres(found.boxes) - box_centres(box)).max(1)
            if apart.min(initial=np.inf) < 1.25 * box_sides(box):
                result.boxes[index], result.scores[index] = found.where(apart.argmin())
        return result

    def _everything(self, rgb):
        stats = cv2.connectedComponentsWithStats((rgb[..., 0] == 255).astype(np.uint8))[2][1:]
        stats = stats[stats[:, 2] > 1]  # a photo's red speck would be an empty box
        x, y, width = stats[:, :3].T
        sides = width - 1.0
        return Detections(squares(stats[:, :2] + sides[:, None] / 2, sides), rgb[y, x, 2] / 100)


class ScriptedModel(NosePose):
    def __init__(self, axes=AXES, fov=None):
        self.detector, self.axes, self.min_face, self.fov = ScriptedDetector(), axes, 24, fov

    def pose_model(self, rgb, boxes):
        x, y = np.rint(box_centres(boxes)).astype(int).T
        angles = np.outer(rgb[y, x, 2] - 128.0, [1, 0, 0])
        angles[:, len(self.axes) :] = np.nan
        return Estimates(angles, angles_to_rotations(angles) + 0 * angles.sum(), *[np.nan * x] * 2)

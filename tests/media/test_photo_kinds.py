"""Bytes and grey arrays give what the same picture gives as a file."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image

from nosepose import InputError, NosePose, face_quality
from nosepose.media import photos
from nosepose.media.photos import as_rgb, read_photo
from nosepose.tracking.following import DetectorFollower
from tests.clips import portrait_frames
from tests.support import PORTRAIT

GREY = cv2.cvtColor(portrait_frames(1)[0], cv2.COLOR_RGB2GRAY)
RGB = np.dstack([GREY] * 3)
DEEP = GREY.astype(np.uint16)
PNG = cv2.imencode(".png", GREY)[1].ravel()
KINDS = {
    "grey": GREY,
    "one channel": GREY[..., None],
    "a view": RGB[..., 1],
    "by columns": np.asfortranarray(GREY),
    "12 bits": DEEP << 4,
    "big-endian": (DEEP << 8).astype(">u2")[..., None],
    "bytes": PNG.tobytes(),
    "bytearray": bytearray(PNG),
    "memoryview": PNG.data,
    "imencode": PNG,
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_the_same_picture(kind):
    assert np.array_equal(as_rgb(KINDS[kind]), RGB)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".heic"])
def test_bytes_are_turned_upright_as_their_file_is(tmp_path, suffix):
    exif, path = Image.Exif(), tmp_path / f"a{suffix}"
    exif[0x0112] = 6
    Image.fromarray(RGB[:48, :64]).save(path, exif=exif.tobytes())
    rgb = as_rgb(path.read_bytes())
    assert rgb.shape == (64, 48, 3) and np.array_equal(rgb, read_photo(path))


@pytest.mark.parametrize("kind", ["grey", "bytes"])
def test_they_serve_wherever_a_photo_does(kind):
    model = NosePose()

    def results(photo):
        poses, follower = model(photo), DetectorFollower(model)
        follower.start(photo, poses.boxes[0])
        return [
            poses.angles,
            model(photo, boxes=poses.boxes).angles,
            poses.draw(photo),
            face_quality(photo, poses),
            follower.follow(photo),
            model.tracker().update(photo, 0).angles,
            [frame.poses.angles for frame in model.track([photo, (photo, 1)])],
            model.best_frames([photo])[0].quality,
        ]

    np.testing.assert_equal(results(KINDS[kind]), results(RGB))


def test_a_stack_of_grey_frames_is_a_stream_but_one_photo_is_not():
    model = NosePose()
    assert [len(frame.poses) for frame in model.track(np.stack([GREY] * 2))] == [1, 1]
    for photo in RGB, GREY, GREY[..., None], PNG.tobytes():
        with pytest.raises(InputError, match="frames, got"):
            next(model.track(photo))


@pytest.mark.parametrize(
    ("photo", "cause"),
    [
        (b"", "bytes: not a photo"),
        (b"photo.jpg", "bytes: not a photo"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "bytes: not a photo"),
        (b"P5 20000 20000 255 ", "bytes: .*over the limit"),
        (PORTRAIT.read_bytes()[:9000], "bytes: cannot read"),
        (io.BytesIO(PNG), "got BytesIO"),
        (GREY / 255, "got float64"),
        (GREY.astype(np.int16), "got int16"),
        (GREY[:0], "got uint8"),
        (np.zeros((1, 40_000), np.uint8), "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_photo_is_named(photo, cause):
    with pytest.raises(InputError, match=cause):
        as_rgb(photo)


def test_bytes_have_a_files_limit(monkeypatch):
    monkeypatch.setattr(photos, "MAX_BYTES", len(PNG) - 1)
    with pytest.raises(InputError, match="bytes for a photo"):
        as_rgb(PNG)

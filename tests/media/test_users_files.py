"""Photos and videos as users have them: read exactly, and giving the clean picture's pose."""

import io
import os
import struct
import sys
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from nosepose import InputError, NosePose
from nosepose.geometry.crops import to_grey
from nosepose.geometry.rotations import geodesic_degrees
from nosepose.media.photos import MAX_BYTES, as_rgb, read_photo
from tests.clips import write_clip
from tests.support import PORTRAIT, python

POSE_TOLERANCE = 1.0
"""Degrees between the rotation from any kind of file and that from the clean picture."""

PHOTO = Image.open(PORTRAIT).crop((100, 60, 420, 420))
RGB = np.asarray(PHOTO)
GREY = to_grey(RGB)
DEEP = GREY.astype(np.uint16)
ORIENTATION = 0x0112


def translucent(image, alpha):
    image = image.copy()
    image.putalpha(alpha)
    return image


def exif_of(orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    return exif


def stored(image, orientation):
    """What a camera keeps, for a viewer to show `image`."""
    turn = Image.Transpose
    undo = [None, None, turn.FLIP_LEFT_RIGHT, turn.ROTATE_180, turn.FLIP_TOP_BOTTOM]
    undo += [turn.TRANSPOSE, turn.ROTATE_90, turn.TRANSVERSE, turn.ROTATE_270]
    return image.copy() if orientation == 1 else image.transpose(undo[orientation])


# Name, image, options for saving.
EXACT = [
    ("plain.PNG", PHOTO, {}),
    ("opaque.png", PHOTO.convert("RGBA"), {}),
    ("translucent.png", translucent(PHOTO, 128), {}),
    ("unused-alpha.png", translucent(PHOTO, 0), {}),
    ("grey.png", Image.fromarray(GREY), {}),
    ("grey-alpha.png", Image.fromarray(GREY).convert("LA"), {}),
    ("grey-palette.png", Image.fromarray(GREY).convert("P"), {"transparency": b"\xfe" * 256}),
    ("16-bit.png", Image.fromarray(DEEP * 257), {}),
    ("12-bit.tif", Image.fromarray(DEEP << 4), {}),
    ("big-endian.tif", Image.fromarray((DEEP << 8).astype(">u2")), {}),
    ("16-bit.pgm", Image.fromarray(DEEP * 257), {}),
    ("float.tif", Image.fromarray(GREY / np.float32(255)), {}),
    ("float-255.tif", Image.fromarray(GREY.astype(np.float32)), {}),
    ("cmyk.tif", PHOTO.convert("CMYK"), {}),
    ("pages.tiff", PHOTO, {"compression": "tiff_lzw", "append_images": [PHOTO.rotate(90)]}),
    ("lossless.webp", PHOTO, {"lossless": True, "method": 0, "quality": 0}),
    ("a.bmp", PHOTO, {}),
    ("a.ppm", PHOTO, {}),
    ("grey.gif", Image.fromarray(GREY), {}),
    ("really-png.jpg", PHOTO, {"format": "PNG"}),
]
LOSSY = [
    *((f"exif-{n}.JPG", stored(PHOTO, n), {"exif": exif_of(n)}) for n in range(1, 9)),
    ("progressive.jpeg", PHOTO, {"progressive": True, "subsampling": "4:2:2"}),
    ("grey.jpg", Image.fromarray(GREY), {}),
    ("cmyk.jpg", PHOTO.convert("CMYK"), {}),
    ("two-views.jpg", PHOTO, {"format": "MPO", "save_all": True, "append_images": [PHOTO]}),
    ("palette.png", PHOTO.quantize(method=Image.Quantize.MEDIANCUT), {}),
    ("a.webp", PHOTO, {}),
    ("phone.HEIC", stored(PHOTO, 6), {"exif": exif_of(6).tobytes(), "quality": 70}),
    ("a.avif", stored(PHOTO, 8), {"exif": exif_of(8), "speed": 10}),
]
# Name, and options for `write_clip`.
VIDEOS = [
    ("sound.MP4", {"sound": "aac", "crf": 12}),
    ("turned.mov", {"rotation": 90, "crf": 12}),
    ("full-range.mkv", {"tags": (1, 2), "crf": 12}),
    ("ten-bit.mp4", {"pixels": "yuv420p10le", "tags": (9, 1), "crf": 12}),
    ("interlaced.ts", {"flags": "+ildct+ilme", "crf": 12}),
    ("a.webm", {"codec": "libvpx-vp9", "sound": "libopus", "crf": 10, "b": 0, "cpu-used": 5}),
    ("webcam.avi", {"codec": "mjpeg", "pixels": "yuvj422p", "qmin": 2, "qmax": 2}),
]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case[0])


@pytest.fixture(scope="module")
def model():
    return NosePose(view="nose")  # the tolerances below are for this model; decoding is the same


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")

    def save(name, image, options):
        if not (folder / name).exists():
            quality = {} if ".tif" in name else {"quality": 95}
            image.copy().save(folder / name, **quality | options)
        return folder / name

    return save


def degrees_off(model, poses):
    assert len(poses) == 1
    return float(geodesic_degrees(poses.rotations[0], model(RGB).rotations[0]))


@each(EXACT)
@pytest.mark.filterwarnings("error")
def test_lossless_photos_are_read_exactly(saved, case):
    clean = RGB if case[1].mode in ("RGB", "RGBA", "CMYK") else np.dstack([GREY] * 3)
    assert np.array_equal(read_photo(saved(*case)), clean)
    with Image.open(saved(*case)) as image:
        assert np.array_equal(as_rgb(image), clean)


@each(LOSSY)
def test_lossy_photos_are_read_exactly_as_pillow_shows_them(saved, case):
    rgb = read_photo(saved(*case))
    with Image.open(saved(*case)) as image:
        assert np.array_equal(as_rgb(image), rgb)
        assert np.array_equal(ImageOps.exif_transpose(image).convert("RGB"), rgb)
    assert np.abs(to_grey(rgb).astype(int) - GREY).mean() < 2.5


@each(EXACT + LOSSY)
def test_each_kind_of_photo_gives_the_clean_pose(model, saved, case):
    assert degrees_off(model, model(saved(*case))) <= POSE_TOLERANCE


@each(VIDEOS)
def test_each_kind_of_video_gives_the_clean_pose(model, tmp_path, case):
    name, options = case
    frames = [np.rot90(RGB, -options.get("rotation", 0) // 90)] * 3
    tracked = list(model.track(write_clip(tmp_path / name, frames, **options), tracking=False))
    frame = tracked["interlaced" in name]  # deinterlacing is exact only between two other frames
    assert len(tracked) == 3 and np.abs(to_grey(frame.rgb).astype(int) - GREY).mean() < 2.5
    assert degrees_off(model, frame.poses) <= POSE_TOLERANCE


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_applied_once(tmp_path, orientation, suffix):
    small, path = PHOTO.resize((9, 14)), tmp_path / f"a{suffix}"
    stored(small, orientation).save(path, exif=exif_of(orientation), lossless=True)
    assert np.array_equal(read_photo(path), small)


def test_16_bit_colour_is_read_exactly(tmp_path):
    for name in "a.png", "a.tif":
        cv2.imwrite(str(tmp_path / name), RGB[..., ::-1].astype(np.uint16) * 257)
        assert np.array_equal(read_photo(tmp_path / name), RGB)


def test_malformed_exif_does_not_cost_the_photo(tmp_path):
    text_for_a_number = struct.pack("<HHI4s", 0x011A, 2, 4, b"72\0\0")
    tags = struct.pack("<HHII", ORIENTATION, 3, 1, 6) + text_for_a_number
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    stored(PHOTO, 6).save(tmp_path / "a.png", exif=exif)
    PHOTO.save(tmp_path / "b.png", exif=b"Exif\0\0nonsense")
    for name in "a.png", "b.png":
        assert np.array_equal(read_photo(tmp_path / name), RGB)


def test_a_jpeg_with_harmless_flaws_is_read_in_silence(tmp_path, capfd):
    whole = PORTRAIT.read_bytes()
    (tmp_path / "a.jpg").write_bytes(whole.replace(b"\xff\xda", b"\0\0\xff\xda", 1) + b"a trailer")
    assert np.array_equal(read_photo(tmp_path / "a.jpg"), read_photo(PORTRAIT))
    assert capfd.readouterr().err == ""


def test_an_erased_face_is_not_found(model):
    alpha = np.zeros((360, 640), np.uint8)
    alpha[:, :320] = 255
    cut_out = Image.fromarray(np.dstack([np.tile(RGB, (1, 2, 1)), alpha]))
    assert (model(cut_out).boxes[:, 0] < 320).tolist() == [True]
    assert np.array_equal(np.asarray(cut_out)[:, 320:, :3], RGB)  # the caller's image is untouched


def ink_profile():
    """A press whose black ink takes lightness evenly from 100 to 50, and whose others are clear."""
    ramp = bytes(range(256))
    corners = b"".join(bytes([128 if corner % 2 else 255, 128, 128]) for corner in range(16))
    unit = struct.pack(">9i", *(65536 * np.eye(3, dtype=int)).ravel())
    table = b"mft1" + bytes(4) + bytes([4, 3, 2, 0]) + unit + 4 * ramp + corners + 3 * ramp
    header = struct.pack(">I4xI12s12x4s88x", 144 + len(table), 0x02100000, b"prtrCMYKLab ", b"acsp")
    return header + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table


def test_cmyk_follows_its_profile(tmp_path):
    cyan = Image.new("CMYK", (8, 8), (255, 0, 0, 0))
    cyan.save(tmp_path / "a.jpg", icc_profile=ink_profile())
    cyan.save(tmp_path / "b.jpg", icc_profile=b"damaged")
    assert read_photo(tmp_path / "a.jpg")[0, 0] == pytest.approx([255, 255, 255], abs=2)
    assert read_photo(tmp_path / "b.jpg")[0, 0] == pytest.approx([0, 255, 255], abs=2)


@each([case for case in EXACT + LOSSY if case[0] not in ("pages.tiff", "two-views.jpg")])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_truncated_photo_gets_a_message(saved, tmp_path, case):
    whole = saved(*case).read_bytes()
    for length in 0, 11, 100, len(whole) // 2, int(0.95 * len(whole)):
        (tmp_path / case[0]).write_bytes(whole[:length])
        with pytest.raises(InputError, match=f"{case[0]}: .*(empty|cut short|cannot read)"):
            read_photo(tmp_path / case[0])


def test_an_unfinished_download_of_full_length_gets_a_message(tmp_path):
    whole = PORTRAIT.read_bytes()
    (tmp_path / "a.jpg").write_bytes(whole[:9000].ljust(4 * len(whole), b"\0"))
    with pytest.raises(InputError, match=r"a\.jpg: cannot read"):
        read_photo(tmp_path / "a.jpg")
    with pytest.raises(InputError, match="the image: cannot read"):
        as_rgb(Image.open(io.BytesIO(whole[:9000])))


def test_what_is_no_photo_gets_a_message(tmp_path):
    PHOTO.save(tmp_path / "postscript.jpg", "EPS")
    PHOTO.save(tmp_path / "raw.tif", tiffinfo={254: 1})
    (tmp_path / "page.jpg").write_text("<html>Not found</html>")
    write_clip(tmp_path / "clip.mp4", [RGB]).rename(tmp_path / "clip.jpg")
    (tmp_path / "folder.jpg").mkdir()
    causes = dict.fromkeys(["postscript.jpg", "page.jpg", "clip.jpg"], "not a photo")
    causes |= {"raw.tif": "starts with a preview", "folder.jpg": "is a folder"}
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe.jpg")
        causes["pipe.jpg"] = "is a pipe"
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: {cause}"):
            read_photo(tmp_path / name)


def claiming(path, width, height):
    """A small PNG or JPEG whose header gives this size."""
    PHOTO.resize((16, 16)).save(path)
    content = bytearray(path.read_bytes())
    if path.suffix == ".png":
        content[16:24] = struct.pack(">II", width, height)
        content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    else:
        struct.pack_into(">HH", content, content.index(b"\xff\xc0") + 5, height, width)
    path.write_bytes(content)


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_what_is_over_a_limit_is_refused_under_a_memory_cap(tmp_path):
    claiming(tmp_path / "large.png", 11_000, 11_000)
    claiming(tmp_path / "vast.jpg", 60_000, 60_000)
    claiming(tmp_path / "sliver.png", 50_000_000, 1)
    with (tmp_path / "long.webp").open("wb") as stream:
        stream.truncate(MAX_BYTES + 1)
    (tmp_path / "vast.y4m").write_text("YUV4MPEG2 W12000 H12000 F25:1\nFRAME\n")
    (tmp_path / "stretched.y4m").write_text("YUV4MPEG2 W64 H64 F25:1 A9000:1\nFRAME\n")
    code = """
import resource, sys, time, nosepose.pipeline.runner, nosepose.media.decoding
from nosepose.cli.main import main
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 300_000_000,) * 2)
main()
"""
    done = python("-c", code, "predict", tmp_path, "--threads", 1, "--out", tmp_path / "t.csv")
    assert ["over the limit" in error for error in done.stderr.splitlines()] == [True] * 6
    assert done.returncode == 1

"""What scientific and network cameras save: deep grey, raw MJPEG and animated pictures."""

import io

import av
import numpy as np
import pytest
from PIL import Image

from nosepose import BrokenVideoError, NosePose
from nosepose.datasets.rendering import renderer
from nosepose.geometry.crops import to_grey
from nosepose.media.photos import read_photo
from nosepose.media.video import Video, is_video
from tests.clips import cut_short

YAWS = [-20, -10, 0, 10, 20]
HEADS = [Image.fromarray(renderer.render((yaw, 0, 0), 1)) for yaw in YAWS]
GREY = to_grey(np.asarray(HEADS[2]))


@pytest.fixture(scope="module")
def model():
    return NosePose()


@pytest.mark.parametrize("stuck", [np.s_[3, 3], np.s_[:2, :2], np.s_[0], np.s_[:, 5]], ids=str)
@pytest.mark.parametrize("scale", [np.uint16(1), np.uint16(4), np.uint16(16), np.float32(1 / 256)])
def test_stuck_pixels_do_not_darken_a_deep_picture(model, tmp_path, scale, stuck):
    deep, clean = GREY * scale, GREY.copy()
    deep[stuck], clean[stuck] = 65535, 255
    Image.fromarray(deep).save(tmp_path / "a.tif")
    assert np.array_equal(read_photo(tmp_path / "a.tif")[..., 0], clean)
    assert len(model(tmp_path / "a.tif")) == 1


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_grey_video_keeps_one_scale_from_a_dark_start(model, tmp_path, bits):
    shown = [GREY // 8] * 2 + [GREY] * 6
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 25, {"g": "2"}, width=128, height=128)
        stream.codec_context.pix_fmt = "gray16le"
        for grey in shown:
            deep = grey.astype(np.uint16) << bits - 8
            deep[0, 0] = 65535
            container.mux(stream.encode(av.VideoFrame.from_ndarray(deep, "gray16le")))
        container.mux(stream.encode())
    frames = list(model.track(tmp_path / "a.mkv", tracking=False))
    assert np.array_equal([frame.rgb[1:, :, 0] for frame in frames], np.array(shown)[:, 1:])
    assert [len(frame.poses) for frame in frames[2:]] == [1] * 6


def jpeg(image):
    image.save(stream := io.BytesIO(), "JPEG", quality=95)
    return stream.getvalue()


@pytest.mark.parametrize("name", ["a.mjpeg", "a.MJPG", "a.jpg", "capture"])
def test_raw_mjpeg_is_a_video_under_any_name(model, tmp_path, name):
    (tmp_path / name).write_bytes(b"".join(map(jpeg, HEADS)))
    table = model.predict(tmp_path / name, tracking=False)
    assert table["time"].tolist() == pytest.approx(np.arange(5) / 25)
    assert table["yaw"].tolist() == pytest.approx(YAWS, abs=8)


def test_a_small_photo_with_thumbnails_of_its_own_size_is_no_video(tmp_path):
    content = jpeg(HEADS[0])
    thumbnail = b"\xff\xed" + (len(content) + 2).to_bytes(2) + content
    (tmp_path / "a.jpg").write_bytes(content[:2] + 2 * thumbnail + content[2:])
    assert not is_video(tmp_path / "a.jpg")


def animate(path):
    HEADS[0].save(path, save_all=True, append_images=HEADS[1:], duration=[40, 80, 40, 200, 40])
    return path


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "avif"])
def test_an_animation_is_a_video_with_its_own_times(model, tmp_path, suffix):
    path = animate(tmp_path / f"a.{suffix}")
    HEADS[0].save(tmp_path / f"still.{suffix}")
    table = model.predict(tmp_path, tracking=False)
    assert table["time"].tolist() == pytest.approx([0, 0.04, 0.12, 0.16, 0.36, np.nan], nan_ok=True)
    assert table["yaw"].tolist() == pytest.approx([*YAWS, YAWS[0]], abs=8)
    forwards = [frame.rgb for frame in Video(path)]
    assert np.array_equal([frame.rgb for frame in Video(path).backwards(4)], forwards[::-1])
    assert np.array_equal(read_photo(path), forwards[0])  # for one who asks for a photo


@pytest.mark.parametrize("suffix", ["gif", "png"])
def test_an_animation_that_is_cut_short_says_so(tmp_path, suffix):
    frames = []
    with pytest.raises(BrokenVideoError, match="breaks off"):
        frames.extend(Video(cut_short(animate(tmp_path / f"a.{suffix}"), 0.7)))
    assert len(frames) >= 3

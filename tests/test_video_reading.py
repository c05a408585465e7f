from fractions import Fraction

import av
import numpy as np
import pytest

from nosepose import BrokenVideoError, InputError
from nosepose.media import video as reading
from nosepose.media.recording import recording
from nosepose.media.video import Video
from tests.clips import cut_short, texture, write_clip

FORMATS = [
    ("a.mp4", "libx264"),
    ("a.mkv", "libx264"),
    ("a.ts", "libx264"),
    ("a.h264", "libx264"),
    ("b.avi", "libx264"),
    ("a.avi", "mpeg4"),
    ("a.mpg", "mpeg2video"),
    ("a.wmv", "wmv2"),
]


def moving(count):
    picture = np.dstack([texture(seed, 96 + 4 * count, 64, 4) for seed in range(3)])
    return [picture[:, 4 * index :][:, :96] for index in range(count)]


@pytest.mark.parametrize(("name", "codec"), FORMATS)
def test_backwards_gives_the_same_frames_as_forwards(tmp_path, monkeypatch, name, codec):
    monkeypatch.setattr(reading, "_HELD_FRAMES", 7)
    frames_between = {} if codec == "wmv2" else {"bf": 2}
    path = write_clip(tmp_path / name, moving(45), codec=codec, g=12, **frames_between)
    forwards = list(Video(path))
    assert [frame.time for frame in forwards] == pytest.approx(np.arange(45) / 25, abs=1e-3)
    for start in 44, 30, 0:
        backwards = list(Video(path).backwards(start))
        assert [frame.index for frame in backwards] == list(range(start, -1, -1))
        for frame in backwards:
            assert frame.time == forwards[frame.index].time
            assert np.array_equal(frame.rgb, forwards[frame.index].rgb)
    assert [frame.index for frame in Video(path).forwards(42)] == [42, 43, 44]


def test_backwards_seeks_instead_of_starting_over(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_HELD_FRAMES", 7)
    video = Video(write_clip(tmp_path / "a.mp4", moving(70), g=12))
    list(video)
    passes, from_the_top = [], video._from_the_top
    monkeypatch.setattr(video, "_from_the_top", lambda: passes.append(1) or from_the_top())
    assert len(list(video.backwards(69))) == 70
    assert len(passes) <= 1


@pytest.mark.parametrize("rotation", [90, -90, 180])
def test_a_phone_video_is_turned_upright(tmp_path, rotation):
    upright = moving(1)[0]
    stored = np.rot90(upright, -rotation // 90)
    path = write_clip(tmp_path / "a.mp4", [stored] * 2, codec="libx264rgb", rotation=rotation, qp=0)
    assert np.array_equal(next(iter(Video(path))).rgb, upright)


def test_wide_pixels_are_made_square(tmp_path):
    path = write_clip(tmp_path / "a.mp4", moving(2), aspect=Fraction(4, 3))
    assert next(iter(Video(path))).rgb.shape == (64, 128, 3)


def test_uneven_times_survive_reading_and_recording(tmp_path):
    times = [0, 10, 50, 400, 433, 2000]
    with recording(tmp_path / "copy.mp4", 25) as write:
        for frame in Video(write_clip(tmp_path / "a.mp4", moving(6), times, bf=0)):
            write(frame.rgb[:63, :95], frame.time)
    copied = list(Video(tmp_path / "copy.mp4"))
    assert [1000 * frame.time for frame in copied] == pytest.approx(times)
    assert copied[0].rgb.shape == (64, 96, 3)


@pytest.mark.parametrize(("name", "codec"), [FORMATS[0], FORMATS[1], FORMATS[5]])
def test_a_truncated_file_gives_its_frames_and_then_says_where_it_broke(tmp_path, name, codec):
    path = cut_short(write_clip(tmp_path / name, moving(100), codec=codec, g=10), 0.6)
    frames = []
    with pytest.raises(BrokenVideoError) as error:
        frames.extend(Video(path))
    assert 30 < len(frames) < 70
    assert f"{name}: breaks off after frame {len(frames) - 1}, at {frames[-1].time:.2f}" in str(
        error.value
    )


def test_a_clock_that_starts_late_is_no_truncation(tmp_path):
    path = write_clip(tmp_path / "a.mkv", moving(10), range(5000, 5400, 40))
    assert [frame.time for frame in Video(path)] == pytest.approx(np.arange(10) / 25)


def test_sound_that_outlasts_the_picture_is_no_truncation(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        picture, sound = container.add_stream("mpeg4", 25), container.add_stream("pcm_s16le", 8000)
        container.mux(picture.encode(av.VideoFrame.from_ndarray(moving(1)[0].copy(), "rgb24")))
        container.mux(picture.encode())
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 24000), np.int16), "s16", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux(sound.encode(silence))
    video = Video(tmp_path / "a.mkv")
    assert (len(list(video)), video.duration) == (1, pytest.approx(3))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such video file"), (b"", "not a video"), (b"hello", "not a video")],
)
def test_what_is_no_video_is_refused(tmp_path, content, cause):
    path = tmp_path / "a.mp4"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.mp4: {cause}"):
        Video(path)


def test_a_name_with_a_colon_is_a_file(tmp_path, monkeypatch):
    write_clip(tmp_path / "take:1.mp4", moving(3))
    monkeypatch.chdir(tmp_path)
    assert len(list(Video("take:1.mp4"))) == 3

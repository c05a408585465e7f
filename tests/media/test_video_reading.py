import select
import socket
import sys
import threading
from fractions import Fraction

import av
import numpy as np
import pytest

from nosepose import BrokenVideoError, InputError
from nosepose.media import video as reading
from nosepose.media.decoding import Decoder
from nosepose.media.recording import recording
from nosepose.media.video import Video
from tests.clips import add_silence, cut_short, texture, write_clip, write_exact
from tests.support import PORTRAIT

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
    monkeypatch.setattr(reading, "_HELD_BYTES", 7 * 96 * 64 * 3)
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


@pytest.mark.parametrize(("name", "codec"), [*FORMATS, ("joined.ts", "libx264")])
def test_backwards_decodes_each_frame_only_a_few_times(tmp_path, monkeypatch, name, codec):
    path = write_clip(tmp_path / name, moving(240), codec=codec, g=12)
    if name == "joined.ts":  # whose clock starts again
        path.write_bytes(2 * path.read_bytes())
    video, decoded, pictures = Video(path), [], Decoder.pictures
    forwards = [frame.rgb for frame in video]
    monkeypatch.setattr(
        Decoder, "pictures", lambda self: (decoded.append(1) or p for p in pictures(self))
    )
    backwards = [frame.rgb for frame in video.backwards(len(forwards) - 1)]
    assert np.array_equal(backwards[::-1], forwards)
    assert len(decoded) < 4 * len(forwards)  # starting over for each batch would take ten times


def test_reading_ahead_changes_neither_the_frames_nor_the_error(tmp_path):
    path = cut_short(write_clip(tmp_path / "a.mkv", moving(100), g=10), 0.6)
    outcomes, threads = [], threading.active_count()
    for read_ahead in False, True:
        frames = []
        with pytest.raises(BrokenVideoError) as error:
            frames.extend((i, time, rgb.tobytes()) for i, time, rgb in Video(path, read_ahead))
        outcomes.append((frames, str(error.value)))
    assert outcomes[0] == outcomes[1]
    next(iter(Video(path, read_ahead=True)))
    assert threading.active_count() == threads


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, -90, 180])
def test_a_phone_video_is_turned_upright(tmp_path, rotation, mirror):
    upright = moving(1)[0]
    stored = np.rot90(upright[:, ::-1] if mirror else upright, -rotation // 90)
    path = write_clip(
        tmp_path / "a.mp4", [stored] * 2, codec="libx264rgb", rotation=rotation, mirror=mirror, qp=0
    )
    assert np.array_equal([frame.rgb for frame in Video(path)], [upright] * 2)


@pytest.mark.parametrize("size", [(1, 1), (63, 95), (3, 90)])
def test_odd_frame_sizes_are_read_exactly_and_can_be_recorded(tmp_path, size):
    frames = [rgb[: size[0], : size[1]] for rgb in moving(3)]
    with recording(tmp_path / "copy.mp4", 25) as write:
        for frame, rgb in zip(Video(write_exact(tmp_path / "a.mkv", frames)), frames, strict=True):
            assert np.array_equal(frame.rgb, rgb)
            write(frame.rgb, frame.time)
    assert len(list(Video(tmp_path / "copy.mp4"))) == 3


@pytest.mark.parametrize("pixels", ["yuv444p", "yuv444p10le"])
@pytest.mark.parametrize("tags", [(1, 1), (1, 2), (5, 1), (9, 1)], ids=str)
def test_colours_follow_the_files_matrix_and_range(tmp_path, tags, pixels):
    frames = moving(2)
    path = write_clip(tmp_path / "a.mp4", frames, pixels=pixels, tags=tags, qp=0)
    assert np.abs(next(iter(Video(path))).rgb.astype(int) - frames[0]).max() <= 3


def test_a_size_that_changes_midway_is_followed(tmp_path):
    parts = [write_clip(tmp_path / f"{w}.ts", [f[:, :w] for f in moving(5)]) for w in (96, 48)]
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    video = Video(tmp_path / "a.ts")
    assert [frame.rgb.shape[1] for frame in video] == [96] * 5 + [48] * 5
    assert [frame.rgb.shape[1] for frame in video.backwards(9)] == [48] * 5 + [96] * 5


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


@pytest.mark.filterwarnings("error")
def test_a_title_in_latin_1_is_no_obstacle(tmp_path):
    path = write_clip(tmp_path / "a.avi", moving(3), codec="mpeg4")
    before, _, after = path.read_bytes().partition(b"Lavf")  # the only text that it holds
    path.write_bytes(before + "Café".encode("latin-1") + after)
    assert after and len(list(Video(path))) == 3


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
    [
        (None, "no such video file"),
        (b"", "the file is empty"),
        (b"hello", "not a video"),
        (PORTRAIT.read_bytes(), "not a video"),
    ],
    ids=["missing", "empty", "text", "photo"],
)
def test_what_is_no_video_is_refused(tmp_path, content, cause):
    path = tmp_path / "a.mp4"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.mp4: {cause}"):
        Video(path)


@pytest.mark.parametrize("cover", [False, True])
def test_sound_alone_is_refused_even_with_a_cover(tmp_path, cover):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        if cover:
            art = container.add_stream("mjpeg", width=96, height=64, pix_fmt="yuvj420p")
            art.disposition = av.stream.Disposition.attached_pic
        add_silence(container, "aac", 0.2)
        if cover:
            container.mux(art.encode(av.VideoFrame.from_ndarray(moving(1)[0].copy(), "rgb24")))
    with pytest.raises(InputError, match=r"a\.mp4: holds no video .* only sound"):
        Video(tmp_path / "a.mp4")


PLAYLIST = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
POSING = {
    "list": "ffconcat version 1.0\nfile other.ts\n",
    "remote list": "ffconcat version 1.0\nfile http://127.0.0.1:{port}/other.ts\n",
    "playlist": PLAYLIST.format("other.ts"),
    "remote playlist": PLAYLIST.format("http://127.0.0.1:{port}/other.ts"),
    "session": "v=0\nc=IN IP4 127.0.0.1\nm=video {port} RTP/AVP 96\na=rtpmap:96 H264/90000\n",
}


@pytest.mark.parametrize("name", ["a.mp4", "a.m3u8"])
@pytest.mark.parametrize("kind", POSING)
def test_a_playlist_opens_no_other_file_and_no_connection(tmp_path, kind, name):
    write_clip(tmp_path / "other.ts", moving(3))
    with socket.create_server(("127.0.0.1", 0)) as server:
        (tmp_path / name).write_text(POSING[kind].format(port=server.getsockname()[1]))
        with pytest.raises(InputError, match="not a video"):
            Video(tmp_path / name)
        assert not select.select([server], [], [], 0)[0]


@pytest.mark.skipif(sys.platform == "win32", reason="no name there has a colon")
def test_a_name_with_a_colon_is_a_file(tmp_path, monkeypatch):
    write_clip(tmp_path / "take:1.mp4", moving(3))
    monkeypatch.chdir(tmp_path)
    assert len(list(Video("take:1.mp4"))) == 3

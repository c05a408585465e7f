"""Damage is named and costs only what it touches. What merely looks odd is read in silence."""

import io
import re
import tempfile

import av
import numpy as np
import pytest
from PIL import Image

from nosepose import BrokenVideoError, InputError, NosePose
from nosepose.datasets.rendering import renderer
from nosepose.media import video as reading
from nosepose.media.photos import as_rgb, read_photo
from nosepose.media.video import Video
from tests.clips import cut_short, overwrite, portrait_frames, predict, texture, write_clip
from tests.support import file_size_limit, rows

NOISE = np.random.default_rng(0).bytes(4096)
BACKDROP = np.dstack([texture(seed, 480, 256, 4) for seed in range(3)])
FRAMES = [BACKDROP[:96, 3 * index :][:, :128] // 2 + 2 * (index % 50) for index in range(100)]
FINE = {"qmin": 2, "qmax": 2}
MJPEG = {"codec": "mjpeg", "pixels": "yuvj420p", **FINE}
VIDEOS = {
    "a.mp4": {"crf": 8},
    "a.mkv": {"crf": 8},
    "sound.mkv": {"crf": 8, "sound": "aac"},
    "a.flv": {"crf": 8},
    "a.ts": {"crf": 8},
    "a.avi": {"codec": "mpeg4", **FINE},
    "webcam.avi": MJPEG,
    "a.wmv": {"codec": "wmv2", **FINE},
    "silence.wmv": {"codec": "wmv2", "sound": "pcm_s16le", **FINE},
}


def clip(path):
    return write_clip(path, FRAMES, g=10, **VIDEOS.get(path.name, MJPEG))


def damaged(video):
    frames = []
    with pytest.raises(BrokenVideoError) as error:
        frames.extend(video)
    return frames, str(error.value)


@pytest.mark.parametrize("filler", [bytes(8192), 2 * NOISE], ids=["zeros", "noise"])
@pytest.mark.parametrize("name", [name for name in VIDEOS if name != "silence.wmv"])
def test_a_video_goes_on_past_damage_with_true_times_and_names_each_place(tmp_path, name, filler):
    clean = {round(25 * frame.time): frame.rgb for frame in Video(clip(tmp_path / name))}
    video = Video(overwrite(overwrite(tmp_path / name, 0.25, filler), 0.65, filler))
    frames, message = damaged(video)
    spans = np.array(re.findall(r"from ([\d.]+) s to ([\d.]+) s", message), float) * 25
    assert name in message and len(spans) == 2 and np.diff(spans).max() < 25
    read = {round(25 * frame.time): frame.rgb for frame in frames}
    for index, rgb in clean.items():
        if not any(start <= index + 0.1 < end for start, end in spans):
            assert np.array_equal(read[index], rgb)
    backwards = [(frame.index, frame.time) for frame in video.backwards(len(frames) - 1)]
    assert backwards[::-1] == [(frame.index, frame.time) for frame in frames]


def packet_places(path):
    with av.open(str(path)) as container:
        return [p.pos / path.stat().st_size for p in container.demux(video=0) if p.size]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.wmv"])
def test_a_lost_start_is_named(tmp_path, name):
    path = clip(tmp_path / name)
    frames, message = damaged(Video(overwrite(path, packet_places(path)[0] - 2e-5, bytes(600))))
    assert "damaged from 0.00 s" in message and len(frames) >= 90
    if name in ("a.mp4", "a.mkv"):
        assert frames[-1].time == pytest.approx(99 / 25)


@pytest.mark.parametrize("harm", [overwrite, cut_short])
def test_the_loss_of_an_mkvs_last_few_frames_is_named(tmp_path, harm):
    path = clip(tmp_path / "a.mkv")
    frames, message = damaged(Video(harm(path, packet_places(path)[-4] - 2e-5)))
    assert len(frames) in (95, 96) and f"breaks off after frame {len(frames) - 1}" in message


@pytest.mark.parametrize("share", [0.2, 0.43, 0.7])
def test_raw_mjpeg_names_the_frame_that_swallowed_others(tmp_path, share):
    frames, message = damaged(Video(overwrite(clip(tmp_path / "a.mjpeg"), share, bytes(9000))))
    assert 96 <= len(frames) < 100
    assert float(re.search(r"from ([\d.]+) s", message)[1]) == pytest.approx(4 * share, abs=0.2)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.flv", "a.wmv", "silence.wmv"])
def test_a_variable_rate_and_black_frames_are_no_damage(tmp_path, name):
    times = [0, 40, 80, 1000, 1040, 1080, 3000, 3040]
    frames = [rgb * (index % 3 > 0) for index, rgb in enumerate(FRAMES[:8])]
    path = write_clip(tmp_path / name, frames, times, bf=0, **VIDEOS[name])
    assert [1000 * frame.time for frame in Video(path)] == pytest.approx(times)


@pytest.fixture(scope="module")
def gappy(tmp_path_factory):
    path = tmp_path_factory.mktemp("gappy") / "a.mkv"
    write_clip(path, portrait_frames(40), g=10, bf=0)
    return overwrite(path, packet_places(path)[15] - 2e-4, bytes(300))


@pytest.mark.parametrize("options", [[], ["--two-way"]])
def test_the_command_keeps_the_rows_and_the_drawing_either_side_of_a_gap(gappy, tmp_path, options):
    done = predict(gappy, "--out", tmp_path / "t.csv", "--draw", tmp_path, *options)
    assert done.exit_code == 1 and "no frames between 0.56 and 0.80 s" in done.stderr
    table, times = rows(tmp_path / "t.csv"), np.r_[:15, 20:40] / 25
    assert [float(row["time"]) for row in table] == pytest.approx(times)
    assert {row["id"] for row in table} == {"0"}
    assert [frame.time for frame in Video(tmp_path / "a.mkv.mp4")] == pytest.approx(times)


def test_python_gets_the_rows_either_side_of_a_gap(gappy):
    with pytest.warns(UserWarning, match="no frames between 0.56 and 0.80 s"):
        assert NosePose().predict(gappy)["yaw"].count() == 35


def test_two_way_tracking_names_a_full_temporary_folder(tmp_path, monkeypatch):
    write_clip(tmp_path / "a.mp4", portrait_frames(16))
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(reading, "_HELD_IN_MEMORY", 1)
    with file_size_limit(100_000), pytest.raises(OSError, match=r"TMPDIR.*scratch") as error:
        predict(tmp_path / "a.mp4", "--two-way", "--out", tmp_path / "t.csv")
    assert "t.csv" not in str(error.value)


HEAD = Image.fromarray(renderer.render((0, 0, 0), 1, (256, 256), background=BACKDROP[:, :256]))
JPEGS = {
    "plain": {},
    "optimised": {"optimize": True},
    "progressive": {"progressive": True},
    "restarts": {"restart_marker_rows": 1},
}


def jpeg(image=HEAD, **options):
    image.save(stream := io.BytesIO(), "JPEG", quality=90, **options)
    return stream.getvalue()


@pytest.mark.parametrize("share", [0.2, 0.5, 0.8])
@pytest.mark.parametrize("kind", [*JPEGS, "cmyk"])
def test_a_jpeg_with_a_hole_is_named(tmp_path, kind, share):
    path = tmp_path / "a.jpg"
    path.write_bytes(jpeg(**JPEGS[kind]) if kind in JPEGS else jpeg(HEAD.convert("CMYK")))
    with pytest.raises(InputError, match=r"a\.jpg: .*damaged"):
        read_photo(overwrite(path, share, bytes(512)))
    with Image.open(path) as image, pytest.raises(InputError, match="damaged"):
        as_rgb(image)


def test_a_jpeg_that_lost_or_gained_bytes_between_restarts_is_named(tmp_path):
    before, marker, after = jpeg(**JPEGS["restarts"]).rpartition(b"\xff\xd3")
    gained = before + NOISE[:200].replace(b"\xff", b"") + marker + after
    for content in before[:-20] + after[20:], gained:
        (tmp_path / "a.jpg").write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            read_photo(tmp_path / "a.jpg")


def before_the_end(extra):
    return lambda content: content[:-2] + extra + content[-2:]


ODDITIES = {
    "zeros before the end": before_the_end(bytes(1000)),
    "stale bytes before the end": before_the_end(NOISE[:300].replace(b"\xff", b"")),
    "padding before restarts": lambda c: re.sub(rb"(?=\xff[\xd0-\xd7])", bytes(12), c),
    "stray bytes in the header": lambda c: c.replace(b"\xff\xdb", b"abc\xff\xdb", 1),
    "a later JFIF": lambda c: c.replace(b"JFIF\0\1", b"JFIF\0\2", 1),
    "unset fields": lambda c: c.replace(b"\x03\x11\0\x3f\0", b"\x03\x11\0\0\0", 1),
    "a motion photo's video": lambda c: c + bytes(600) + NOISE,
    "a second picture": lambda c: 2 * c,
}


@pytest.mark.parametrize("kind", JPEGS)
@pytest.mark.parametrize("oddity", ODDITIES)
def test_what_cameras_leave_in_a_jpeg_is_harmless(tmp_path, oddity, kind):
    content = jpeg(**JPEGS[kind])
    (tmp_path / "a.jpg").write_bytes(ODDITIES[oddity](content))
    assert np.array_equal(read_photo(tmp_path / "a.jpg"), Image.open(io.BytesIO(content)))
    assert not reading.is_video(tmp_path / "a.jpg")


@pytest.mark.parametrize("kind", JPEGS)
def test_a_flat_area_that_is_stored_as_zeros_is_no_hole(tmp_path, kind):
    page = Image.new("RGB", (1024, 1024), "white")
    page.paste(HEAD.resize((32, 32)), (900, 900))
    (tmp_path / "a.jpg").write_bytes(content := jpeg(page, **JPEGS[kind]))
    assert kind != "optimised" or bytes(512) in content
    assert np.array_equal(read_photo(tmp_path / "a.jpg"), Image.open(io.BytesIO(content)))

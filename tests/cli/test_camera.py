import csv
import errno
import json
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from nosepose import InputError
from nosepose.media.cameras import local
from nosepose.media.signature import is_drawing
from nosepose.media.video import Video
from nosepose.pipeline.signals import ending_signals
from tests.clips import invoke, portrait_frames, write_clip
from tests.support import file_size_limit, python, rows


def camera(*arguments):
    return invoke("camera", *arguments)


def test_a_network_that_goes_down_does_not_end_the_run(tmp_path, monkeypatch):
    def down(*_):
        raise OSError(errno.ENETUNREACH, "Network is unreachable")

    monkeypatch.setattr(socket.socket, "sendto", down)
    path = write_clip(tmp_path / "a.mp4", portrait_frames(3))
    with pytest.warns(UserWarning, match="not reaching 127.0.0.1"):
        assert camera(path, "--opentrack", "--out", tmp_path / "t.csv").exit_code == 0
    assert len(rows(tmp_path / "t.csv")) == 3


def test_a_file_plays_as_a_camera_and_only_noses_are_sent(tmp_path):
    path = write_clip(tmp_path / "a.mp4", portrait_frames(8) + [np.zeros((240, 320, 3), "u1")] * 2)
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        result = camera(
            path, "--send-to", listener.getsockname()[1], "--record", tmp_path / "r.mp4"
        )
        listener.settimeout(0.05)
        sent = [struct.unpack("<6d", listener.recv(99)) for _ in range(8)]
        with pytest.raises(TimeoutError):
            listener.recv(99)
    table = list(csv.DictReader(result.stdout.splitlines()))
    assert [row["id"] for row in table] == ["0"] * 8 + [""] * 2
    assert [pose[3] for pose in sent] == pytest.approx([float(r["yaw"]) for r in table[:8]], abs=1)
    assert len(list(Video(tmp_path / "r.mp4"))) == 10


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP"])
def test_rows_come_at_once_and_a_signal_finishes_the_recording(tmp_path, name):
    path = write_clip(tmp_path / "a.mp4", portrait_frames(2) * 50, range(0, 50_000, 500), bf=0)
    heed = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)"  # even under nohup
    command = [
        sys.executable,
        "-c",
        f"{heed}; from nosepose.cli.main import main; main()",
        "camera",
        path,
    ]
    with subprocess.Popen(
        [*command, "--record", tmp_path / "r.mp4"], stdout=subprocess.PIPE
    ) as run:
        assert run.stdout.readline().startswith(b"source,frame")
        run.stdout.readline()
        run.send_signal(getattr(signal, name))
        printed = 1 + len(run.stdout.readlines())
    assert run.returncode == 0
    assert printed == len(list(Video(tmp_path / "r.mp4"))) < 50


def test_an_unplugged_camera_keeps_its_rows_and_a_missing_one_replaces_none(tmp_path, monkeypatch):
    path, out = write_clip(tmp_path / "a.mp4", portrait_frames(4)), tmp_path / "t.csv"
    capture = cv2.VideoCapture
    monkeypatch.setattr(local, "_SILENCE", 0)
    monkeypatch.setattr(local, "_PERMISSION_WAIT", 0)
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: capture() if number else capture(path))
    result = camera("--out", out)
    assert result.exit_code == 1 and "camera 0: stopped" in result.stderr
    with pytest.raises(InputError, match="camera 1: cannot open"):
        camera(1, "--out", out)
    assert [row["id"] for row in rows(out)] == ["0"] * 4


@pytest.fixture
def clip(tmp_path, monkeypatch):
    """Two seconds, played without waiting."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("nosepose.cli.camera.in_real_time", iter)
    return write_clip(Path("a.mp4"), portrait_frames(20), range(0, 2000, 100), bf=0)


def read(table):
    return json.loads(Path(table).read_text()) if table.endswith(".json") else rows(table)


def test_a_full_disk_for_the_recording_spares_the_table_and_what_was_recorded(clip):
    assert camera(clip, "--record=whole.mp4").exit_code == 0 and is_drawing(Path("whole.mp4"))
    whole = [frame.time for frame in Video("whole.mp4")]
    assert whole == pytest.approx(np.arange(20) / 10)
    with file_size_limit(Path("whole.mp4").stat().st_size * 3 // 4):
        result = camera(clip, "--out=t.csv", "--record=r.mp4")
    assert result.exit_code == 2 and result.stderr.count("r.mp4: File too large") == 1
    kept = [frame.time for frame in Video("r.mp4")]
    assert len(rows("t.csv")) == 20 and 3 <= len(kept) < 20 and kept == whole[: len(kept)]


@pytest.mark.parametrize("name", ["t.csv", "t.json"])
def test_a_full_disk_for_the_table_spares_the_recording_and_the_earlier_table(clip, name):
    clip = write_clip(Path("still.mp4"), [portrait_frames(1)[0][::2, ::2]] * 20)  # records small
    camera(clip, "--out", name, "--landmarks", "--record=whole.mp4")
    earlier, room = read(name), Path(name).stat().st_size - 100
    assert Path("whole.mp4").stat().st_size < room
    with file_size_limit(room):
        result = camera(clip, "--out", name, "--landmarks", "--record=r.mp4")
    new = name.replace(".", "-new.")
    assert result.exit_code == 2 and f"{new}: File too large; what came before" in result.stderr
    assert read(name) == earlier and read(new) == earlier[:19] and len(list(Video("r.mp4"))) == 20


def test_an_earlier_table_is_replaced_at_the_end_or_else_both_stay(clip, monkeypatch):
    def held(*_):
        raise PermissionError(errno.EACCES, "Access is denied")

    camera(clip, "--out=t.csv")
    Path("t.csv").chmod(0o600)
    assert camera(clip, "--out=t.csv", "--positions").exit_code == 0
    assert "z_mm" in rows("t.csv")[0] and not Path("t-new.csv").exists()
    monkeypatch.setattr(Path, "replace", held)
    result = camera(clip, "--out=t.csv", "--record=r.mp4")
    assert result.exit_code == 2 and f"kept as {Path('t-new.csv').resolve()}" in result.stderr
    assert "z_mm" in rows("t.csv")[0] and len(rows("t-new.csv")) == len(list(Video("r.mp4"))) == 20
    assert Path("t-new.csv").stat().st_mode == Path("t.csv").stat().st_mode


KILLED = """
import os, signal
from nosepose.cli import camera, main
def until_killed(frames):
    yield from frames
    os.kill(os.getpid(), signal.SIGKILL)
camera.in_real_time = until_killed
main.main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(("out", "kept"), [("t.json", "t.json"), ("t.csv", "t-new.csv")])
def test_a_kill_leaves_every_row_and_all_but_the_recordings_last_moment(clip, out, kept):
    camera(clip, "--out=t.csv")
    done = python("-c", KILLED, "camera", clip, "--out", out, "--record=r.mp4")
    assert done.returncode == -signal.SIGKILL and (kept == out or kept in done.stderr)
    assert len(read(kept)) == len(rows("t.csv")) == 20 and len(list(Video("r.mp4"))) >= 16


def test_a_fault_of_our_own_loses_nothing_either(clip, monkeypatch):
    def failing(frames):
        yield from frames
        raise MemoryError

    monkeypatch.setattr("nosepose.cli.camera.in_real_time", failing)
    with pytest.raises(MemoryError):
        camera(clip, "--out=t.csv", "--record=r.mp4")
    assert len(rows("t.csv")) == len(list(Video("r.mp4"))) == 20


def test_an_output_that_cannot_be_opened_leaves_no_files(clip):
    with pytest.raises(OSError, match=r"a\.mp4"):
        camera(clip, "--record=r.mp4", "--out=a.mp4/t.csv")
    assert list(Path().iterdir()) == [clip]


def test_a_recording_never_replaces_a_file(tmp_path):
    path = write_clip(tmp_path / "a.mp4", portrait_frames(1))
    with pytest.raises(InputError, match="name a new file"):
        camera(path, "--record", path)


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="needs hang-ups")
def test_under_nohup_a_hang_up_ends_nothing(monkeypatch):
    monkeypatch.setattr(
        signal, "getsignal", lambda n: None if n == signal.SIGTERM else signal.SIG_IGN
    )
    assert ending_signals() == [signal.SIGINT, signal.SIGTERM]

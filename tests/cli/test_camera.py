import csv
import errno
import signal
import socket
import struct
import subprocess
import sys

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from nosepose import InputError
from nosepose.geometry.rotations import angles_to_rotations, pan_tilt_to_rotations
from nosepose.media.video import Video
from nosepose.pipeline.signals import ending_signals
from nosepose.results.opentrack import Sender, datagram
from tests.clips import invoke, portrait_frames, write_clip
from tests.support import rows


def camera(*arguments):
    return invoke("camera", *arguments)


def test_a_datagram_has_opentracks_units_signs_and_order():
    tip = np.array([100, -50, 500])
    assert struct.unpack("<6d", datagram(np.eye(3), np.eye(3), tip)) == (10, 5, 61, 0, 0, 0)
    rotation = pan_tilt_to_rotations([50, 20, 0]) @ angles_to_rotations([0, 0, 10])
    assert struct.unpack("<6d", datagram(rotation, rotation, tip))[3:] == pytest.approx(
        [50, 20, 10]
    )


@pytest.mark.parametrize("angles", [(40, -25, 15), (-120, 10, -30), (5, 60, 100)])
def test_the_angles_are_those_that_opentracks_own_tracker_would_give(angles):
    """Its axes run towards the camera, up, and to image left, for the head as for the world."""
    rotation = angles_to_rotations(angles)
    to_theirs = np.array([[0, 0, -1], [0, -1, 0], [-1, 0, 0]])
    yaw, pitch, roll = struct.unpack("<6d", datagram(rotation, rotation, np.zeros(3)))[3:]
    theirs = Rotation.from_euler("YZX", [-yaw, pitch, -roll], degrees=True).as_matrix()
    assert theirs == pytest.approx(to_theirs @ rotation @ to_theirs.T)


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
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: capture() if number else capture(path))
    result = camera("--out", out)
    assert result.exit_code == 1 and "camera 0: stopped" in result.stderr
    with pytest.raises(InputError, match="camera 1: cannot open"):
        camera(1, "--out", out)
    assert [row["id"] for row in rows(out)] == ["0"] * 4


def test_a_recording_never_replaces_a_file(tmp_path):
    path = write_clip(tmp_path / "a.mp4", portrait_frames(1))
    with pytest.raises(InputError, match="name a new file"):
        camera(path, "--record", path)


@pytest.mark.parametrize("address", ["127.0.0.1:0", "127.0.0.1:port", "99999"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        Sender(address)


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="needs hang-ups")
def test_under_nohup_a_hang_up_ends_nothing(monkeypatch):
    monkeypatch.setattr(
        signal, "getsignal", lambda n: None if n == signal.SIGTERM else signal.SIG_IGN
    )
    assert ending_signals() == [signal.SIGINT, signal.SIGTERM]

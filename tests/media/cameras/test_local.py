"""Cameras as OpenCV's backends present them, on a clock that only the fakes advance."""

import itertools
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from nosepose import InputError
from nosepose.media.cameras import local
from tests.clips import invoke
from tests.support import python


class FakeCamera:
    """It opens from `allowed` seconds on. Each read is its seconds and whether it succeeds."""

    def __init__(self, monkeypatch, platform, reads=(), allowed=0):
        self.now, self.reads, self.allowed = 0, iter(reads), allowed
        self.properties, self.released = {}, False
        clock = SimpleNamespace(perf_counter=lambda: self.now, sleep=self.wait)
        monkeypatch.setattr(local, "time", clock)
        monkeypatch.setattr(local.sys, "platform", platform)
        monkeypatch.setattr(cv2, "VideoCapture", lambda _: self)

    def wait(self, seconds):
        self.now += seconds

    def isOpened(self):
        return self.now >= self.allowed

    def set(self, name, value):
        self.properties[name] = value

    def read(self):
        seconds, works = next(self.reads, (0, False))
        self.wait(seconds)
        return works, np.zeros((4, 4, 3), np.uint8) if works else None

    def release(self):
        self.released = True


GOOD = (0.03, True)


def test_macos_has_time_to_ask_for_permission(monkeypatch, capsys):
    FakeCamera(monkeypatch, "darwin", [GOOD], allowed=20)
    assert next(local.camera_frames(0)).time == pytest.approx(0.03)
    assert capsys.readouterr().err.count("permission") == 1


@pytest.mark.parametrize(("platform", "waited"), [("darwin", 30), ("linux", 0), ("win32", 0)])
def test_a_camera_that_never_opens_is_named(monkeypatch, platform, waited):
    camera = FakeCamera(monkeypatch, platform, allowed=np.inf)
    with pytest.raises(InputError, match="camera 3: cannot open"):
        next(local.camera_frames(3))
    assert camera.now == pytest.approx(waited, abs=2)


@pytest.mark.parametrize("lapse", [[(1, False)] * 4, [(10, False)], [(0, False)] * 20])
def test_slow_or_failed_reads_end_nothing_but_silence_does(monkeypatch, lapse):
    camera = FakeCamera(monkeypatch, "linux", [*lapse, GOOD] * 3)
    frames = local.camera_frames(0)
    got = list(itertools.islice(frames, 3))
    assert [frame.index for frame in got] == [0, 1, 2] and got[2].time == camera.now
    with pytest.raises(InputError, match="stopped giving pictures after 3 frames"):
        next(frames)
    assert camera.now - got[2].time == pytest.approx(5, abs=0.2) and camera.released


def test_few_frames_may_queue(monkeypatch):
    camera = FakeCamera(monkeypatch, "linux", [GOOD])
    next(local.camera_frames(0))
    assert camera.properties == {cv2.CAP_PROP_BUFFERSIZE: 2}


class CameraWithModes(FakeCamera):
    """As under V4L2: it takes its nearest mode, and a new size or format resets the rate."""

    def __init__(self, monkeypatch):
        super().__init__(monkeypatch, "linux")
        self.size, self.rate, self.jpeg = (640, 480), 30, False

    def set(self, name, value):
        super().set(name, value)
        self.jpeg = self.properties.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"MJPG")
        large = self.properties.get(cv2.CAP_PROP_FRAME_WIDTH, 0) > 1000
        self.size = (1280, 720) if large else (640, 480)
        rates = [29.97, 60] if self.jpeg else [10] if large else [29.97, 15]
        self.rate = (
            min(rates, key=lambda r: abs(r - value)) if name == cv2.CAP_PROP_FPS else rates[0]
        )

    def get(self, name):
        names = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FPS
        return float([*self.size, self.rate][names.index(name)])

    def read(self):
        self.wait(1 / self.rate)
        return self.now < 0.15, np.zeros((*self.size[::-1], 3), np.uint8)


@pytest.mark.parametrize(
    ("options", "mode", "warning"),
    [
        ("--fps 15", ((640, 480), 15, False), None),
        ("--resolution 640X480 --fps 30", ((640, 480), 29.97, False), None),
        ("--resolution 1280×720 --fps 60", ((1280, 720), 60, True), None),
        ("--resolution 1280x720", ((1280, 720), 29.97, True), None),
        (
            "--resolution 1920x1080 --fps 90",
            ((1280, 720), 60, True),
            "gives 1280x720, not 1920x1080, and 60 frames a second, not 90",
        ),
    ],
)
def test_a_size_and_a_rate_are_asked_for_and_any_other_is_named(
    monkeypatch, options, mode, warning
):
    camera = CameraWithModes(monkeypatch)
    result = invoke("camera", *options.split())
    assert (camera.size, camera.rate, camera.jpeg) == mode and "\n0,0," in result.stdout
    assert warning in result.stderr if warning else "Warning" not in result.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--resolution 720", "as in 1280x720"),
        ("--resolution 0x480", "as in 1280x720"),
        ("--fps 0", "frames a second"),
        ("--fps nan", "frames a second"),
        ("clip.mp4 --fps 30", "plugged in"),
    ],
)
def test_a_mode_that_cannot_be_asked_for_is_refused(monkeypatch, options, cause):
    CameraWithModes(monkeypatch)
    with pytest.raises(InputError, match=cause):
        invoke("camera", *options.split())


def test_hardware_transforms_are_off_before_opencv_is_imported(monkeypatch):
    name = "OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS"
    monkeypatch.delenv(name, raising=False)
    watch = f"lambda e, a: e == 'import' and a[0] == 'cv2' and print(os.environ.get('{name}'))"
    done = python("-c", f"import os, sys; sys.addaudithook({watch}); import nosepose.cli.main")
    assert set(done.stdout.split()) == {"0"}

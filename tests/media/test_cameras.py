"""Cameras as OpenCV's backends present them, on a clock that only the fakes advance."""

import itertools
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from nosepose import InputError
from nosepose.media import streams
from tests.support import python


class FakeCamera:
    """It opens from `allowed` seconds on. Each read is its seconds and whether it succeeds."""

    def __init__(self, monkeypatch, platform, reads=(), allowed=0):
        self.now, self.reads, self.allowed = 0, iter(reads), allowed
        self.properties, self.released = {}, False
        clock = SimpleNamespace(perf_counter=lambda: self.now, sleep=self.wait)
        monkeypatch.setattr(streams, "time", clock)
        monkeypatch.setattr(streams.sys, "platform", platform)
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
    assert next(streams.camera_frames(0)).time == pytest.approx(0.03)
    assert capsys.readouterr().err.count("permission") == 1


@pytest.mark.parametrize(("platform", "waited"), [("darwin", 30), ("linux", 0), ("win32", 0)])
def test_a_camera_that_never_opens_is_named(monkeypatch, platform, waited):
    camera = FakeCamera(monkeypatch, platform, allowed=np.inf)
    with pytest.raises(InputError, match="camera 3: cannot open"):
        next(streams.camera_frames(3))
    assert camera.now == pytest.approx(waited, abs=2)


@pytest.mark.parametrize("lapse", [[(1, False)] * 4, [(10, False)], [(0, False)] * 20])
def test_slow_or_failed_reads_end_nothing_but_silence_does(monkeypatch, lapse):
    camera = FakeCamera(monkeypatch, "linux", [*lapse, GOOD] * 3)
    frames = streams.camera_frames(0)
    got = list(itertools.islice(frames, 3))
    assert [frame.index for frame in got] == [0, 1, 2] and got[2].time == camera.now
    with pytest.raises(InputError, match="stopped giving pictures after 3 frames"):
        next(frames)
    assert camera.now - got[2].time == pytest.approx(5, abs=0.2) and camera.released


def test_few_frames_may_queue(monkeypatch):
    camera = FakeCamera(monkeypatch, "linux", [GOOD])
    next(streams.camera_frames(0))
    assert camera.properties == {cv2.CAP_PROP_BUFFERSIZE: 2}


def test_hardware_transforms_are_off_before_opencv_is_imported(monkeypatch):
    name = "OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS"
    monkeypatch.delenv(name, raising=False)
    watch = f"lambda e, a: e == 'import' and a[0] == 'cv2' and print(os.environ.get('{name}'))"
    done = python("-c", f"import os, sys; sys.addaudithook({watch}); import nosepose.cli.main")
    assert set(done.stdout.split()) == {"0"}

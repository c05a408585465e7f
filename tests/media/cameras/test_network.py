import signal
import ssl
import subprocess
import sys
import threading
import time
import traceback
from functools import partial
from itertools import islice
from pathlib import Path

import av
import numpy as np
import pytest

from nosepose import InputError, NosePose
from nosepose.media.cameras import network, receiving
from nosepose.media.cameras.addresses import Address
from nosepose.media.cameras.network import network_frames
from nosepose.media.video import Video
from nosepose.tracking.following import follow_video
from tests.clips import invoke, portrait_frames, write_clip
from tests.media.cameras.servers import FPS, PASSWORD, HttpCamera, RtspCamera, age
from tests.support import PORTRAIT, rows

SECRET = PASSWORD[:4]
pytestmark = pytest.mark.filterwarnings("error:The demuxer did not use")


@pytest.fixture(params=[RtspCamera, HttpCamera])
def camera(request, tmp_path):
    camera = request.param(tmp_path)
    camera.start()
    yield camera
    camera.stop()


over_http = pytest.mark.parametrize("camera", [HttpCamera], indirect=True)


def frames_of(url, reconnect=30):
    return network_frames(Address.of(url), reconnect)


def refusal(action):
    """The message. Neither its traceback nor an error behind it may hold the password."""
    with pytest.raises(InputError) as caught:
        action()
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    assert SECRET not in repr(caught.value.__context__)
    return str(caught.value)


def test_a_face_is_tracked_until_the_loop_is_left(camera):
    frames = list(islice(NosePose().track(camera.url), 8))
    assert [frame.index for frame in frames] == [*range(8)] and frames[0].time == 0
    assert frames[-1].poses.ids.tolist() == [0]
    if camera.scheme == "rtsp":  # the camera's own clock, whatever the network's delays
        ticks = FPS * np.array([frame.time for frame in frames])
        assert ticks == pytest.approx(ticks.round(), abs=1e-6)
    for thread in threading.enumerate():
        if thread.name == "camera":
            thread.join(5)
            assert not thread.is_alive()


def test_a_slow_reader_gets_the_newest_frame_at_its_true_time(camera):
    frames = frames_of(camera.url)
    first = next(frames)
    made = time.monotonic() - age(first.rgb)
    time.sleep(2)
    frame = next(frames)
    apart = time.monotonic() - age(frame.rgb) - made
    assert frame.index == 1 and apart > 1.5 and frame.time == pytest.approx(apart, abs=0.6)


def test_pictures_that_the_decoder_held_back_do_not_pass_for_new_after_a_skip(tmp_path):
    options = {"g": 10, "bf": 2, "b_strategy": 0, "sc_threshold": 0}
    with av.open(write_clip(tmp_path / "a.mp4", portrait_frames(20), **options)) as container:
        connection = receiving.Connection(container.streams.video[0])
        arrivals = [receiving.Arrival(packet, 0, connection) for packet in container.demux()]
    key = arrivals[10]._replace(after_gap=True)
    assert network._newest(arrivals[:6]) and key.packet.is_keyframe
    assert network._newest([key]) is None
    assert network._newest(arrivals[11:15])[0].pts >= key.packet.pts


@pytest.mark.parametrize("outage", ["restart", "silence"])
def test_frames_go_on_after_an_outage(camera, outage, monkeypatch, capsys):
    monkeypatch.setattr(receiving, "_SILENCE", 0.4)
    frames = frames_of(camera.url)
    next(frames)
    if outage == "restart":
        camera.stop()
        time.sleep(1.5)
        camera.start()
    else:
        camera.silent = True
        time.sleep(1.5)
        camera.silent = False
    times = [frame.time for frame in islice(frames, 5)]
    assert min(np.diff(times)) > 0 and times[-1] > 1
    said = capsys.readouterr().err
    assert "reconnecting" in said and "connected again" in said and SECRET not in said


@over_http
@pytest.mark.parametrize("cause", ["no picture for", "refuses the user name"])
def test_trying_ends_in_time_or_at_a_new_password(camera, cause):
    frames = frames_of(camera.url, 0.3 if cause == "no picture for" else 30)
    next(frames)
    camera.stop()
    camera.password = "another"
    if cause != "no picture for":
        camera.start()
    assert cause in refusal(lambda: list(frames))


def test_a_camera_that_cannot_be_read_is_named_with_the_cause(camera):
    def opening(url):
        return refusal(lambda: next(frames_of(url)))

    assert opening(camera.with_password(SECRET)).endswith("user name or the password")
    assert "no stream at that path" in opening(camera.url.replace("/cam", f"/other?pwd={SECRET}"))
    camera.stop()
    assert opening(camera.url).startswith(f"{camera.name}: cannot read the camera: Conn")


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_the_command_writes_no_password_and_heeds_ctrl_c_in_an_outage(camera, tmp_path):
    folder = tmp_path / "out"
    command = [sys.executable, "-c", "from nosepose.cli.main import main; main()", "camera"]
    command += [camera.url, "--out", folder / "t.csv", "--record", folder / "r.mp4"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        while run.poll() is None and not ((folder / "t.csv").exists() and rows(folder / "t.csv")):
            time.sleep(0.1)
        camera.stop()
        said = run.stderr.readline()
        run.send_signal(signal.SIGINT)
        said += run.stderr.read()
    assert run.returncode == 0 and f"{camera.name}: " in said and SECRET not in said
    table = rows(folder / "t.csv")
    assert {row["source"] for row in table} == {camera.name} and table[0]["yaw"]
    assert len(list(Video(folder / "r.mp4"))) == len(table)
    assert not any(SECRET.encode() in bytes(path) + path.read_bytes() for path in folder.iterdir())


@over_http
def test_an_address_in_a_files_place_or_in_a_file_is_not_opened(camera, tmp_path):
    model, url, playlist = NosePose(), camera.url, tmp_path / "list.mp4"
    playlist.write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n")
    for action in (
        lambda: model(url),
        lambda: model.predict([PORTRAIT, url]),
        lambda: model.track(Path(url)),
        lambda: next(model.track([url])),
        lambda: follow_video(url, model),
        lambda: invoke("predict", url),
        lambda: invoke("camera", url.removeprefix("http://")),
    ):
        assert "only `nosepose camera` and `track`" in refusal(action)
    assert "not a video" in refusal(lambda: model.track(str(playlist)))
    assert "needs a file" in refusal(lambda: model.track(url, two_way=True))
    assert "never ends" in refusal(lambda: model.best_frames(url))
    assert "one camera" in refusal(lambda: invoke("camera", url, url))
    assert "plugged in" in refusal(lambda: invoke("camera", url, "--fps=5"))
    assert "seconds" in refusal(lambda: invoke("camera", url, "--reconnect=-1"))
    assert not camera.requests


@over_http
def test_only_the_named_address_is_read_and_only_if_it_is_live(camera, tmp_path, monkeypatch):
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{camera.url}.ts\n".encode()
    clips = [write_clip(tmp_path / name, portrait_frames(9)) for name in ("a.mp4", "a.h264")]
    camera.files = {f"/{clip.name}": (200, {}, clip.read_bytes()) for clip in clips} | {
        "/snapshot": (200, {"Content-Type": "image/jpeg"}, PORTRAIT.read_bytes()),
        "/moved": (302, {"Location": camera.url}),
        "/a.m3u8": (200, {"Content-Type": "application/vnd.apple.mpegurl"}, playlist),
        "/page": (200, {"Content-Type": "text/html"}, b"<html>Log in</html>"),
    }
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{camera.port}")
    monkeypatch.delenv("no_proxy", raising=False)
    causes = ["is a file", "is a file", "is a file", "redirects", *["no video stream"] * 2]
    for path, cause in zip(camera.files, causes, strict=True):
        frames = frames_of(camera.url.replace("/cam", path))
        assert cause in refusal(partial(list, frames)), path
    assert set(camera.requests) == set(camera.files)


def test_a_certificate_must_be_trusted_before_the_password_is_sent(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -nodes -newkey rsa:2048 -subj /CN=cam -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    camera = HttpCamera(tmp_path)
    camera.tls, url = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), camera.url.replace("http", "https")
    camera.tls.load_cert_chain(certificate, key)
    camera.start()
    try:
        assert "not trusted" in refusal(lambda: next(frames_of(url))) and not camera.requests
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert next(frames_of(url)).rgb.shape == (240, 320, 3)
    finally:
        camera.stop()

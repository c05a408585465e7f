"""Cameras on loopback: MediaMTX for RTSP, and multipart JPEG over HTTP as webcams send it.

Each frame shows the moment at which it was made, so a test can tell how late it is.
"""

import base64
import itertools
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import av
import numpy as np
import pytest
import simplejpeg

from tests.clips import portrait_frames

PASSWORD = "s3cr@t+pw"
FPS = 20
FACE = portrait_frames(1)[0]
_BITS, _CELL = 20, 16


def stamped():
    rgb, now = FACE.copy(), round(1000 * time.monotonic())
    rgb[-_CELL:] = 255 * np.repeat(now >> np.arange(_BITS) & 1, _CELL)[:, None]
    return rgb


def age(rgb):
    """Seconds since `stamped` made it."""
    bits = rgb[-_CELL // 2, _CELL // 2 :: _CELL, 1] > 127
    return (round(1000 * time.monotonic()) - bits @ (1 << np.arange(_BITS))) % 2**_BITS / 1000


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Camera:
    """`start` and `stop` plug it in and out. While `silent`, it stays connected."""

    silent = False

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.name = f"{self.scheme}://127.0.0.1:{self.port}/cam"
        self.url = self.with_password(PASSWORD)

    def with_password(self, password):
        return self.name.replace("//", f"//viewer:{password}@")

    def frames(self, stopped):
        started = time.monotonic()
        for index in itertools.count():
            if stopped.wait(started + index / FPS - time.monotonic()):
                return
            if not self.silent:
                yield index, stamped()


class RtspCamera(Camera):
    scheme = "rtsp"

    def start(self):
        if not shutil.which("mediamtx") and not os.environ.get("CI"):
            pytest.skip("needs mediamtx")
        users = [("viewer", "read"), ("source", "publish")]
        settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [
                {"user": user, "pass": PASSWORD, "permissions": [{"action": action}]}
                for user, action in users
            ],
            "paths": {"all_others": {}},
        }
        (self.folder / "mediamtx.yml").write_text(json.dumps(settings))
        self._server = subprocess.Popen(
            ["mediamtx", "mediamtx.yml"], cwd=self.folder, stdout=subprocess.PIPE, text=True
        )
        self._await("listener opened")
        self._stopped = threading.Event()
        self._source = threading.Thread(target=self._publish, daemon=True)
        self._source.start()
        self._await("is publishing")

    def stop(self):
        self._stopped.set()
        self._source.join()
        with self._server:
            self._server.kill()

    def _await(self, words):
        assert any(words in line for line in self._server.stdout)

    def _publish(self):
        url = self.name.replace("//", f"//source:{quote(PASSWORD)}@")
        with (
            suppress(av.FFmpegError),
            av.open(url, "w", "rtsp", {"rtsp_transport": "tcp"}) as container,
        ):
            options = {"preset": "ultrafast", "tune": "zerolatency", "g": "10"}
            stream = container.add_stream("libx264", FPS, options)
            stream.codec_context.height, stream.codec_context.width = FACE.shape[:2]
            for index, rgb in self.frames(self._stopped):
                picture = av.VideoFrame.from_ndarray(rgb, "rgb24")
                picture.pts = index
                container.mux(stream.encode(picture))


class HttpCamera(Camera):
    """`files` maps other paths to a status, headers and content."""

    scheme, tls = "http", None

    def __init__(self, folder):
        super().__init__(folder)
        self.files, self.requests, self.password = {}, [], PASSWORD

    def start(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        if self.tls:
            self._server.socket = self.tls.wrap_socket(self._server.socket, server_side=True)
        self._server.camera, self._server.stopped = self, threading.Event()
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
        self._server.stopped.set()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        camera = self.server.camera
        camera.requests.append(self.path)
        login = base64.b64encode(f"viewer:{camera.password}".encode()).decode()
        with suppress(OSError):
            if self.headers["Authorization"] != f"Basic {login}":
                self._send(401, {"WWW-Authenticate": 'Basic realm="camera"'})
            elif not self.path.startswith("/cam"):
                self._send(*camera.files.get(self.path, (404, {})))
            else:
                self._send(200, {"Content-Type": "multipart/x-mixed-replace; boundary=frame"})
                for _, rgb in camera.frames(self.server.stopped):
                    jpeg = simplejpeg.encode_jpeg(rgb)
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}"
                    self.wfile.write(f"{head}\r\n\r\n".encode() + jpeg + b"\r\n")

    def _send(self, status, headers, content=b""):
        self.send_response(status)
        for header in (headers | ({"Content-Length": len(content)} if content else {})).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass

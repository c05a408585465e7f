"""Taking a network camera's packets as they come, and connecting again when they stop."""

import errno
import ssl
import sys
import threading
import time
from collections import deque
from contextlib import closing
from typing import NamedTuple

import av

from nosepose.errors import InputError
from nosepose.media.cameras.addresses import Address
from nosepose.media.decoding import ANY_TITLE, SIZE_LIMIT, VIDEO_FORMATS, video_stream

_CONNECTING, _SILENCE = 10, 5  # seconds
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2  # seconds between attempts
_MOST_WAITING = 2000  # packets, should key frames never come
_QUICK_START = {"fpsprobesize": "0", "analyzeduration": "500000"}  # frames; microseconds
_RTSP = {
    "protocol_whitelist": "tcp,tls,udp,rtp",  # without "rtsp", no redirect is followed
    "rtsp_flags": "prefer_tcp",  # UDP loses parts of frames
    "allowed_media_types": "video",
}
_HTTP = {  # no playlist, redirect or proxy may lead to an address that the user has not named
    "protocol_whitelist": "http,https,tcp,tls",
    "format_whitelist": ",".join([*VIDEO_FORMATS, "jpeg_pipe"]),
    "max_redirects": "0",
    "http_proxy": "",
}
_UNTIMED = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc", "m4v")  # FFmpeg makes up their stamps
_DENIED = (av.HTTPUnauthorizedError, av.HTTPForbiddenError)
_CAUSES: dict[type | tuple[type, ...], str] = {
    _DENIED: "it refuses the user name or the password",
    av.HTTPNotFoundError: "it has no stream at that path",
    (av.ExitError, TimeoutError): "it does not answer",
    (av.InvalidDataError, av.ArgumentError): "it sends no video stream in a known format",
}


class Connection:
    """What decoding needs of one, which outlasts the closing of its container."""

    def __init__(self, stream: av.VideoStream) -> None:
        self.codec = stream.codec_context
        self.codec.options = dict(SIZE_LIMIT)
        self.aspect = float(stream.sample_aspect_ratio or 1)
        timed = stream.container.format.name not in _UNTIMED
        self.tick = float(stream.time_base or 0) * timed
        """Seconds for each step of a timestamp; 0 if they mean nothing."""


class Arrival(NamedTuple):
    packet: av.Packet
    time: float
    connection: Connection
    after_gap: bool = False
    """Packets before it were dropped."""


class Receiver:
    """Reads on a thread of its own, so that no frames queue in the network while work is done."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._waiting: deque[Arrival] = deque(maxlen=_MOST_WAITING)
        self._news, self._closed = threading.Condition(), threading.Event()
        self._fault: Exception | None = None
        self._has_received = False
        self.trouble = ""
        """Why packets are not coming, if that is known."""
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)
        self._thread.start()

    def take(self, patience: float) -> list[Arrival]:
        """What has come since the last call, but nothing from before the latest key frame."""
        with self._news:
            self._news.wait_for(lambda: self._waiting or self._fault, patience)
            if self._fault and not self._waiting:
                raise self._fault
            arrivals = list(self._waiting)
            self._waiting.clear()
        return arrivals

    def close(self) -> None:
        self._closed.set()
        self._thread.join(1)  # a silent camera holds it longer, and is not waited for

    def _run(self) -> None:
        try:
            self._keep_receiving()
        except Exception as fault:
            with self._news:
                self._fault = fault
                self._news.notify()

    def _keep_receiving(self) -> None:
        pause = 0.0
        while not self._closed.wait(pause):
            started, hopeless = time.perf_counter(), False
            try:
                self._receive()
                cause = "it has ended its stream"
            except av.FFmpegError as error:  # which holds the whole address, so is never passed on
                cause = _cause(error, self._address)
                hopeless = isinstance(error, _DENIED)  # cameras lock out those who keep trying
            if hopeless or not self._has_received:
                raise InputError(f"{self._address}: cannot read the camera: {cause}")
            if not self.trouble and not self._closed.is_set():
                print(f"Warning: {self._address}: {cause}; reconnecting", file=sys.stderr)
            self.trouble = cause
            lasted = time.perf_counter() - started > _LONGEST_PAUSE
            pause = _FIRST_PAUSE if lasted else min(max(2 * pause, _FIRST_PAUSE), _LONGEST_PAUSE)

    def _receive(self) -> None:
        with closing(self._opened()) as container:
            # A length alone proves nothing: some cameras give one that they never reach.
            is_file = InputError(f"{self._address}: is a file, not a camera's live stream")
            has_length = (container.size or 0) > 0
            if has_length and container.duration:
                raise is_file
            stream = video_stream(container, self._address)
            connection = Connection(stream)
            for packet in container.demux(stream):
                if self._closed.is_set():
                    return
                if packet.size:
                    self._keep(Arrival(packet, time.perf_counter(), connection))
            if has_length:
                raise is_file

    def _opened(self) -> av.container.InputContainer:
        options = _QUICK_START | (_RTSP if self._address.name.startswith("rtsp") else _HTTP)
        if self._address.is_encrypted:
            options["tls_verify"] = "1"
            if trusted := ssl.get_default_verify_paths().cafile:  # which SSL_CERT_FILE sets
                options["ca_file"] = trusted
        return av.open(
            self._address.url,
            options=dict(SIZE_LIMIT),
            container_options=options,
            timeout=(_CONNECTING, _SILENCE),
            **ANY_TITLE,
        )

    def _keep(self, arrival: Arrival) -> None:
        if self.trouble:
            print(f"{self._address}: connected again", file=sys.stderr)
        self.trouble, self._has_received = "", True
        with self._news:
            if arrival.packet.is_keyframe and self._waiting:
                self._waiting.clear()
                arrival = arrival._replace(after_gap=True)
            self._waiting.append(arrival)
            self._news.notify()


def _cause(error: av.FFmpegError, address: Address) -> str:
    for kinds, words in _CAUSES.items():
        if isinstance(error, kinds):
            return words
    if error.errno == errno.EIO:  # all that FFmpeg says of these
        untrusted = ", or its certificate is not trusted (see SSL_CERT_FILE)" * address.is_encrypted
        return f"its host is unknown, or it hangs up or redirects{untrusted}"
    return str(error.strerror)

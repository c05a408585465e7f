"""A forwarded port on loopback, like that of `ssh -L`, which can break and stall."""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Relay(ThreadingTCPServer):
    BEFORE_STALLING = 200_000  # bytes of an upload
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Forwarding)
        self.port, self.target = self.server_address[1], target
        self.ends, self.flowing = set(), threading.Event()
        self.mend()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def stall_uploads(self):
        self.flowing.clear()

    def cut(self):
        self.broken = True
        _end(*self.ends)

    def mend(self):
        self.broken = False
        self.flowing.set()

    def verify_request(self, *_):
        return not self.broken


class _Forwarding(BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.target)) as far:
            self.server.ends.update((self.request, far))
            threading.Thread(target=self.copy, args=(far, self.request), daemon=True).start()
            self.copy(self.request, far)

    def copy(self, source, sink):
        uploaded = None
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            while data := source.recv(65536):
                uploaded = 0 if data.startswith(b"PUT ") else uploaded
                if (
                    uploaded is not None
                    and (uploaded := uploaded + len(data)) > Relay.BEFORE_STALLING
                ):
                    self.server.flowing.wait()
                sink.sendall(data)
        _end(source, sink)


def _end(*ends):
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)

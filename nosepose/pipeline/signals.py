"""The signals by which a user ends a command that runs until it is stopped."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# The last two come from closing the terminal or Ctrl-Break; no system has both.
_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


def ending_signals() -> list[signal.Signals]:
    """Ctrl-C, and those of the others that are not ignored, as a hang-up is under nohup."""
    numbers = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
    return [n for n in numbers if n == signal.SIGINT or signal.getsignal(n) != signal.SIG_IGN]


@contextmanager
def stopped_by_signals(stop: threading.Event) -> Iterator[None]:
    """Ctrl-C is the usual way to finish, so it must not discard what was written."""

    def ask_to_stop(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)  # a second one gets past a camera that hangs

    earlier = {number: signal.signal(number, ask_to_stop) for number in ending_signals()}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)

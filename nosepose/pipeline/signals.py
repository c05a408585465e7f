"""The signals by which a user ends a command that runs until it is stopped."""

import signal

# The last two come from closing the terminal or Ctrl-Break; no system has both.
_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


def ending_signals() -> list[signal.Signals]:
    """Ctrl-C, and those of the others that are not ignored, as a hang-up is under nohup."""
    numbers = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
    return [n for n in numbers if n == signal.SIGINT or signal.getsignal(n) != signal.SIG_IGN]

"""Telling users what a command needs: an extra, or another Python."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


def check_hydra_runs() -> None:
    """Hydra 1.3 cannot build its command line with Python 3.14's argparse."""
    if sys.version_info >= (3, 14):
        sys.exit(
            "Error: train and eval need Python 3.11 to 3.13, as Hydra does not run on "
            f"{sys.version_info[0]}.{sys.version_info[1]}; the other commands do. In the NosePose "
            "folder, make an environment for them, as with: python3.13 -m venv .venv-train && "
            '.venv-train/bin/pip install ".[train]"'
        )


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        sys.exit(
            f"Error: this needs {error.name}, which is not installed. "
            f'In the NosePose folder, run: pip install ".[{extra}]"'
        )

"""Telling users which extra to install."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        sys.exit(
            f"Error: this needs {error.name}, which is not installed. "
            f'In the NosePose folder, run: pip install ".[{extra}]"'
        )

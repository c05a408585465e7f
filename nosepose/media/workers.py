"""Working through many pictures on all cores."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def core_count() -> int:
    """The cores that this process may use, which under a scheduler are not all the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], task: str, threads: int | None = None
) -> Iterator[Result]:
    """`work` over `items`, in order, with a progress bar on a terminal.

    Threads are enough, since decoders, OpenCV and ONNX Runtime release the interpreter lock.
    """
    results = _ordered(work, items, threads or core_count())
    if len(items) < 2 or not sys.stderr.isatty():
        yield from results
        return
    from rich.console import Console  # slow to import, and a script has no use for it
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        yield from progress.track(results, len(items), description=task)


def _ordered(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    # Only a few items are queued at once, so memory stays flat and Ctrl-C acts promptly.
    with ThreadPoolExecutor(threads) as pool:
        queued: deque[Future[Result]] = deque()
        for item in items:
            queued.append(pool.submit(work, item))
            if len(queued) > 4 * threads:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()

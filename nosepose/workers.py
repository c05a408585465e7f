"""Working through many pictures on all cores."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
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
    with progress_bar(task, len(items)) as reach:
        for done, result in enumerate(_ordered(work, items, threads or core_count()), 1):
            reach(done)
            yield result


@contextmanager
def progress_bar(task: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with the amount done. The bar shows only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console  # slow to import, and a script has no use for it
    from rich.progress import Progress

    # Results for the same terminal are printed above the bar.
    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as progress:
        bar = progress.add_task(task, total=total)
        yield lambda done: progress.update(bar, completed=done)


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

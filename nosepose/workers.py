"""Working through many pictures on all cores."""

import itertools
import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Event
from typing import TypeVar, cast

Item = TypeVar("Item")
Result = TypeVar("Result")

_core_limit: int | None = None


def limit_cores(count: int | None) -> None:
    """Keep `core_count`, and so every pool that is sized by it, within `count`. None lifts that."""
    global _core_limit
    _core_limit = count


def core_count() -> int:
    """The cores that this process may use, which under a scheduler are not all the machine's."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(filter(None, [cores or 1, _core_limit]))


def in_threads(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    task: str,
    threads: int | None = None,
    stop: Event | None = None,
) -> Iterator[Result]:
    """`work` over `items`, in order, with a progress bar on a terminal.

    Threads are enough, since decoders, OpenCV and ONNX Runtime release the interpreter lock.
    `stop` is for long work to watch: it is set when no more results are wanted.
    """
    threads = threads or core_count()
    # Waking this thread for every result would cost a tenth of a small photo's time.
    size = 1 if stop else min(1 + len(items) // (64 * threads), 8)
    bundles = (items[start : start + size] for start in range(0, len(items), size))
    with (
        progress_bar(task, len(items)) as reach,
        closing(
            _ordered(lambda some: [*map(work, some)], bundles, threads, 4 * threads, stop)
        ) as results,
    ):
        for done, result in enumerate(itertools.chain.from_iterable(results), 1):
            reach(done)
            yield result


@contextmanager
def progress_bar(
    task: str, total: float | None, shown: bool = True
) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with the amount done. The bar shows only on a terminal."""
    if not shown or not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console  # slow to import, and a script has no use for it
    from rich.progress import Progress

    # Results for the same terminal are printed above the bar.
    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as progress:
        bar = progress.add_task(task, total=total)
        yield lambda done: progress.update(bar, completed=done)


def made_ahead(items: Iterator[Item], count: int) -> Iterator[Item]:
    """The same items, and any error after them, made on another thread up to `count` early."""
    end = object()
    with closing(_ordered(lambda _: next(items, end), itertools.count(), 1, count)) as results:
        yield from cast(Iterator[Item], itertools.takewhile(lambda item: item is not end, results))


def _ordered(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int,
    ahead: int,
    stop: Event | None = None,
) -> Generator[Result, None, None]:
    # Only a few items are queued at once, so memory stays flat and Ctrl-C acts promptly.
    pool = ThreadPoolExecutor(threads)
    try:
        queued: deque[Future[Result]] = deque()
        for item in items:
            queued.append(pool.submit(work, item))
            if len(queued) > ahead:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
    finally:
        if stop:
            stop.set()
        pool.shutdown(cancel_futures=True)

"""A live run, which cannot be repeated: an output that fails costs none of the others."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from nosepose.errors import InputError
from nosepose.media.recording import live_recording
from nosepose.media.video import DEFAULT_FPS
from nosepose.pipeline.options import Options
from nosepose.results.schema import Row
from nosepose.tracking.tracker import TrackedFrame


@dataclass
class LiveFrame:
    """A frame's results, each made once however many outputs want it."""

    source: str
    tracked: TrackedFrame
    options: Options

    @cached_property
    def rows(self) -> list[Row]:
        return self.options.frame_rows(self.source, self.tracked)

    @cached_property
    def drawing(self) -> np.ndarray:
        return self.options.drawing(self.tracked)


Take = Callable[[LiveFrame], object]
Output = AbstractContextManager[Take]


def run_live(
    frames: Iterable[LiveFrame], outputs: Iterable[Output], report: Callable[[Exception], object]
) -> None:
    """Give each frame to every output that still works. However the run ends, all are finished."""

    @contextmanager
    def reported() -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:  # the reader has seen enough
            raise
        except (InputError, OSError) as fault:
            report(fault)

    with ExitStack() as stack:
        working = []
        for output in outputs:
            own = ExitStack()  # which hears of no error, so that it finishes as usual
            working.append(own.enter_context(output))
            stack.callback(reported()(own.close))
        with reported():
            for frame in frames:
                offered, working = working, []
                for take in offered:
                    with reported():
                        take(frame)
                        working.append(take)
                if not working:
                    break


@contextmanager
def rows_to(table: AbstractContextManager[Callable[[list[Row]], object]]) -> Iterator[Take]:
    with table as write:
        yield lambda frame: write([*frame.options.formatted(frame.rows)])


@contextmanager
def drawings_to(path: Path) -> Iterator[Take]:
    with live_recording(path, DEFAULT_FPS) as write:
        yield lambda frame: write(frame.drawing, frame.tracked.time)

"""One video's rows, with its drawn copy and its plot."""

from collections.abc import Iterator
from contextlib import ExitStack

from nosepose.media.recording import recording
from nosepose.media.video import BrokenVideoError, Video
from nosepose.pipeline.inputs import Source
from nosepose.results.angle_plot import AnglePlot
from nosepose.results.presentation import Presentation, Row, printable
from nosepose.tracking.tracker import TrackedFrame
from nosepose.workers import progress_bar


def clip_rows(
    source: Source, video: Video, frames: Iterator[TrackedFrame], presentation: Presentation
) -> Iterator[Row]:
    """If the file breaks off, the drawing and the plot are finished before the error is raised."""
    plot, broken = AnglePlot(), None
    with ExitStack() as stack:
        write = source.drawing and stack.enter_context(recording(source.drawing, video.rate))
        reach = stack.enter_context(progress_bar("Tracking", video.duration or None))
        try:
            for frame in frames:
                reach(frame.time)
                if write:
                    write(presentation.drawn(frame.rgb, frame.poses, ids=True), frame.time)
                    plot.add(frame.index, frame.time, frame.poses.ids, frame.poses.angles)
                yield from presentation.frame_rows(source.name, frame)
        except BrokenVideoError as error:
            broken = error
    if source.plot:
        plot.save(source.plot, printable(source.path.name), presentation.steady_ids)
    if broken:
        raise broken

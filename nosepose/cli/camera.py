"""`nosepose camera`."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from nosepose.api import NosePose
from nosepose.cli import options
from nosepose.errors import InputError
from nosepose.inference.poses import require_rotations
from nosepose.media.streams import camera_frames, in_real_time
from nosepose.media.video import Video
from nosepose.media.window import Window
from nosepose.pipeline.live import LiveFrame, Output, Take, drawings_to, rows_to, run_live
from nosepose.pipeline.options import Options
from nosepose.pipeline.signals import stopped_by_signals
from nosepose.results import opentrack as udp
from nosepose.results.terminal import print_fault
from nosepose.results.writers import check_destination, live_results
from nosepose.tracking.tracker import Tracker


@options.with_model()
def camera(
    model: NosePose,
    source: Annotated[
        str, typer.Argument(help="A camera's number, or a video file to play in its place.")
    ] = "0",
    draw: Annotated[
        bool, typer.Option("--draw", help="Show a window. C sets the neutral pose; Q quits.")
    ] = False,
    record: Annotated[Path | None, options.path_option("An .mp4 file for the drawn video.")] = None,
    out: options.OutOption = None,
    format: options.FormatOption = "nosepose",
    opentrack: Annotated[
        bool, typer.Option("--opentrack", help=f"Send the pose to {udp.HOST}:{udp.PORT} over UDP.")
    ] = False,
    send_to: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="As --opentrack, to this address.")
    ] = None,
    smooth: options.SmoothOption = True,
    tracking: options.TrackingOption = True,
    neutral: options.NeutralOption = None,
    people: options.PeopleOption = None,
    positions: options.PositionsOption = False,
    quality: options.QualityOption = False,
    min_score: options.MinScoreOption = None,
    max_uncertainty: options.MaxUncertaintyOption = None,
    landmarks: options.LandmarksOption = False,
) -> None:
    """Track heads live, until Ctrl-C."""
    check_destination(out, [Path(source)])
    if record and (record.suffix.lower() != ".mp4" or os.path.lexists(record)):
        raise InputError(f"--record {record}: name a new file that ends in .mp4")
    zero = options.neutral_pose(neutral)
    asked = Options(
        positions,
        quality,
        landmarks,
        smooth=smooth,
        tracking=tracking,
        neutral=zero,
        format=format,
        people=people,
        min_score=min_score,
        max_uncertainty=max_uncertainty,
    )
    tracker, status = asked.tracker(model), 0
    frames = camera_frames(int(source)) if source.isdecimal() else in_real_time(Video(source))
    frames = chain([next(frames)], frames)  # a missing camera leaves no files

    def report(fault: Exception) -> None:
        nonlocal status
        status = max(status, 2 if isinstance(fault, OSError) else 1)
        print_fault(fault)

    with stopped_by_signals() as stop:

        def until_stopped() -> Iterator[LiveFrame]:
            for frame in tracker.run(frames):
                yield LiveFrame(source, frame, asked)
                if stop.is_set():
                    return

        outputs: list[Output] = []
        if opentrack or send_to is not None:
            outputs.append(_sending(send_to or udp.HOST, model, tracking))
        if draw:
            outputs.append(_window(tracker, stop.set))
        if record:
            outputs.append(drawings_to(record))
        outputs.append(rows_to(live_results(out, asked.columns)))
        run_live(until_stopped(), outputs, report)
    raise typer.Exit(status)


@contextmanager
def _sending(address: str, model: NosePose, tracking: bool) -> Iterator[Take]:
    def send(frame: LiveFrame) -> None:
        sender.send(frame.tracked.poses, frame.tracked.time)

    require_rotations(model.axes, "opentrack")
    with closing(udp.Sender(address, tracking)) as sender:
        yield send


@contextmanager
def _window(tracker: Tracker, stop: Callable[[], None]) -> Iterator[Take]:
    def show(frame: LiveFrame) -> None:
        keys = window.show(frame.drawing)
        if "c" in keys and frame.tracked.poses.has_rotations:
            tracker.set_neutral()
        if "q" in keys or "escape" in keys:
            stop()

    with closing(Window("NosePose")) as window:
        yield show

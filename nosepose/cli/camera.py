"""`nosepose camera`."""

import math
import os
import re
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from nosepose.api import NosePose
from nosepose.cli import options
from nosepose.errors import InputError
from nosepose.inference.poses import require_rotations
from nosepose.media.cameras.addresses import Address, is_address
from nosepose.media.cameras.local import Size, camera_frames
from nosepose.media.cameras.window import Window
from nosepose.media.streams import in_real_time
from nosepose.media.video import Frame, Video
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
    sources: Annotated[
        list[str] | None,  # the parser's own error for a second one would print its password
        typer.Argument(
            metavar="SOURCE",
            help="A camera's number (0 by default) or its RTSP or HTTP address, or a video file "
            "to play in its place.",
        ),
    ] = None,
    resolution: Annotated[
        str | None, typer.Option(metavar="WIDTHxHEIGHT", help="The size to ask a camera for.")
    ] = None,
    fps: Annotated[float | None, typer.Option(help="The frame rate to ask a camera for.")] = None,
    reconnect: Annotated[
        float,
        typer.Option(metavar="SECONDS", help="How long to keep trying a lost network camera."),
    ] = math.inf,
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
    smoothing: options.SmoothingOption = 1,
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
    source, *others = sources or ["0"]
    if others:
        raise InputError("give one camera or file; put an address in quotes")
    check_destination(out, [] if is_address(source) else [Path(source)])
    if record and (record.suffix.lower() != ".mp4" or os.path.lexists(record)):
        raise InputError(f"--record {record}: name a new file that ends in .mp4")
    zero = options.neutral_pose(neutral)
    asked = Options(
        positions,
        quality,
        landmarks,
        smooth=smooth * smoothing,
        tracking=tracking,
        neutral=zero,
        format=format,
        people=people,
        min_score=min_score,
        max_uncertainty=max_uncertainty,
    )
    tracker, status = asked.tracker(model), 0
    stop = threading.Event()
    name, frames = _opened(source, _size(resolution), fps, reconnect, stop)
    first = next(frames)  # a missing camera leaves no files

    def report(fault: Exception) -> None:
        nonlocal status
        status = max(status, 2 if isinstance(fault, OSError) else 1)
        print_fault(fault)

    with closing(frames), stopped_by_signals(stop):

        def until_stopped() -> Iterator[LiveFrame]:
            for frame in tracker.run(chain([first], frames)):
                yield LiveFrame(name, frame, asked)
                if stop.is_set():
                    return

        outputs: list[Output] = []
        if opentrack or send_to is not None:
            outputs.append(_sending(send_to or udp.HOST, model, tracking and not people))
        if draw:
            outputs.append(_window(tracker, stop.set))
        if record:
            outputs.append(drawings_to(record))
        outputs.append(rows_to(live_results(out, asked.columns)))
        run_live(until_stopped(), outputs, report)
    raise typer.Exit(status)


def _opened(
    source: str, size: Size | None, fps: float | None, reconnect: float, stop: threading.Event
) -> tuple[str, Generator[Frame, None, None]]:
    """The source's name for the table, and its frames."""
    if fps is not None and not 0 < fps < math.inf:
        raise InputError(f"--fps {fps:g}: give the number of frames a second")
    if source.isdecimal():
        return source, camera_frames(int(source), size, fps)
    if size or fps:
        raise InputError(
            "--resolution and --fps are for a camera that is plugged in; a file has its own, "
            "and a network camera takes them from its settings"
        )
    if is_address(source):
        from nosepose.media.cameras.network import network_frames  # slow to import

        address = Address.of(source)
        return address.name, network_frames(address, reconnect, stop)
    return source, in_real_time(Video(source))


def _size(resolution: str | None) -> Size | None:
    if resolution is None:
        return None
    if not (sides := re.fullmatch(r"\s*([1-9]\d{0,4})\s*[xX×*,]\s*([1-9]\d{0,4})\s*", resolution)):
        raise InputError(f"--resolution {resolution}: give a width and a height, as in 1280x720")
    return int(sides[1]), int(sides[2])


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

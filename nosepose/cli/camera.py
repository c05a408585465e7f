"""`nosepose camera`."""

import os
import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Annotated

import cv2
import typer

from nosepose.api import SMALLEST_FACE, NosePose
from nosepose.cli import options
from nosepose.errors import InputError
from nosepose.geometry.boxes import box_areas
from nosepose.geometry.camera import Camera
from nosepose.inference.poses import Poses, require_rotations
from nosepose.media.recording import recording
from nosepose.media.streams import camera_frames, in_real_time
from nosepose.media.video import DEFAULT_FPS, Frame, Video
from nosepose.media.window import Window
from nosepose.pipeline.signals import ending_signals
from nosepose.results import opentrack as udp
from nosepose.results.presentation import Presentation, Row
from nosepose.results.writers import as_table, check_destination, write_results


def camera(
    source: Annotated[
        str, typer.Argument(help="A camera's number, or a video file to play in its place.")
    ] = "0",
    draw: Annotated[
        bool, typer.Option("--draw", help="Show a window. C sets the neutral pose; Q quits.")
    ] = False,
    record: Annotated[Path | None, options.path_option("An .mp4 file for the drawn video.")] = None,
    out: options.OutOption = None,
    opentrack: Annotated[
        bool, typer.Option("--opentrack", help=f"Send the pose to {udp.HOST}:{udp.PORT} over UDP.")
    ] = False,
    send_to: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="As --opentrack, to this address.")
    ] = None,
    smooth: options.SmoothOption = True,
    tracking: options.TrackingOption = True,
    neutral: options.NeutralOption = None,
    fov: options.FovOption = None,
    positions: options.PositionsOption = False,
    quality: options.QualityOption = False,
    landmarks: options.LandmarksOption = False,
    pose: options.PoseOption = None,
    detector: options.DetectorOption = None,
    min_face: options.MinFaceOption = SMALLEST_FACE,
    device: options.DeviceOption = "cpu",
) -> None:
    """Track heads live, until Ctrl-C."""
    check_destination(out, [Path(source)])
    if record and (record.suffix.lower() != ".mp4" or os.path.lexists(record)):
        raise InputError(f"--record {record}: name a new file that ends in .mp4")
    model = NosePose(pose, detector, device=device, min_face=min_face, fov=fov)
    sending = opentrack or send_to is not None
    if sending or landmarks:
        require_rotations(model.axes, "opentrack" if sending else "landmarks")
    tracker = model.tracker(smooth=smooth, tracking=tracking, neutral=options.neutral_pose(neutral))
    presentation = Presentation(positions, quality, landmarks, tracking)
    cv2.setNumThreads(1)  # the crops are too small to share out
    frames = camera_frames(int(source)) if source.isdecimal() else in_real_time(Video(source))
    faults: list[InputError] = []

    with ExitStack() as stack:
        sender = stack.enter_context(closing(udp.Sender(send_to or udp.HOST))) if sending else None
        window = stack.enter_context(closing(Window("NosePose"))) if draw else None
        frames = chain([next(frames)], frames)  # a missing camera leaves earlier files alone
        write = stack.enter_context(recording(record, DEFAULT_FPS)) if record else None
        stop = stack.enter_context(_stopped_by_signals())

        def rows() -> Iterator[Row]:
            player = _Player()
            for frame in tracker.run(_until_a_fault(frames, faults)):
                if sender and len(head := player.among(frame.poses)):
                    height, width, _ = frame.rgb.shape
                    sender.send(_datagram(head, Camera(width, height, fov)))
                if window or write:
                    picture = presentation.drawn(frame.rgb, frame.poses, ids=True)
                if write:
                    write(picture, frame.time)
                keys = window.show(picture) if window else []
                if "c" in keys and frame.poses.has_rotations:
                    tracker.set_neutral()
                yield from presentation.frame_rows(source, frame)
                sys.stdout.flush()  # a program that reads the pipe needs each frame now
                if stop.is_set() or "q" in keys or "escape" in keys:
                    return

        if out is None and sys.stdout.isatty() and not landmarks:
            _show_latest(rows(), presentation.columns)
        else:
            write_results(rows(), out, presentation.columns)
    if faults:
        print(f"Error: {faults[0]}", file=sys.stderr)
        raise typer.Exit(1)


class _Player:
    """The one head that steers a game: the largest at first, then that one while it is in view."""

    def __init__(self) -> None:
        self._id = -1

    def among(self, poses: Poses) -> Poses:
        if len(poses) and self._id not in poses.ids:
            self._id = poses.ids[box_areas(poses.boxes).argmax()]
        return poses[poses.ids == self._id]


def _datagram(head: Poses, camera: Camera) -> bytes:
    to_camera = camera.lines_of_sight(head.boxes) @ head.apparent_rotations
    return udp.datagram(head.rotations[0], to_camera[0], head.positions[0])


def _until_a_fault(frames: Iterable[Frame], faults: list[InputError]) -> Iterator[Frame]:
    """An unplugged camera ends the run as Ctrl-C does, with the files finished."""
    try:
        yield from frames
    except InputError as fault:
        faults.append(fault)


@contextmanager
def _stopped_by_signals() -> Iterator[threading.Event]:
    """Ctrl-C is the usual way to finish, so it must not discard what was written."""
    stop = threading.Event()

    def ask_to_stop(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)  # a second one gets past a camera that hangs

    earlier = {number: signal.signal(number, ask_to_stop) for number in ending_signals()}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _show_latest(rows: Iterable[Row], columns: Sequence[str]) -> None:
    """The current frame's rows, rewritten in place."""
    from rich.live import Live

    current: list[Row] = []
    with Live(get_renderable=lambda: as_table(current, columns), refresh_per_second=10):
        for row in rows:
            current = [r for r in current if r["frame"] == row["frame"]] + [row]

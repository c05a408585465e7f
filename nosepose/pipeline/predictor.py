"""One file's rows, with its drawing and its plot."""

import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from nosepose.errors import InputError
from nosepose.inference.poses import Poses
from nosepose.media.photos import Photo, read_photo
from nosepose.media.recording import recording
from nosepose.media.signature import save_drawing
from nosepose.media.video import BrokenVideoError, Footage, Video
from nosepose.pipeline.inputs import InputFile
from nosepose.pipeline.options import Options
from nosepose.results.angle_plot import AnglePlot
from nosepose.results.schema import Row
from nosepose.results.terminal import printable
from nosepose.tracking.tracker import Model
from nosepose.tracking.two_way import track_file
from nosepose.workers import core_count, progress_bar


class PhotoModel(Model, Protocol):
    """What the pipeline needs of a `NosePose`."""

    files: list[Path]

    def __call__(self, photo: Photo) -> Poses: ...


class Predictor:
    """Up to `threads` threads may share one; by default, one for each core."""

    shows_progress = True

    def __init__(self, model: PhotoModel, options: Options, threads: int | None = None) -> None:
        options.tracker(model)  # refuses bad options once, not for each file
        self.model, self.options, self.threads = model, options, threads or core_count()
        self._turns, self._emptying = threading.Semaphore(self.threads), threading.Lock()

    def rows(self, file: InputFile) -> Iterator[Row]:
        """A photo is worked on now. A video is opened, and worked on as its rows are taken.

        Whatever is wrong with the file is an InputError, which may come after some rows.
        """
        if file.is_video:
            return self._video(file, self.open_video(file.sequence or file.path))
        with self._turns:
            rows = self._photo_if_room(file)
        if not rows and self.threads > 1:  # the other threads' photos may have taken the memory
            with self._emptying, ExitStack() as alone:
                for _ in range(self.threads):
                    alone.enter_context(self._turns)
                rows = self._photo_if_room(file)
        if not rows:
            raise InputError(f"{file.path}: too little memory for this photo; shrink it")
        return iter(rows)

    def open_video(self, path: Footage) -> Video:
        return Video(path, read_ahead=self.threads > 1)

    def draw_photo(self, rgb: np.ndarray, poses: Poses, path: Path) -> None:
        save_drawing(poses.draw(rgb, landmarks=self.options.landmarks, ids=len(poses) > 1), path)

    def _photo_if_room(self, file: InputFile) -> list[Row] | None:
        try:
            rgb = read_photo(file.path)
            poses = self.options.kept(self.model(rgb))
            if file.drawing:
                self.draw_photo(rgb, poses, file.drawing)
            return self.options.rows(rgb, poses, source=file.name)
        except Exception as error:
            if not _lacks_memory(error):
                raise
            return None

    def _video(self, file: InputFile, video: Video) -> Iterator[Row]:
        """A damaged file's drawing and plot are finished before its error is raised."""
        options, plot, broken = self.options, AnglePlot(), None
        frames = track_file(video, options.tracker(self.model), options.two_way)
        with ExitStack() as stack:
            write = file.drawing and stack.enter_context(recording(file.drawing, video.rate))
            reach = stack.enter_context(
                progress_bar("Tracking", video.duration or None, self.shows_progress)
            )
            try:
                for frame in frames:
                    reach(frame.time)
                    if write:
                        write(options.drawing(frame), frame.time)
                        kept = options.kept(frame.poses)
                        plot.add(frame.index, frame.time, kept.ids, kept.angles)
                    yield from options.frame_rows(file.name, frame)
            except BrokenVideoError as error:
                broken = error
            except Exception as error:
                if not _lacks_memory(error):
                    raise
                raise InputError(f"{file.path}: too little memory for this video") from None
        if file.plot:
            plot.save(file.plot, printable(file.path.name), options.tracking)
        if broken:
            raise broken


def _lacks_memory(error: BaseException | None) -> bool:
    """Also if a reader has already put it into words."""
    if isinstance(error, cv2.error):  # by its text, since all threads share its `code`
        return bool(re.search("Insufficient memory|bad.alloc", str(error)))
    if isinstance(error, InputError):
        return _lacks_memory(error.__context__)
    return isinstance(error, MemoryError)

"""NosePose: photos and videos in, head poses out."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from nosepose.errors import InputError
from nosepose.geometry.camera import Camera
from nosepose.inference.detectors import Detector
from nosepose.inference.given import checked_boxes, noses_in, refuse_face_boxes
from nosepose.inference.pose_model import PoseModel
from nosepose.inference.poses import Poses, require_rotations
from nosepose.inference.shipped import Models
from nosepose.media.cameras.addresses import Address, is_address
from nosepose.media.photos import Photo, as_rgb
from nosepose.media.streams import Stream, stream_frames
from nosepose.media.video import DEFAULT_FPS, Video, until_broken
from nosepose.pipeline.inputs import gather, one_video
from nosepose.pipeline.options import Options
from nosepose.pipeline.predictor import Predictor
from nosepose.pipeline.runner import Runner
from nosepose.tracking.quality import FAVOUR_FRONTAL, BestFrame, PoseScore, best_frames
from nosepose.tracking.tracker import Neutral, TrackedFrame, Tracker
from nosepose.tracking.two_way import track_file

if TYPE_CHECKING:
    from pandas import DataFrame

SMALLEST_FACE = 24
_NUMBER = (int, float, np.number)


class NosePose:
    """Finds noses and estimates head poses from them. Threads may share one.

    Args:
        pose: An exported pose model or a `PoseModel`, which then decides the pose alone.
        detector: An exported detector or any `Detector`, in place of the shipped one.
        view: What the shipped models take the pose from: "nose", the papers' method; "head",
            a coarse look at all of it; or "both". With "nose", hidden noses are passed over.
        threads: CPU threads for each call.
        device: "cpu", or "cuda" with onnxruntime-gpu installed.
        min_face: The smallest face to search for, in pixels from brow to chin. Twice the size
            is about four times as fast on a large photo.
        fov: The camera's field of view, in degrees across the image's longer side. With it,
            angles are relative to the camera's axis instead of the line of sight to each face.
            Without it, positions assume 60.
    """

    def __init__(
        self,
        pose: str | Path | PoseModel | None = None,
        detector: str | Path | Detector | None = None,
        *,
        view: str = "both",
        threads: int = 1,
        device: str = "cpu",
        min_face: float = SMALLEST_FACE,
        fov: float | None = None,
    ) -> None:
        _check_threads(threads)
        if not isinstance(min_face, _NUMBER) or not SMALLEST_FACE <= min_face <= 4096:
            raise InputError(f"min_face is {min_face!r}; give {SMALLEST_FACE} to 4096 pixels")
        if fov is not None and not (isinstance(fov, _NUMBER) and 1 <= fov <= 170):
            raise InputError(f"fov is {fov!r}; give 1 to 170 degrees, across the longer side")
        # Plain attributes such as these tell an interrupted run whether it may resume.
        self.min_face, self.fov, self.device = min_face, fov, device
        self.view, models = view, Models(threads, device)
        self.pose_model = models.pose(view, pose)
        self.detector = models.detector(self.pose_model, detector)
        self.files = models.files
        """The exported models that were loaded."""
        self.axes = tuple(self.pose_model.description.axes)
        if fov:
            require_rotations(self.axes, "fov")

    def __call__(
        self, photo: Photo, boxes: ArrayLike | None = None, *, faces: ArrayLike | None = None
    ) -> Poses:
        """The poses in a path, a file's bytes, a PIL image or an RGB or grey array, best first.

        With `boxes` (N×4 nose boxes) or `faces` (N×4 face boxes from any detector), there is one
        pose per box, in order.
        """
        rgb = as_rgb(photo)
        if faces is not None:
            if boxes is not None:
                raise InputError("give boxes or faces, not both")
            noses = noses_in(self.detector, rgb, faces)
            return self.poses_at(rgb, noses, np.full(len(noses), np.nan))
        if boxes is None:
            return self.poses_at(rgb, *self.detector(rgb, self.min_face))
        given = checked_boxes(boxes, rgb.shape)
        poses = self.poses_at(rgb, given, np.full(len(given), np.nan))
        refuse_face_boxes(self.detector, self.pose_model, rgb, poses)
        return poses

    def poses_at(self, rgb: np.ndarray, boxes: np.ndarray, scores: np.ndarray) -> Poses:
        camera = Camera(rgb.shape[1], rgb.shape[0], self.fov)
        return Poses.of(boxes, scores, self.pose_model(rgb, boxes), self.axes, camera)

    def predict(
        self,
        inputs: str | Path | Iterable[str | Path],
        *,
        draw: str | Path | None = None,
        threads: int | None = None,
        format: str = "nosepose",
        fps: float | None = None,
        positions: bool = False,
        quality: bool = False,
        landmarks: bool = False,
        min_score: float | None = None,
        max_uncertainty: float | None = None,
        two_way: bool = False,
        smooth: float = True,
        tracking: bool = True,
        neutral: Neutral = None,
        people: int | None = None,
    ) -> "DataFrame":
        """The result table of photos, videos and folders. Options are those of `nosepose predict`.

        A file that cannot be read in full costs only its own rows. It gets a warning, and an entry
        in `table.attrs["errors"]`. If no file can be read, that is an InputError.
        """
        one = isinstance(inputs, str | os.PathLike) or not isinstance(inputs, Iterable)
        try:
            paths = [Path(name) for name in ([inputs] if one else inputs)]  # type: ignore
        except TypeError:
            raise InputError("predict takes paths; for an image, call the model itself") from None
        if threads is not None:
            _check_threads(threads)
        options = Options(
            positions,
            quality,
            landmarks,
            two_way,
            smooth,
            tracking,
            neutral,
            format=format,
            people=people,
            min_score=min_score,
            max_uncertainty=max_uncertainty,
        )
        files = gather(paths, Path(draw) if draw else None, videos=True, fps=fps)
        runner = Runner(Predictor(self, options, threads), files)
        with closing(runner.rows()) as rows:
            table = options.table(rows, len(files))
        table.attrs["errors"] = {file.name: fault for file, fault in runner.faults.items()}
        for fault in runner.faults.values():
            warnings.warn(fault, stacklevel=2)
        return table

    def tracker(
        self,
        *,
        smooth: float = True,
        tracking: bool = True,
        neutral: Neutral = None,
        people: int | None = None,
    ) -> Tracker:
        """For your own loop: `poses = tracker.update(rgb, seconds)`. Options are as for `track`."""
        return Tracker(self, smooth=smooth, tracking=tracking, neutral=neutral, people=people)

    def track(
        self,
        video: str | Path | Video | Stream,
        *,
        two_way: bool = False,
        smooth: float = True,
        tracking: bool = True,
        neutral: Neutral = None,
        people: int | None = None,
        fps: float = DEFAULT_FPS,
        reconnect: float = 60,
        pose_score: PoseScore = FAVOUR_FRONTAL,
    ) -> Iterator[TrackedFrame]:
        """Every frame, with or without a nose. A damaged file raises after its last one.

        Args:
            video: A file, a folder of numbered pictures, a camera's RTSP or HTTP address, or any
                iterable of images or of (image, seconds) pairs.
            two_way: Start at a file's best frame, track both ways, and smooth without lag.
            smooth: False gives each frame's raw pose and box. A number up to 5 sets the strength:
                True is 1, and more is steadier but keeps less of quick movements.
            tracking: False treats each frame as a photo: no steady ids, and no smoothing.
            neutral: The pose that counts as zero: a yaw, pitch and roll, a 3×3 rotation, or
                "first" for each person's own first pose.
            people: Keep only so many main people, under the ids from 0 up.
            fps: The rate of numbered pictures, and of images that come without times.
            reconnect: Seconds for which a camera that was lost is tried again.
            pose_score: Which poses make a good start for `two_way`.
        """
        options = Options(
            two_way=two_way, smooth=smooth, tracking=tracking, neutral=neutral, people=people
        )
        tracker = options.tracker(self)
        if is_address(video):
            from nosepose.media.cameras.network import network_frames  # slow to import

            video = network_frames(Address.of(video), reconnect)
        elif isinstance(video, str | os.PathLike):
            video = one_video(Path(video), fps)
        if isinstance(video, Video):
            return track_file(video, tracker, two_way, pose_score)
        if two_way:
            raise InputError("two-way tracking reads a video twice, so it needs a file")
        return tracker.run(stream_frames(video, fps))

    def best_frames(
        self, video: str | Path | Stream, pose_score: PoseScore = FAVOUR_FRONTAL
    ) -> dict[int, BestFrame]:
        """For each id that `track` gives, the frame that shows that face best.

        A damaged file gives the best of the frames that can be read, and a warning.
        """
        if is_address(video):
            raise InputError("a camera never ends, so it has no best frame; record it first")
        return best_frames(until_broken(self.track(video)), pose_score)


def _check_threads(threads: object) -> None:
    if not isinstance(threads, int | np.integer) or threads < 1:
        raise InputError(f"threads is {threads!r}; give a whole number from 1 up")

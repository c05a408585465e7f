"""What a picture's poses become: rows of the result table, and a drawing."""

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np

from nosepose.geometry.rotations import AXES
from nosepose.inference.poses import Poses
from nosepose.media.drawing import draw, tag
from nosepose.results.tables import BOX_COLUMNS
from nosepose.tracking.quality import face_quality
from nosepose.tracking.tracker import TrackedFrame

COLUMNS = ("source", "frame", "time", "id", *BOX_COLUMNS, "score", *AXES, "uncertainty")
POSITION_COLUMNS = ("x_mm", "y_mm", "z_mm")
LANDMARK_COLUMNS = tuple(f"point{point}_{axis}" for point in range(68) for axis in "xyz")

Row = dict[str, Any]


@dataclass(frozen=True)
class Presentation:
    positions: bool = False
    quality: bool = False
    landmarks: bool = False
    steady_ids: bool = True
    """Whether an id means the same nose in every frame of a video."""

    @property
    def columns(self) -> tuple[str, ...]:
        return (
            COLUMNS
            + POSITION_COLUMNS * self.positions
            + ("quality",) * self.quality
            + LANDMARK_COLUMNS * self.landmarks
        )

    def rows(self, rgb: np.ndarray, poses: Poses) -> list[Row]:
        """A row a nose, from `id` on."""
        parts = [
            poses.boxes.round(1),
            poses.scores.round(3),
            poses.angles.round(2),
            poses.uncertainty.round(1),
        ]
        if self.positions:
            parts.append(poses.positions.round(1))
        if self.quality:
            parts.append(face_quality(rgb, poses).round(4))
        if self.landmarks:
            parts.append(poses.landmarks().round(1).reshape(-1, len(LANDMARK_COLUMNS)))
        return [
            dict(zip(self.columns[3:], [nose, *values], strict=True))
            for nose, values in zip(
                poses.ids.tolist(), np.column_stack(parts).tolist(), strict=True
            )
        ]

    def frame_rows(self, source: str, frame: TrackedFrame) -> list[Row]:
        """A row a nose, or one that only names the frame."""
        where = {"source": source, "frame": frame.index, "time": frame.time}
        return [where | row for row in self.rows(frame.rgb, frame.poses) or [{}]]

    def drawn(self, rgb: np.ndarray, poses: Poses, ids: bool = False) -> np.ndarray:
        """Boxes and axes; for a model without a full rotation, its angles in words."""
        if poses.has_rotations:
            points = poses.landmarks() if self.landmarks else None
            canvas = draw(rgb, poses.boxes, poses.apparent_rotations, landmarks=points)
        else:
            canvas = draw(rgb, poses.boxes, None, [_in_words(angles) for angles in poses.angles])
        if ids and self.steady_ids:
            tag(canvas, poses.boxes, poses.ids)
        return canvas


PLAIN = Presentation()


def printable(text: str) -> str:
    """A file's name can hold control characters, and bytes that are no text at all."""
    return "".join(
        ascii(letter)[1:-1] if unicodedata.category(letter) in ("Cc", "Cs") else letter
        for letter in text
    )


def _in_words(angles: np.ndarray) -> str:
    known = ((axis, a) for axis, a in zip(AXES, angles, strict=True) if np.isfinite(a))
    return " ".join(f"{axis} {angle:.0f}" for axis, angle in known)

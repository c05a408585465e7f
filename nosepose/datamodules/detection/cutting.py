"""Cutting subjects out of their scenes, for mosaics and for crops."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from nosepose.datamodules.detection.subjects import Subject, Subjects
from nosepose.geometry.boxes import NOSE_BOX_SIDE, box_centres
from nosepose.geometry.crops import CropRule, crop_to_image, resample

# Plain floats: NumPy's overhead on a few boxes would take as long as the network.
Box = list[float]


@dataclass
class Piece:
    """Part of a mosaic, or all of it. Its boxes are in the mosaic's coordinates."""

    grey: np.ndarray
    frame: list[int]
    noses: list[tuple[Box, Box]]
    """Each with its face box."""
    ignored: list[Box]

    def paste(self, other: "Piece") -> None:
        left, top, right, bottom = other.frame
        self.grey[top:bottom, left:right] = other.grey
        self.noses += other.noses
        self.ignored += other.ignored

    def ignore_outside(self, smallest: float, largest: float) -> None:
        """Faces that belong to another pyramid level count neither way."""
        low, high = 0.9 * NOSE_BOX_SIDE * smallest, 1.1 * NOSE_BOX_SIDE * largest
        others = [box for box, _ in self.noses if not low < box[2] - box[0] < high]
        self.ignored += [[x1 - 6, y1 - 6, x2 + 6, y2 + 6] for x1, y1, x2, y2 in others]
        self.noses = [pair for pair in self.noses if pair[0] not in others]


def cut_piece(
    subject: Subject,
    face: float,
    tip: tuple[float, float],
    view: tuple[float, bool],
    frame: list[int],
    tight: bool = False,
    quick: bool = False,
) -> Piece:
    """The subject at this face size, tip, turn and mirroring, as far as it falls in `frame`.

    With `tight`, the frame first shrinks to what the subject's picture fills.
    """
    # A one-pixel crop has the tip at its origin.
    to_scene = crop_to_image(subject.box, CropRule(1, 1 / face, 0), *view)
    (a, b, x), (c, d, y) = cv2.invertAffineTransform(to_scene).tolist()
    x, y, scale, scene = x + tip[0], y + tip[1], math.hypot(a, c), subject.scene

    def moved(box: Box) -> Box:
        u, v = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
        u, v = a * u + b * v + x, c * u + d * v + y
        across, down = (box[2] - box[0]) * scale / 2, (box[3] - box[1]) * scale / 2
        return [u - across, v - down, u + across, v + down]

    left, top, right, bottom = frame
    if tight:
        x1, y1, x2, y2 = moved([0, 0, *scene.grey.shape[::-1]])
        left, right = max(left, int(min(x1, tip[0] - 2))), min(right, int(max(x2, tip[0] + 3)))
        top, bottom = max(top, int(min(y1, tip[1] - 2))), min(bottom, int(max(y2, tip[1] + 3)))
    to_scene[:, 2] += to_scene[:, :2] @ (left - tip[0], top - tip[1])
    grey = resample(scene.grey, to_scene, right - left, bottom - top, quick)
    noses, ignored = [], [moved(box) for box in scene.ignored.tolist()]
    for box, face_box in zip(map(moved, scene.noses.tolist()), scene.faces.tolist(), strict=True):
        if left <= (box[0] + box[2]) / 2 <= right and top <= (box[1] + box[3]) / 2 <= bottom:
            noses.append((box, moved(face_box)))
        else:
            ignored.append(box)
    clipped = (
        [max(x1, left), max(y1, top), min(x2, right), min(y2, bottom)] for x1, y1, x2, y2 in ignored
    )
    ignored = [box for box in clipped if box[0] < box[2] and box[1] < box[3]]
    return Piece(grey, [left, top, right, bottom], noses, ignored)


def batch_of(mosaics: list[Piece]) -> dict[str, np.ndarray]:
    return {
        "pixels": np.stack([mosaic.grey for mosaic in mosaics]),
        "noses": _padded([[nose for nose, _ in mosaic.noses] for mosaic in mosaics]),
        "faces": _padded([[face for _, face in mosaic.noses] for mosaic in mosaics]),
        "ignored": _padded([mosaic.ignored for mosaic in mosaics]),
    }


def _padded(lists: list[list[Box]]) -> np.ndarray:
    """N×M×4, filled up with NaN."""
    padded = np.full((len(lists), max(1, *map(len, lists)), 4), np.nan, np.float32)
    for row, boxes in zip(padded, lists, strict=True):
        row[: len(boxes)] = np.reshape(boxes, (-1, 4))
    return padded


def cut_crop(
    subject: Subject,
    matrix: np.ndarray,
    size: int,
    is_face: bool,
    subjects: Subjects,
    rng: np.random.Generator,
) -> np.ndarray:
    """Many faces come as tight crops. Other subjects are cropped alike, or an edge would tell."""
    grey, box = subject.scene.grey, subject.box
    if not is_face and rng.random() < 0.35:
        tip, face = box_centres(box), (box[2] - box[0]) / NOSE_BOX_SIDE
        last = np.array(grey.shape[::-1]) - 1
        left, top = (tip - rng.uniform(0.15, 0.95, 2) * face).clip(0, last).astype(int)
        right, bottom = (tip + rng.uniform(0.35, 0.95, 2) * face).clip(0, last).astype(int) + 1
        grey, matrix = grey[top:bottom, left:right], matrix - [[0, 0, left], [0, 0, top]]
    pixels = resample(grey, matrix, size, size, quick=True)
    if rng.random() < 0.65:  # otherwise the edge is repeated, as at the edge of a photo
        # A crooked outline, since a portrait's own edges follow its pose.
        inset = rng.uniform(0, 0.12, (4, 2)) * [[1, 1], [-1, 1], [-1, -1], [1, -1]]
        reach = np.minimum(grey.shape[::-1], 4 * (box[2] - box[0]))
        corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * grey.shape[::-1] + inset * reach
        outline = cv2.transform(corners[None], cv2.invertAffineTransform(matrix))[0]
        outside = cv2.fillConvexPoly(np.full_like(pixels, 255), outline.astype(np.int32), (0,))
        if cv2.countNonZero(outside):
            beyond = cv2.resize(subjects.scenery(rng), (size, size))
            alpha = cv2.blur(outside, (3, 3)) * np.float32(1 / 255)
            pixels = cv2.blendLinear(beyond, pixels, alpha, 1 - alpha)
    return pixels

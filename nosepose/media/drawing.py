"""Drawing nose boxes, head axes, landmarks and ids."""

from collections.abc import Sequence

import cv2
import numpy as np

from nosepose.geometry.boxes import box_centres, box_sides, overlap_areas
from nosepose.geometry.rotations import AXES

_BOX, _LANDMARK = (255, 214, 0), (120, 255, 255)
# Colour and head axis: towards the person's left, down, and out of the nose.
_AXES = (((235, 50, 50), (1, 0, 0)), ((40, 200, 70), (0, 1, 0)), ((50, 130, 255), (0, 0, -1.4)))
_DASHES = [(0, 0.1), (0.3, 0.4), (0.6, 0.7), (0.9, 1)]
_SHIFT = 4  # OpenCV takes subpixel points as integers with this many fraction bits
_LEAST_TEXT = 0.45  # OpenCV's font scale
_HEAD = 1.3  # of a face box, with hair and ears
# Where a label may go, best first: a point on the face box's edge, and which way from there.
# Above, on the forehead, below, to either side, and at the corners.
_ON_FACE, _OUTWARDS = np.array(
    [((0, -1), (0, -1)), ((0, -1), (0, 1)), ((0, 1), (0, 1))]
    + [((x, 0), (x, 0)) for x in (-1, 1)]
    + [((x / 2, y), (x, y)) for y in (-1, 1) for x in (-1, 1)]
).swapaxes(0, 1)


def draw(
    rgb: np.ndarray,
    boxes: np.ndarray,
    rotations: np.ndarray | None,
    captions: Sequence[str] = (),
    landmarks: np.ndarray | None = None,
    unsure: np.ndarray | None = None,
) -> np.ndarray:
    """A copy of the image with each box, and its caption, axes and landmarks if there are any.

    The axes of those marked `unsure` are dashed.
    """
    canvas = rgb.copy()
    for index, (box, tip, side) in enumerate(
        zip(boxes, box_centres(boxes), box_sides(boxes), strict=True)
    ):
        width = max(1, round(side / 24))
        thin = max(1, width // 2)
        cv2.rectangle(canvas, _point(box[:2]), _point(box[2:]), _BOX, thin, cv2.LINE_AA, _SHIFT)
        if landmarks is not None:
            radius = round(max(0.7, side / 50) * 2**_SHIFT)
            for point in landmarks[index, :, :2]:
                cv2.circle(canvas, _point(point), radius, _LANDMARK, -1, cv2.LINE_AA, _SHIFT)
        if rotations is not None:
            for colour, axis in _AXES:
                end = tip + 1.2 * side * (rotations[index] @ axis)[:2]
                for share in _DASHES if unsure is not None and unsure[index] else [(0, 1)]:
                    first, last = (_point(tip + part * (end - tip)) for part in share)
                    cv2.line(canvas, first, last, colour, width, cv2.LINE_AA, _SHIFT)
        if captions:
            corner = round(box[0]), round(box[1] - side / 8)
            size = max(0.35, side / 110)
            cv2.putText(canvas, captions[index], corner, 0, size, _BOX, thin, cv2.LINE_AA)
    return canvas


def tag(canvas: np.ndarray, faces: np.ndarray, ids: np.ndarray) -> None:
    """Write each id on a plate at its face box, large enough to read with all the image in view."""
    least = max(_LEAST_TEXT, max(canvas.shape) / 1100)
    texts = [f"id {nose}" for nose in ids]
    fonts = [
        (size, max(1, round(1.5 * size))) for size in np.maximum(least, box_sides(faces) / 250)
    ]
    extents = [cv2.getTextSize(text, 0, *font)[0] for text, font in zip(texts, fonts, strict=True)]
    sizes = np.array([(width + height / 2, 1.5 * height) for width, height in extents])
    plates = place_labels(faces, sizes.reshape(-1, 2), canvas.shape).round().astype(int).tolist()
    for text, (size, thickness), (x1, y1, x2, y2) in zip(texts, fonts, plates, strict=True):
        pad = (y2 - y1) // 6
        cv2.rectangle(canvas, (x1, y1), (x2, y2), _BOX, cv2.FILLED)
        cv2.putText(canvas, text, (x1 + pad, y2 - pad), 0, size, (0, 0, 0), thickness, cv2.LINE_AA)


def place_labels(faces: np.ndarray, sizes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """N×4 boxes for labels of these widths and heights, each touching its own face box.

    They lie inside the image, and keep off the other heads and each other where there is room.
    """
    centres, extents = box_centres(faces), faces[:, 2:] - faces[:, :2]
    heads = np.hstack([centres - _HEAD * extents / 2, centres + _HEAD * extents / 2])
    placed = np.empty((len(faces), 4))
    for index, size in enumerate(sizes):
        corners = centres[index] + (_ON_FACE * extents[index] + (_OUTWARDS - 1) * size) / 2
        corners = np.maximum(np.minimum(corners, (shape[1], shape[0]) - size), 0)
        spots = np.hstack([corners, corners + size])
        on_others = overlap_areas(spots, np.delete(heads, index, 0)).sum(1)
        on_labels = overlap_areas(spots, placed[:index]).sum(1)
        on_own = overlap_areas(spots, faces[index, None])[:, 0] / extents[index].prod()
        # The last term keeps a label from hopping about in a video for the sake of a few pixels.
        costs = (on_others + 4 * on_labels) / size.prod() + on_own + 0.04 * np.arange(len(spots))
        placed[index] = spots[costs.argmin()]
    return placed


def in_words(angles: np.ndarray) -> str:
    """A caption with those of yaw, pitch and roll that are known."""
    known = ((axis, a) for axis, a in zip(AXES, angles, strict=True) if np.isfinite(a))
    return " ".join(f"{axis} {angle:.0f}" for axis, angle in known)


def _point(xy: np.ndarray) -> list[int]:
    return np.rint(xy * 2**_SHIFT).astype(int).tolist()

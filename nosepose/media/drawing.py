"""Drawing nose boxes, head axes and landmarks."""

from collections.abc import Sequence

import cv2
import numpy as np

from nosepose.geometry.boxes import box_centres, box_sides
from nosepose.geometry.rotations import AXES

_BOX, _LANDMARK = (255, 214, 0), (120, 255, 255)
# Colour and head axis: towards the person's left, down, and out of the nose.
_AXES = (((235, 50, 50), (1, 0, 0)), ((40, 200, 70), (0, 1, 0)), ((50, 130, 255), (0, 0, -1.4)))
_DASHES = [(0, 0.1), (0.3, 0.4), (0.6, 0.7), (0.9, 1)]
_SHIFT = 4  # OpenCV takes subpixel points as integers with this many fraction bits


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


def tag(canvas: np.ndarray, boxes: np.ndarray, ids: np.ndarray) -> None:
    """Write each id on a plate above its head, where it hides no face."""
    for nose, (x, y), side in zip(ids, box_centres(boxes), box_sides(boxes), strict=True):
        size = max(0.45, side / 70)
        thickness = max(1, round(1.5 * size))
        (width, height), _ = cv2.getTextSize(f"id {nose}", 0, size, thickness)
        pad = height // 4
        left, base = round(x - width / 2), max(round(y - 1.8 * side), height + pad)
        corners = (left - pad, base - height - pad), (left + width + pad, base + pad)
        cv2.rectangle(canvas, *corners, _BOX, cv2.FILLED)
        cv2.putText(canvas, f"id {nose}", (left, base), 0, size, (0, 0, 0), thickness, cv2.LINE_AA)


def in_words(angles: np.ndarray) -> str:
    """A caption with those of yaw, pitch and roll that are known."""
    known = ((axis, a) for axis, a in zip(AXES, angles, strict=True) if np.isfinite(a))
    return " ".join(f"{axis} {angle:.0f}" for axis, angle in known)


def _point(xy: np.ndarray) -> list[int]:
    return np.rint(xy * 2**_SHIFT).astype(int).tolist()

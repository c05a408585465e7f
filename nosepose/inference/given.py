"""Boxes that the caller gives: checking them, and finding the nose in a face box."""

import math

import numpy as np
from numpy.typing import ArrayLike

from nosepose.errors import InputError
from nosepose.geometry.boxes import (
    NOSE_BOX_SIDE,
    SMALLEST_SIDE,
    box_centres,
    box_sides,
    move_boxes,
    nose_boxes,
    outside_image,
)
from nosepose.geometry.crops import CropRule
from nosepose.inference.detectors import Detections, Detector, StagedDetector
from nosepose.inference.detectors.pyramid import Pyramid
from nosepose.inference.pose_model import PoseEstimator
from nosepose.inference.poses import Poses

_REACH = 1.0  # face-box sides from its middle that are searched
_SMALLEST = 0.5  # the least face size, in face-box sides: some detectors box the whole head
_SIZE_SPREAD, _PLACE_SPREAD = 0.3, 0.4
_FAINTEST, _SAME_SIZE = 0.01, 0.8
_PROPOSED, _SURE = 0.15, 0.8
_FACE_CROP = CropRule(size=64, region=1.5 * NOSE_BOX_SIDE, lift=0)  # 1.5 sides of any box
_SUSPECT = 24
"""Degrees of uncertainty from which a nose box may be a face box."""


def checked_boxes(boxes: ArrayLike, shape: tuple[int, ...], name: str = "box") -> np.ndarray:
    """N×4 floats. `name` is what an error calls one."""
    plural = {"box": "boxes"}.get(name, f"{name}s")
    try:
        array = np.array(boxes, float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{plural} must be N×4 numbers (x1, y1, x2, y2): {error}") from None
    if array.shape == (0,):
        return array.reshape(0, 4)
    if array.ndim != 2 or array.shape[1] != 4:
        raise InputError(f"{plural} must be N×4 (x1, y1, x2, y2), not of shape {array.shape}")
    for index, box in enumerate(array.tolist()):
        if fault := _fault(box, shape):
            raise InputError(f"{name} {index}, {box}, {fault}")
    return array


def _fault(box: list[float], shape: tuple[int, ...]) -> str | None:
    """In plain floats, as NumPy would take a fifth as long as the networks for one box."""
    x1, y1, x2, y2 = box
    shorter, longer = sorted((x2 - x1, y2 - y1))
    if not all(map(math.isfinite, box)):
        return "is not finite"
    if shorter <= 0:
        return "is empty or reversed; give corners, not a width and height"
    if shorter < SMALLEST_SIDE:
        return "is tiny; give pixels, not shares of the image"
    if outside_image(box, shape):
        return "lies outside the image"
    return "is far larger than the image" if longer > 4 * max(shape) else None


def noses_in(detector: Detector, image: np.ndarray, faces: ArrayLike) -> np.ndarray:
    """A nose box for each of the caller's face boxes, in order."""
    noses = []
    for face in checked_boxes(faces, image.shape, "face"):
        found = _likely_noses(detector, image, face, _FAINTEST)
        if found.scores.max(initial=0) < detector.rule.threshold:
            (box,), (score,) = detector.follow(image, face[None])
            if score >= _SURE and box_sides(box) > _SAME_SIZE * box_sides(face):
                raise InputError(
                    f"{face.tolist()} holds only a nose, but faces= takes boxes of whole faces; "
                    "give nose boxes as boxes="
                )
        if not len(found.boxes):  # the caller has seen a face, so take the best guess
            found = detector.follow(image, nose_boxes(box_centres(face), box_sides(face))[None])
        noses.append(found.boxes[found.scores.argmax()])
    return np.reshape(noses, (-1, 4))


def refuse_face_boxes(
    detector: Detector, model: PoseEstimator, image: np.ndarray, poses: Poses
) -> None:
    """A nose box that holds a whole face would give a wrong pose. Sure poses need no check."""
    for index, degrees in enumerate(poses.uncertainty.tolist()):
        if (
            degrees > _SUSPECT
            and box_sides(box := poses.boxes[index]) > detector.rule.smallest_face
        ):
            inside = _clear_noses(detector, image, box)
            if len(inside) and (model(image, inside).uncertainty < degrees / 2).any():
                raise InputError(
                    f"box {index}, {box.tolist()}, holds a whole face, but boxes= takes "
                    "nose boxes; give face boxes as faces="
                )


def _clear_noses(detector: Detector, image: np.ndarray, face: np.ndarray) -> np.ndarray:
    """From one small pass, as a covered nose is unsure too and should not cost a search."""
    if not isinstance(detector, StagedDetector):
        return _likely_noses(detector, image, face, _SURE).boxes
    tile, to_image = Pyramid.flat(image).crop(face.tolist(), _FACE_CROP)
    boxes, scores = detector.proposals(tile, tile, 0)
    proposals = _suited(Detections(move_boxes(boxes, to_image), scores), face)
    if proposals.scores.max(initial=0) < _PROPOSED:
        return np.empty((0, 4))
    found = detector.judged(image, proposals.where(proposals.scores >= _PROPOSED), 0)
    return _suited(found.where(found.scores >= _SURE), face).boxes


def _likely_noses(
    detector: Detector, image: np.ndarray, face: np.ndarray, threshold: float
) -> Detections:
    middle, side = box_centres(face), box_sides(face)
    left, top = corner = (middle - _REACH * side).clip(0).astype(int)
    right, bottom = np.ceil(middle + _REACH * side).astype(int) + 1
    boxes, scores = detector(image[top:bottom, left:right], _SMALLEST * side, threshold)
    return _suited(Detections(boxes + np.tile(corner, 2), scores), face)


def _suited(found: Detections, face: np.ndarray) -> Detections:
    """The noses that could be this face's, scored also by their suitability."""
    suits = suitability(found.boxes, face)
    return Detections(found.boxes, found.scores * suits).where(suits > 0)


def suitability(boxes: np.ndarray, face: np.ndarray) -> np.ndarray:
    """From 0 to 1: how well each nose box's place and size suit a face box."""
    middle, side = box_centres(face), box_sides(face)
    sizes = np.log(box_sides(boxes) / NOSE_BOX_SIDE / side) / _SIZE_SPREAD
    places = np.hypot(*(box_centres(boxes) - middle).T) / side / _PLACE_SPREAD
    return np.exp(-(sizes**2 + places**2) / 2) * ((abs(sizes) < 2) & (places < 2))

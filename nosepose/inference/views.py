"""The two views of a head, and their fusion: the nose in detail, and the head around it."""

import math
from collections.abc import Sequence

import numpy as np

from nosepose.geometry.crops import crop_to_image, resample
from nosepose.geometry.rotations import (
    nearest_rotation,
    rotations_to_angles,
    unturn_rotation,
    upright_turn,
)
from nosepose.inference.pose_model import BATCH_SIZE, Estimates, PoseModel

HEAD_TURN = 35
"""Degrees of roll from which the head view looks again, with the head upright."""
_NOSE_TURN = 10  # the nose view's crop is turned until no more roll than this is left
_FADE = 0.2  # of the error at which a network starts to have a say, until it has all of it
_HIDDEN = 0.15  # below this chance that the nose shows, its view is not run

Look = tuple[np.ndarray, float, float]
"""A rotation in the image's terms, its expected error, and the chance that the nose shows."""


class FusedViews:
    """The views' rotations, joined by their expected errors.

    The less sure the head view is, the more is spent on the nose: nothing, a slim network, or the
    full one. Each fades into the next, so that a pose does not jump.
    """

    def __init__(self, head: PoseModel, noses: tuple[PoseModel, PoseModel] | None = None) -> None:
        """`noses` are the slim and the full one. Without them, the head view looks twice."""
        assert head.description.fusion is not None
        self.noses, self.head, self.fusion = noses, head, head.description.fusion
        self.description = head.description

    def __call__(
        self, image: np.ndarray, boxes: np.ndarray, heads: Sequence[Look | None] = ()
    ) -> Estimates:
        """`heads` are the head view's upright looks at the boxes, if a tracker has them."""
        # Plain floats: for a frame's few faces, NumPy would take as long as the networks.
        listed = boxes.tolist()
        rows = [
            self.joined(*pair)
            for start in range(0, len(listed), BATCH_SIZE)
            for pair in self.looks(
                image, listed[start : start + BATCH_SIZE], heads[start : start + BATCH_SIZE]
            )
        ]
        if not rows:
            return Estimates.unknown(0)
        rotations, uncertainty, visible = map(np.array, zip(*rows, strict=True))
        return Estimates(rotations_to_angles(rotations), rotations, uncertainty, visible)

    def looks(
        self, image: np.ndarray, boxes: list[list[float]], known: Sequence[Look | None] = ()
    ) -> list[tuple[Look, Look | None]]:
        """For each box the head view's, and the second view's if it has a say."""
        known = known or [None] * len(boxes)
        unseen = [box for box, look in zip(boxes, known, strict=True) if not look]
        fresh = iter(_look(self.head, image, unseen, [0.0] * len(unseen), mirror=False))
        heads = [look or next(fresh) for look in known]
        turns = [upright_turn(rotation) for rotation, _, _ in heads]
        if rolled := [index for index, turn in enumerate(turns) if abs(turn) > HEAD_TURN]:
            some = [boxes[index] for index in rolled], [turns[index] for index in rolled]
            for index, again in zip(rolled, _look(self.head, image, *some, False), strict=True):
                heads[index], turns[index] = again, upright_turn(again[0])

        def second(model: PoseModel, wanted: Sequence[int]) -> dict[int, Look]:
            # Mirrored, the second view errs less like the first.
            left = [math.copysign(max(abs(turns[i]) - _NOSE_TURN, 0), -turns[i]) for i in wanted]
            seen = _look(model, image, [boxes[i] for i in wanted], left, mirror=True)
            return dict(zip(wanted, seen, strict=True))

        if not self.noses:
            return list(zip(heads, second(self.head, range(len(heads))).values(), strict=True))
        fulls = {
            index: _fade(error, self.fusion.unsure)
            for index, (_, error, visible) in enumerate(heads)
            if visible > _HIDDEN and error > self.fusion.sure
        }
        seconds = second(self.noses[0], [index for index, full in fulls.items() if full < 1])
        for index, look in second(self.noses[1], [i for i, full in fulls.items() if full]).items():
            seconds[index] = _blend(seconds.get(index, look), look, fulls[index])
        return [(head, seconds.get(index)) for index, head in enumerate(heads)]

    def joined(self, head: Look, other: Look | None) -> tuple[np.ndarray, float, float]:
        """The rotation, its uncertainty, and the chance that the nose shows."""
        (rotation, error, visible), fusion, gap = head, self.fusion, 0.0
        if other:
            say = fusion.nose_weight * visible**2 * _fade(error, fusion.sure) if self.noses else 1
            share = say * error**2 / (say * error**2 + other[1] ** 2)
            difference = other[0] - rotation
            rotation = nearest_rotation(rotation + share * difference)
            error = error * math.sqrt(1 - share) if self.noses else math.sqrt(error * other[1])
            gap = math.degrees(math.sqrt(share * (1 - share) * np.vdot(difference, difference) / 2))
        if other and self.noses and other[1] > fusion.covered:  # it sees the cover in more detail
            odds = visible * (fusion.covered / other[1]) ** 2
            visible = odds / (odds + 1 - visible)
        # Views that disagree are less sure than either says.
        spread = math.hypot(fusion.error_scale * math.hypot(error, gap / 2), fusion.label_error)
        return rotation, min(spread, 180), visible


def _fade(error: float, start: float) -> float:
    return min(max(error - start, 0) / max(_FADE * start, 1e-6), 1)


def _blend(first: Look, second: Look, share: float) -> Look:
    """Its matrix is only nearly a rotation, until it is joined with the head view's."""
    return first[0] + share * (second[0] - first[0]), first[1] + share * (second[1] - first[1]), 1


def _look(
    model: PoseModel,
    image: np.ndarray,
    boxes: Sequence[list[float]],
    turns: Sequence[float],
    mirror: bool,
) -> list[Look]:
    if not boxes:
        return []
    size, quick = model.rule.size, bool(model.description.fusion)  # each as it was trained
    crops = np.empty((len(boxes), size, size), np.uint8)
    for index, (box, turn) in enumerate(zip(boxes, turns, strict=True)):
        matrix = crop_to_image(box, model.rule, turn, mirror)
        crops[index] = resample(image, matrix, size, size, quick, stretch=True)
    seen = model.network(crops)
    errors, rotations = seen["error"].tolist(), seen["rotation"].astype(float)
    visible = seen["nose_visible"].tolist() if "nose_visible" in seen else [1.0] * len(boxes)
    return [
        (unturn_rotation(rotations[index], turn, mirror), errors[index], visible[index])
        for index, turn in enumerate(turns)
    ]

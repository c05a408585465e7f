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
_HIDDEN = 0.15  # below this chance that the nose shows, its view is not run

Look = tuple[np.ndarray, float, float]
"""A rotation in the image's terms, its expected error, and the chance that the nose shows."""


class FusedViews:
    """One pass of each network. Their rotations are joined by their expected errors."""

    def __init__(self, head: PoseModel, nose: PoseModel | None = None) -> None:
        """Without `nose`, the head view's second pass is over its mirror image."""
        assert head.description.fusion is not None
        self.nose, self.head, self.fusion = nose, head, head.description.fusion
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
        """For each box the head view's, and the second view's unless the nose is hidden."""
        known = known or [None] * len(boxes)
        unseen = [box for box, look in zip(boxes, known, strict=True) if not look]
        fresh = iter(_look(self.head, image, unseen, [0.0] * len(unseen), mirror=False))
        heads = [look or next(fresh) for look in known]
        turns = [upright_turn(rotation) for rotation, _, _ in heads]
        if rolled := [index for index, turn in enumerate(turns) if abs(turn) > HEAD_TURN]:
            some = [boxes[index] for index in rolled], [turns[index] for index in rolled]
            for index, again in zip(rolled, _look(self.head, image, *some, False), strict=True):
                heads[index], turns[index] = again, upright_turn(again[0])
        wanted = [i for i, head in enumerate(heads) if head[2] > _HIDDEN or not self.nose]
        # Mirrored, the second view errs less like the first.
        left = [math.copysign(max(abs(turns[i]) - _NOSE_TURN, 0), -turns[i]) for i in wanted]
        others = _look(self.nose or self.head, image, [boxes[i] for i in wanted], left, True)
        seconds = dict(zip(wanted, others, strict=True))
        return [(head, seconds.get(index)) for index, head in enumerate(heads)]

    def joined(self, head: Look, other: Look | None) -> tuple[np.ndarray, float, float]:
        """The rotation, its uncertainty, and the chance that the nose shows."""
        (rotation, error, visible), fusion, gap = head, self.fusion, 0.0
        if other:
            say = fusion.nose_weight * visible**2 if self.nose else 1
            share = say * error**2 / (say * error**2 + other[1] ** 2)
            difference = other[0] - rotation
            rotation = nearest_rotation(rotation + share * difference)
            error = error * math.sqrt(1 - share) if self.nose else math.sqrt(error * other[1])
            gap = math.degrees(math.sqrt(share * (1 - share) * np.vdot(difference, difference) / 2))
        # Views that disagree are less sure than either says.
        spread = math.hypot(fusion.error_scale * math.hypot(error, gap / 2), fusion.label_error)
        return rotation, min(spread, 180), visible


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

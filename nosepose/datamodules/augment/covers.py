"""Covering a face as the world does: with hands, masks, and cloth of any shape and print."""

import cmath
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from nosepose.datamodules.augment import occluders
from nosepose.datamodules.augment.cutouts import placed, read_cutouts
from nosepose.datamodules.augment.fabrics import Fabrics
from nosepose.geometry.boxes import NOSE_BOX_SIDE

_KINDS = {"shapes": 0.2, "keyhole": 0.33, "hidden": 0.05, "edge": 0.06, "mask": 0.23, "hand": 0.13}
_LEAST_SHOWN = (0.3, 0.2)  # of the face, with the nose hidden and with it bare
_SIDE_ON = 0.45  # the sine of the yaw from which a mask is seen from its side


class Covers:
    """`folder` holds `hands` and `masks`, of which every fifth is kept for validation.

    A mask is front-on, unless its name ends in _left or _right, where its nose points.
    """

    def __init__(
        self,
        texture: Callable[[np.random.Generator], np.ndarray],
        folder: Path | None,
        validation: bool = False,
    ) -> None:
        self.fabrics = Fabrics(texture, np.random.default_rng(validation))

        def share(kind: str) -> list[tuple[str, np.ndarray]]:
            found = read_cutouts(folder / kind).items() if folder else ()
            return [pair for index, pair in enumerate(found) if (index % 5 == 4) == validation]

        masks, self.hands = share("masks"), [hand for _, hand in share("hands")]
        self.masks = {
            True: [m for name, m in masks if name.endswith("_left")]
            + [m[:, ::-1].copy() for name, m in masks if name.endswith("_right")],
            False: [m for name, m in masks if not name.endswith(("_left", "_right"))],
        }
        absent = {"mask": not all(self.masks.values()), "hand": not self.hands}
        self.kinds = [kind for kind in _KINDS if not absent.get(kind)]
        self._shares = np.cumsum([_KINDS[kind] for kind in self.kinds])

    def __call__(
        self,
        image: np.ndarray,
        nose_box: np.ndarray,
        rotation: np.ndarray,
        rng: np.random.Generator,
        kind: str | None = None,
    ) -> float:
        """Cover a grey image in place, and return the share of the nose that still shows."""
        kind = kind or self.kinds[self._shares.searchsorted(rng.random() * self._shares[-1])]
        bare, fabric = image.copy(), partial(self.fabrics.draw, image.shape, rng)
        if kind == "mask":
            self._mask(image, nose_box, rotation, rng)
        elif kind == "hand":
            self._hand(image, nose_box, rng)
        elif kind == "edge":
            occluders.hide_behind_edge(image, nose_box, fabric, rng)
        elif kind == "keyhole":
            occluders.leave_keyhole(image, nose_box, fabric, rng, rng.uniform(1.1, 1.7))
        else:
            occluders.occlude(image, nose_box, fabric, rng, 1.6, kind == "hidden", most=6)
        if kind in ("mask", "hand") and rng.random() < 0.2:  # and a hat, glasses or hair
            occluders.occlude(image, nose_box, fabric, rng, 1.4, most=2)
        changed = (image != bare).astype(np.float32)
        tip, face = _tip_and_size(nose_box)
        nose, whole = (
            1 - cv2.mean(cv2.getRectSubPix(changed, (side, side), (tip.real, tip.imag)))[0]
            for side in (math.ceil(0.2 * face), math.ceil(face))
        )
        if whole < np.interp(nose, (0, 1), _LEAST_SHOWN):  # nobody could tell it for a face
            image[:] = bare
            return 1
        if rng.random() < 0.6:  # real edges are as soft as the rest of the photo
            alpha = cv2.blur(changed, (3, 3))
            image[:] = cv2.blendLinear(image, bare, alpha, 1 - alpha)
        return nose

    def _mask(
        self, image: np.ndarray, box: np.ndarray, rotation: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Only loosely fitted, so that the pose cannot be read off its outline."""
        tip, face = _tip_and_size(box)
        right = complex(rotation[1, 1], -rotation[0, 1])
        right *= cmath.rect(1 / max(abs(right), 1e-6), rng.normal(0, 0.15))
        sine = (complex(*rotation[:2, 2]) / right).real + rng.normal(0, 0.15) if right else 0
        masks = self.masks[abs(sine) > _SIDE_ON]
        width, height = face * np.exp(rng.normal(0, 0.11, 2)) * (1.02, 0.76)
        top = face * (rng.uniform(-0.27, -0.08) if rng.random() < 0.8 else rng.uniform(0.05, 0.2))
        centre = tip + right * complex(face * (0.36 * sine + rng.normal(0, 0.03)), top + height / 2)
        side = math.copysign(1, sine)
        mask = masks[rng.integers(len(masks))]
        grey, alpha = placed(mask, image.shape, centre, side * right * width, side * height)
        folds, print_ = rng.uniform(0, 0.9), rng.random() < 0.65
        cloth = (
            self.fabrics.draw(image.shape, rng)
            if print_
            else np.full_like(grey, 255 * rng.random())
        )
        folds = folds / 2 if print_ else 0.3 + folds
        _lay(
            image, cv2.addWeighted(cloth, 1, grey, folds, -folds * cv2.mean(grey, alpha)[0]), alpha
        )

    def _hand(self, image: np.ndarray, box: np.ndarray, rng: np.random.Generator) -> None:
        tip, face = _tip_and_size(box)
        skin = float(cv2.getRectSubPix(image, (9, 9), (tip.real, tip.imag)).mean())
        for _ in range(1 + (rng.random() < 0.25)):
            hand = self.hands[rng.integers(len(self.hands))]
            height = face * rng.uniform(0.45, 0.8)
            across = cmath.rect(height * hand.shape[1] / hand.shape[0], rng.uniform(0, 2 * math.pi))
            centre = tip + face * complex(*rng.normal(0, 0.25, 2)) + 0.2 * across
            grey, alpha = placed(hand, image.shape, centre, across, height * rng.choice([-1, 1]))
            gain = skin / max(cv2.mean(grey, alpha)[0], 1) * math.exp(rng.normal(0, 0.2))
            _lay(image, cv2.convertScaleAbs(grey, alpha=gain), alpha)


def _tip_and_size(box: np.ndarray) -> tuple[complex, float]:
    return complex(*(box[:2] + box[2:]) / 2), float(box[2] - box[0]) / NOSE_BOX_SIDE


def _lay(image: np.ndarray, cover: np.ndarray, alpha: np.ndarray) -> None:
    weight = alpha * np.float32(1 / 255)
    image[:] = cv2.blendLinear(cover, image, weight, 1 - weight)

"""What makes a face hard to find, drawn alike for the proposal network and the head view."""

from dataclasses import dataclass

import numpy as np

from nosepose.datamodules.augment.poor_light import poor_light
from nosepose.geometry.rotations import mirror_rotations, turn_rotations


@dataclass(frozen=True)
class Hardships:
    """Shares of the faces, but for `turn`: the usual turn in degrees."""

    covered: float
    photometric: float
    turn: float
    any_roll: float
    close: float
    """Faces that overfill their frame."""
    poor_light: float

    def view(self, rng: np.random.Generator) -> tuple[float, bool]:
        """A clockwise turn in degrees, and whether to mirror first."""
        turn = rng.uniform(-180, 180) if rng.random() < self.any_roll else rng.laplace(0, self.turn)
        return turn, rng.random() < 0.5

    def dim(self, images: np.ndarray, rng: np.random.Generator) -> None:
        """Put some of a batch in poor light, in place."""
        for index in np.flatnonzero(rng.random(len(images)) < self.poor_light):
            poor_light(images[index], rng)


def seen_rotation(rotation: np.ndarray, turn: float, mirror: bool) -> np.ndarray:
    """An unlabelled head counts as frontal, which is near enough for placing a cover."""
    known = np.eye(3) if np.isnan(rotation[0, 0]) else rotation
    return turn_rotations(mirror_rotations(known) if mirror else known, turn)


def close_frame(tip: np.ndarray, face: float, rng: np.random.Generator) -> np.ndarray:
    """The box that a camera sees of a face that overfills its picture."""
    half, shift = rng.uniform(0.25, 0.5) * np.exp(rng.normal(0.1, 0.15, 2)), rng.normal(0, 0.06, 2)
    return np.concatenate([tip + (shift - half) * face, tip + (shift + half) * face])


def repeat_edges(image: np.ndarray, frame: np.ndarray) -> None:
    """Replace what lies outside `frame` by its edge, as a crop past a photo's border has it."""
    height, width = image.shape
    left, top, right, bottom = frame.clip(0, [width - 1, height - 1] * 2).astype(int).tolist()
    image[:top], image[bottom:] = image[top], image[bottom]
    image[:, :left], image[:, right:] = image[:, left, None], image[:, right, None]

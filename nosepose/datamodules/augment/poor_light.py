"""Pictures from the dark, through haze, and under an infrared lamp."""

import cv2
import numpy as np

_LEVELS = np.arange(256) / 255


def poor_light(image: np.ndarray, rng: np.random.Generator) -> None:
    """Change a grey image in place. It ends at full contrast, as the networks are given it."""
    cv2.normalize(image, image, 0, 255, cv2.NORM_MINMAX)
    if rng.random() < 0.35:
        # Infrared: skin and hair turn pale alike, and the light falls away from the middle.
        pale = cv2.LUT(image, (255 * _LEVELS ** rng.uniform(0.35, 0.7)).astype(np.uint8))
        spot = np.outer(*(_beam(length, rng) for length in image.shape))
        image[:] = pale * spot
    levels = np.exp(rng.uniform(np.log(8), np.log(60)))
    noise = rng.standard_normal(image.shape, np.float32) * rng.uniform(0, 0.035) * levels
    faint = np.rint(image * np.float32(levels / 255) + noise)
    image[:] = (faint * (255 / levels)).clip(0, 255)


def _beam(length: int, rng: np.random.Generator) -> np.ndarray:
    distances = (np.linspace(0, 1, length) - rng.uniform(0.3, 0.7)) / rng.uniform(0.4, 1.2)
    return np.exp(-(distances**2))

"""Changes of light, sharpness and noise, which leave the labels as they are."""

import os
import random

import numpy as np

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # else its import asks the network for updates
import albumentations as A


class Photometric:
    def __init__(self, strength: float, lowest_resolution: float = 0.2) -> None:
        self.transform = A.Compose(
            [
                A.RandomGamma((55, 180), p=0.6 * strength),
                A.Illumination(intensity_range=(0.05, 0.2), p=0.2 * strength),
                A.RandomBrightnessContrast(0.15, (-0.6, 0.3), p=0.4 * strength),
                A.OneOf(
                    [
                        A.Downscale(
                            (lowest_resolution, 0.8), {"downscale": 3, "upscale": 1}, p=0.7
                        ),
                        A.GaussianBlur(sigma_limit=(0.5, 1.2), p=0.15),
                        A.MotionBlur((3, 5), allow_shifted=False, direction_range=(0, 0), p=0.15),
                    ],
                    p=0.4 * strength,
                ),
                # Not method="gaussian", whose difference wraps around in 8 bits.
                A.Sharpen((0.05, 0.25), lightness=(1, 1), p=0.25 * strength),
                A.GaussNoise((0.005, 0.03), p=0.2 * strength),
                A.ImageCompression(quality_range=(25, 90), p=0.2 * strength),
            ]
        )

    def __call__(self, images: np.ndarray, rng: np.random.Generator) -> None:
        """Change a batch of grey images in place."""
        # Its own generators would repeat in every worker, and one seed would tie its transforms.
        self.transform.set_random_state(rng, random.Random(int(rng.integers(2**31))))
        for image in images:
            image[:] = self.transform(image=image)["image"]

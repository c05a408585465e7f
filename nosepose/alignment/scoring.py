"""The 3DFAW challenge's Ground Truth Error."""

import numpy as np

from nosepose.alignment.shapes import OUTER_EYE_CORNERS


def ground_truth_errors(predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Each face's mean 3D point error, in percent of the distance between its outer eye corners.

    One photo does not show how far away a face is, so both shapes are moved to the same mean z.
    """
    errors = predicted - true
    errors[..., 2] -= errors[..., 2].mean(-1, keepdims=True)
    left, right = (true[..., corner, :] for corner in OUTER_EYE_CORNERS)
    return 100 * np.linalg.norm(errors, axis=-1).mean(-1) / np.linalg.norm(left - right, axis=-1)

"""The .mat files of AFLW2000-3D and 300W-LP, which have the same authors."""

import zlib
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from nosepose.errors import InputError

POSE = {"Pose_Para": (1, 7)}


def read_arrays(path: Path, shapes: dict[str, tuple[int, int]], fix: str) -> list[np.ndarray]:
    """The named variables, each of its given shape."""
    try:
        with path.open("rb") as file:
            stored = loadmat(file, variable_names=list(shapes))
        arrays = [stored[name].astype(float) for name in shapes]
    except FileNotFoundError:
        raise InputError(f"{path}: no such file; {fix}") from None
    except (OSError, LookupError, TypeError, ValueError, MatReadError, zlib.error) as error:
        raise InputError(f"{path}: damaged, or another dataset's ({error}); {fix}") from error
    for (name, shape), array in zip(shapes.items(), arrays, strict=True):
        if array.shape != shape or not np.isfinite(array).all():
            raise InputError(f"{path}: expected {shape[0]}×{shape[1]} numbers in {name}; {fix}")
    return arrays


def pose_angles(pose: np.ndarray) -> list[float]:
    """Yaw, pitch and roll. The authors store pitch first, in radians, with our signs."""
    return np.degrees(pose[0, [1, 0, 2]]).tolist()

"""Head rotations.

Image axes: x right, y down, z away. Angles are (yaw, pitch, roll) in degrees. Yaw > 0: the nose
points to image left. Pitch > 0: up. Roll > 0: clockwise. R = Rx(-pitch) Ry(yaw) Rz(roll).
Every function takes any number of leading dimensions and lets NaN through.
"""

import cmath
import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

AXES = ("yaw", "pitch", "roll")
CONVENTION = "R = Rx(-pitch) Ry(yaw) Rz(roll); x right, y down, z away; degrees"
_MIRROR = np.outer([-1.0, 1, 1], [-1, 1, 1])


def _about(axis: int, degrees: ArrayLike) -> np.ndarray:
    radians = np.radians(degrees)
    i, j = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.zeros((*radians.shape, 3, 3))
    matrix[..., axis, axis] = 1
    matrix[..., i, i] = matrix[..., j, j] = np.cos(radians)
    matrix[..., j, i] = np.sin(radians)
    matrix[..., i, j] = -matrix[..., j, i]
    return matrix


def wrap_degrees(degrees: ArrayLike) -> np.ndarray:
    """The same angles in [-180, 180)."""
    return (np.asarray(degrees) + 180) % 360 - 180


def angles_to_rotations(angles: ArrayLike) -> np.ndarray:
    yaw, pitch, roll = np.moveaxis(np.asarray(angles, float), -1, 0)
    return _about(0, -pitch) @ _about(1, yaw) @ _about(2, roll)


def rotations_to_angles(rotations: np.ndarray) -> np.ndarray:
    """Of the two Euler triples, the one with the smaller pitch and roll, so yaw can pass 90°."""
    # One by one in plain floats: for a frame's few faces, NumPy would take as long as the network.
    triples = [_euler_triple(matrix) for matrix in rotations.reshape(-1, 3, 3).tolist()]
    return np.degrees(triples).reshape(rotations.shape[:-1])


def _euler_triple(r: list[list[float]]) -> tuple[float, float, float]:
    cos_yaw = math.hypot(r[0][0], r[0][1])
    yaw = math.atan2(r[0][2], cos_yaw)
    if cos_yaw < 1e-6:  # at yaw ±90 pitch and roll turn about one axis: call all of it pitch
        return yaw, math.atan2(-r[2][1], r[1][1]), 0
    pitch, roll = math.atan2(r[1][2], r[2][2]), math.atan2(-r[0][1], r[0][0])
    if abs(pitch) + abs(roll) > math.pi:
        return -_opposite(yaw), _opposite(pitch), _opposite(roll)
    return yaw, pitch, roll


def _opposite(radians: float) -> float:
    return radians - math.copysign(math.pi, radians)


def pan_tilt_to_rotations(angles: ArrayLike) -> np.ndarray:
    """From (pan, tilt, roll) of a head that turns and then nods, in an image that is rolled."""
    pan, tilt, roll = np.moveaxis(np.asarray(angles, float), -1, 0)
    return _about(2, roll) @ _about(1, pan) @ _about(0, -tilt)


def rotations_to_pan_tilt(rotations: np.ndarray) -> np.ndarray:
    """(pan, tilt, 0), taking the image as level, which keeps both defined at profile."""
    pan = np.arctan2(-rotations[..., 2, 0], rotations[..., 0, 0])
    tilt = np.arctan2(rotations[..., 1, 2], rotations[..., 1, 1])
    return np.degrees(np.stack([pan, tilt, 0 * pan], -1))


def mirror_angles(angles: np.ndarray) -> np.ndarray:
    return angles * [-1, 1, -1]


def mirror_rotations(rotations: np.ndarray) -> np.ndarray:
    return rotations * _MIRROR


def turn_rotations(rotations: np.ndarray, clockwise_degrees: ArrayLike) -> np.ndarray:
    """The rotations seen after turning the image. This is not the same as adding to roll."""
    return _about(2, clockwise_degrees) @ rotations


def unturn_rotation(seen: np.ndarray, clockwise_degrees: float, mirror: bool) -> np.ndarray:
    """One rotation in an image's terms, from a view that was mirrored and then turned."""
    if clockwise_degrees:  # `turn_rotations` would take a tenth as long as a network
        turn = cmath.rect(1, math.radians(clockwise_degrees))
        seen = np.array([[turn.real, turn.imag, 0], [-turn.imag, turn.real, 0], [0, 0, 1]]) @ seen
    return mirror_rotations(seen) if mirror else seen


def upright_turn(rotation: np.ndarray) -> float:
    """The clockwise turn of an image that sets one head most nearly upright. Sound at profile."""
    (a, b, _), (c, d, _), _ = rotation.tolist()
    return math.degrees(math.atan2(b - c, a + d))


def nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    """To one 3×3 matrix, such as a weighted mean of rotations."""
    _, left, right = cv2.SVDecomp(matrix)
    if cv2.determinant(matrix) < 0:  # a mean of rotations that are far apart can be a reflection
        left[:, 2] *= -1
    return left @ right


def geodesic_degrees(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The angle of the smallest rotation that takes `a` to `b`."""
    chord = np.linalg.norm(a - b, axis=(-2, -1))
    return np.degrees(2 * np.arcsin(np.minimum(chord / np.sqrt(8), 1)))

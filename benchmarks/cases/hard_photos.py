"""A face as a poor camera, or a badly placed one, would show it."""

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.cases.photos import Face
from nosepose.geometry.boxes import NOSE_BOX_SIDE, box_centres, box_sides, move_boxes
from nosepose.geometry.crops import to_grey
from nosepose.geometry.rotations import angles_to_rotations, rotations_to_angles, turn_rotations

_FRAME, _CLOSE_HEIGHT = (640, 480), 0.55
_LIGHT_GREY = 180


def turned(face: Face, rng: Generator) -> Face:
    clockwise, (height, width) = rng.uniform(60, 300), face.rgb.shape[:2]
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -clockwise, 1)
    rotation = turn_rotations(angles_to_rotations(face.angles), clockwise)
    return _moved(face, matrix, (width, height))._replace(angles=rotations_to_angles(rotation))


def dark(face: Face, _: Generator) -> Face:
    grey = cv2.convertScaleAbs(to_grey(face.rgb), alpha=0.05)
    return face._replace(rgb=cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB))


def hazy(face: Face, _: Generator) -> Face:
    return face._replace(rgb=cv2.convertScaleAbs(face.rgb, alpha=0.12, beta=_LIGHT_GREY))


def close(face: Face, _: Generator) -> Face:
    scale = _FRAME[1] / (_CLOSE_HEIGHT * box_sides(face.nose) / NOSE_BOX_SIDE)
    shift = np.subtract(_FRAME, 1) / 2 - scale * box_centres(face.nose)
    return _moved(face, np.column_stack([scale * np.eye(2), shift]), _FRAME)


HARD_PHOTOS = {change.__name__: change for change in (turned, dark, hazy, close)}


def _moved(face: Face, matrix: np.ndarray, size: tuple[int, int]) -> Face:
    nose, box = move_boxes(np.array([face.nose, face.face]), matrix)
    return Face(cv2.warpAffine(face.rgb, matrix, size), nose, box, face.angles)

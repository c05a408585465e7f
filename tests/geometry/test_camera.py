import cv2
import numpy as np
import pytest

from nosepose import NosePose
from nosepose.datasets.rendering import renderer
from nosepose.geometry.boxes import NOSE_BOX_SIDE
from nosepose.geometry.camera import FACE_SIZE_MM, Camera

FOCAL = 400 / np.tan(np.radians(60))
LENS = np.array([[FOCAL, 0, 399.5], [0, FOCAL, 399.5], [0, 0, 1]])


def turn(*degrees):
    return cv2.Rodrigues(np.radians([*degrees, 0.0]))[0]


@pytest.mark.parametrize("off_axis", [(0, 0), (0, 35), (0, -45), (45, 0), (30, 30)])
def test_a_position_undoes_the_projection_anywhere_in_the_picture(off_axis):
    half = NOSE_BOX_SIDE * FACE_SIZE_MM / 2
    square = np.array([[-half, -half, 900], [half, -half, 900], [half, half, 900]])
    square = np.vstack([square, [-half, half, 900]])
    seen = square @ turn(*off_axis).T @ LENS.T
    corners = (seen[:, :2] / seen[:, 2:]).astype(np.float32)
    tip = turn(*off_axis) @ [0, 0, 900]
    centre, side = (LENS @ tip)[:2] / tip[2], np.sqrt(cv2.contourArea(corners))
    box = np.concatenate([centre - side / 2, centre + side / 2])
    assert Camera(800, 800, 120).positions(box[None])[0] == pytest.approx(tip, abs=2)


@pytest.mark.parametrize("view", ["both", "nose"])
def test_a_head_keeps_its_distance_as_a_wide_lens_turns_away(view):
    model, distances = NosePose(fov=120, view=view), []
    for look in range(4):
        head = renderer.render((0, 0, 0), look, face_size=60)
        near = np.array([[FOCAL, 0, 63.5], [0, FOCAL, 63.5], [0, 0, 1]])
        for degrees in 0, 35, 45:
            warp = LENS @ turn(0, degrees) @ np.linalg.inv(near)
            poses = model(cv2.warpPerspective(head, warp, (800, 800)))
            distances.append(np.linalg.norm(poses.positions[0]))
    on_axis, *off_axis = np.reshape(distances, (4, 3)).T
    assert np.mean(off_axis / on_axis, 1) == pytest.approx(1, abs=0.1)  # uncorrected, under 0.8

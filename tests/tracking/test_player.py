import numpy as np
import pytest

from nosepose.geometry.boxes import box_centres, nose_boxes
from nosepose.geometry.camera import Camera
from nosepose.geometry.rotations import AXES, angles_to_rotations
from nosepose.inference.pose_model import Estimates
from nosepose.inference.poses import Poses
from nosepose.tracking.identity.player import Player

RATE = 10
# An id, x, the face size in a picture 640 wide, and whether it moves.
PLAYER, POSTER, LARGE_POSTER = (0, 320, 150, True), (1, 550, 55, False), (1, 550, 160, False)
BEHIND, BESIDE = (2, 100, 60, True), (2, 90, 170, True)


def steering(*acts, tracked=True):
    """For each act, of so many seconds with some faces, the x of those who steered in turn."""
    player, frame, found = Player(tracked), 0, []
    for seconds, *faces in acts:
        ids, xs, sizes, moves = np.reshape(faces, (-1, 4)).T
        boxes = nose_boxes(np.column_stack([xs, 0 * xs + 200]), sizes)
        found.append([])
        for _ in range(round(seconds * RATE)):
            frame += 1
            angles = np.outer(moves * 20 * np.sin(frame / 3), [1, 0, 0])
            estimates = Estimates(angles, angles_to_rotations(angles), xs * 0, xs * 0 + 1)
            poses = Poses.of(
                boxes, xs * 0, estimates, AXES, Camera(640, 480), ids if tracked else None
            )
            for x, _ in box_centres(player.among(poses, frame / RATE).boxes).round():
                found[-1] += [x] * (found[-1][-1:] != [x])
    return found


@pytest.mark.parametrize("tracked", [True, False])
@pytest.mark.parametrize("other", [POSTER, LARGE_POSTER, BEHIND, BESIDE])
def test_nobody_takes_over_while_the_player_is_covered(other, tracked):
    acts = (2, PLAYER), (3, other, PLAYER), (10, other), (2, other, PLAYER)
    assert steering(*acts, tracked=tracked) == [[320], [320], [], [320]]


def test_a_picture_on_the_wall_does_not_steer_before_the_player_sits_down():
    assert steering((10, POSTER), (0.1, POSTER, PLAYER)) == [[], [320]]


@pytest.mark.parametrize("early", [LARGE_POSTER, BEHIND, (2, 90, 110, True)])
def test_a_late_player_takes_over_for_good(early):
    acts = (5, early), (2.5, early, PLAYER), (9, early), (2, early, PLAYER)
    _, arrived, covered, back = steering(*acts)
    assert (arrived[-1], covered, back) == (320, [], [320])


def test_a_player_far_from_the_camera_steers_once_they_have_moved():
    assert steering((1, POSTER, BEHIND), (2, POSTER, BEHIND)) == [[], [100]]


def test_the_seat_passes_to_a_new_id_at_once_and_to_a_bystander_who_sits_down_in_it():
    assert steering((2, PLAYER, POSTER), (0.1, (7, 330, 150, True), POSTER)) == [[320], [330]]
    seated = (2, 310, 140, True)
    assert steering((2, PLAYER, BEHIND), (2, seated), (2, seated)) == [[320], [], [310]]


def test_a_newcomer_steers_from_another_place_only_until_the_player_is_back():
    acts = (2, PLAYER), (2, BESIDE), (2, BESIDE), (2, BESIDE, PLAYER)
    assert steering(*acts) == [[320], [], [90], [320]]


def test_a_far_player_who_is_late_takes_over_from_a_bystander_and_may_be_covered():
    far = (0, 320, 80, True)
    assert steering((3, BEHIND), (3, BEHIND, far), (9, BEHIND)) == [[100], [100, 320], []]

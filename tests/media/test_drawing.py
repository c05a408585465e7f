"""Where ids are written."""

import numpy as np
import pytest

from nosepose.geometry.boxes import overlap_areas, squares
from nosepose.media.drawing import place_labels, tag

SHAPE = (400, 600, 3)
GROUPS = {
    "one below another's chin": [(300, 100), (300, 165)],
    "in the corners": [(20, 20), (580, 20), (20, 380), (580, 380)],
    "in close rows": [(200 + 75 * x, 100 + 75 * y) for x in range(4) for y in range(3)],
}


@pytest.mark.parametrize("group", GROUPS)
def test_a_label_touches_its_own_face_and_nothing_else(group):
    faces = squares(GROUPS[group], np.full(len(GROUPS[group]), 60))
    labels = place_labels(faces, np.tile([36, 18], (len(faces), 1)), SHAPE)
    own = np.eye(len(faces), dtype=bool)
    assert (labels >= 0).all() and (labels[:, 2:] <= (600, 400)).all()
    assert np.array_equal(overlap_areas(labels + np.array([-1, -1, 1, 1]), faces) > 0, own)
    assert np.array_equal(overlap_areas(labels, labels) > 0, own)


def test_labels_larger_than_their_faces_make_way_for_each_other():
    faces = squares([(280, 200), (300, 200), (320, 200)], np.full(3, 12))
    labels = place_labels(faces, np.tile([36, 18], (3, 1)), SHAPE)
    assert np.count_nonzero(overlap_areas(labels, labels)) == 3
    assert not overlap_areas(labels, faces).any()


def test_a_small_face_in_a_large_photo_gets_a_readable_id():
    canvas = np.zeros((3000, 4000, 3), np.uint8)
    tag(canvas, squares([(2000, 1500)], [30]), np.array([7]))
    assert canvas.any((1, 2)).sum() * 1280 / 4000 > 16  # pixels high, with all of it on a screen

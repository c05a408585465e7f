import struct

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from nosepose import InputError
from nosepose.geometry.rotations import angles_to_rotations, pan_tilt_to_rotations
from nosepose.results.opentrack import Sender, datagram


def test_a_datagram_has_opentracks_units_signs_and_order():
    tip = np.array([100, -50, 500])
    assert struct.unpack("<6d", datagram(np.eye(3), np.eye(3), tip)) == (10, 5, 61, 0, 0, 0)
    rotation = pan_tilt_to_rotations([50, 20, 0]) @ angles_to_rotations([0, 0, 10])
    assert struct.unpack("<6d", datagram(rotation, rotation, tip))[3:] == pytest.approx(
        [50, 20, 10]
    )


@pytest.mark.parametrize("angles", [(40, -25, 15), (-120, 10, -30), (5, 60, 100)])
def test_the_angles_are_those_that_opentracks_own_tracker_would_give(angles):
    """Its axes run towards the camera, up, and to image left, for the head as for the world."""
    rotation = angles_to_rotations(angles)
    to_theirs = np.array([[0, 0, -1], [0, -1, 0], [-1, 0, 0]])
    yaw, pitch, roll = struct.unpack("<6d", datagram(rotation, rotation, np.zeros(3)))[3:]
    theirs = Rotation.from_euler("YZX", [-yaw, pitch, -roll], degrees=True).as_matrix()
    assert theirs == pytest.approx(to_theirs @ rotation @ to_theirs.T)


@pytest.mark.parametrize("address", ["127.0.0.1:0", "127.0.0.1:port", "99999"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        Sender(address)

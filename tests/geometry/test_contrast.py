import numpy as np
import pytest

from nosepose.geometry.contrast import stretched_crop, stretched_photo

RAMP = np.tile(np.linspace(0, 1, 200), (100, 1))


@pytest.mark.parametrize("floor", [0, 120, 240])
def test_a_faint_photo_is_stretched_in_spite_of_a_lamp(floor):
    faint = np.rint(floor + 15 * RAMP).astype(np.uint8)
    faint[:5, :5] = 255 - floor
    row = stretched_photo(faint)[50].astype(int)
    assert np.ptp(row) == pytest.approx(190, abs=2) and len(set(row)) == 16
    assert (np.diff(row) >= 0).all()


@pytest.mark.parametrize("stretched", [stretched_photo, stretched_crop])
def test_full_and_blank_pictures_stay_as_they_are(stretched):
    for grey in (255 * RAMP).astype(np.uint8), np.full((9, 9), 77, np.uint8):
        assert np.array_equal(stretched(grey), grey)

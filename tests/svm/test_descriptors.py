from itertools import product

import numpy as np
import pytest
from scipy import ndimage

from nosepose.errors import InputError
from nosepose.svm.descriptors import DESCRIPTORS, describe

STEPS = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]
VECTORS = sorted({tuple(np.dot(bits, STEPS)) for bits in product((0, 1), repeat=8)})
SIZE = 11


def literal_code(image, y, x, descriptor):
    """One pixel's code, straight from the definitions."""

    def grey(y, x):
        return int(image[min(max(y, 0), SIZE - 1), min(max(x, 0), SIZE - 1)])

    def sobel(dy, dx):
        across = [(y - dx, x + dy, 1), (y, x, 2), (y + dx, x - dy, 1)]
        return sum(weight * (grey(qy + dy, qx + dx) - grey(qy, qx)) for qy, qx, weight in across)

    differences = np.array([grey(y + dy, x + dx) - grey(y, x) for dy, dx in STEPS])
    if descriptor == "lbp":
        bits = differences >= 0
    elif descriptor == "lgp":
        bits = abs(differences) >= abs(differences).mean()
    else:
        bits = [sobel(*step) > 0 for step in STEPS]
    if descriptor == "lgip37":
        return VECTORS.index(tuple(np.dot(bits, STEPS)))
    return sum(2**i for i, bit in enumerate(bits) if bit)


def random_crops(count, levels=range(256)):
    return np.random.default_rng(0).choice(levels, (count, SIZE, SIZE)).astype(np.uint8)


@pytest.mark.parametrize("descriptor", ["lgip", "lgip37", "lbp", "lgp"])
@pytest.mark.parametrize("levels", [range(256), [0, 255], [7, 8, 9], [200]], ids=str)
def test_histograms_follow_the_definitions(descriptor, levels):
    crops = random_crops(2, levels)
    bins = 37 if descriptor == "lgip37" else 256
    for index, image in enumerate(crops):
        codes = np.array(
            [[literal_code(image, y, x, descriptor) for x in range(SIZE)] for y in range(SIZE)]
        )
        for grid in (1, 3, 10):
            bands = [slice(i * SIZE // grid, (i + 1) * SIZE // grid) for i in range(grid)]
            cells = [codes[cell].ravel() for cell in product(bands, bands)]
            shares = [np.bincount(cell, minlength=bins) / len(cell) for cell in cells]
            features = describe(crops, descriptor, grid)[index]
            np.testing.assert_allclose(features, np.sqrt(shares).ravel(), atol=1e-6)


def test_lgip_uses_more_than_the_16_codes_of_centred_masks():
    crops = random_crops(200)
    assert describe(crops, "lgip", 1).any(0).sum() > 200
    assert describe(crops, "lgip37", 1).any(0).sum() == 37


def test_gradient_is_sobel_and_ignores_the_grid():
    crops = random_crops(3)
    sobels = [
        [ndimage.sobel(image / 1020, axis, mode="nearest") for axis in (1, 0)] for image in crops
    ]
    for grid in (0, 7):
        features = describe(crops, "gradient", grid)
        np.testing.assert_allclose(features, np.reshape(sobels, (3, -1)), atol=1e-6)


@pytest.mark.parametrize("descriptor", DESCRIPTORS)
def test_a_crop_is_described_the_same_in_any_batch(descriptor):
    crops = random_crops(37)[:, :, ::-1]
    together = describe(crops, descriptor, 2)
    assert together.dtype == np.float32
    np.testing.assert_array_equal(together, [describe(c[None], descriptor, 2)[0] for c in crops])
    assert describe(crops[:0], descriptor, 2).shape == (0, together.shape[1])


@pytest.mark.parametrize(
    ("crops", "descriptor", "grid", "message"),
    [
        (random_crops(1), "hog", 2, "unknown descriptor 'hog'; choose from lgip"),
        (random_crops(1), "lbp", 0, "1 to 10"),
        (random_crops(1), "lbp", 11, "1 to 10"),
        (random_crops(1), "lbp", 2.5, "not 2.5"),
        (random_crops(1)[:, :4, :4], "lbp", 5, "1 to 4"),
        (random_crops(1) / 255, "lbp", 2, "uint8"),
        (random_crops(1)[0], "lbp", 2, "N×S×S"),
    ],
)
def test_bad_input_is_refused(crops, descriptor, grid, message):
    with pytest.raises(InputError, match=message):
        describe(crops, descriptor, grid)

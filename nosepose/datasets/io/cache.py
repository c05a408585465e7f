"""Pixels cut once and kept on disk, under a key that covers everything they depend on."""

import sys
from collections.abc import Callable, Sequence

import numpy as np
import xxhash

from nosepose.datasets.io import store
from nosepose.datasets.records import Record, by_picture
from nosepose.errors import InputError
from nosepose.geometry.boxes import outside_image
from nosepose.geometry.crops import CropRule, crop
from nosepose.workers import in_threads

PIXELS_VERSION = 2
"""Raise this when decoding or cropping changes."""


def cached(key: object, build: Callable[[], np.ndarray]) -> np.ndarray:
    """The array for `key`, mapped from disk. Parallel jobs build it once."""
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):  # else repr abridges arrays
        name = xxhash.xxh3_128_hexdigest(repr((PIXELS_VERSION, key)).encode())
    return store.fetch(name, build)


def checked_pixels(records: Sequence[Record]) -> np.ndarray:
    """The picture that these records share, once their boxes are known to lie on it."""
    try:
        image = records[0].picture.pixels()
    except InputError as error:
        raise InputError(f"{records[0].origin}: {error}; replace the photo") from error
    for record in records:
        if record.box and outside_image(record.box, image.shape):
            raise InputError(
                f"{record.origin}: the box {record.box} lies outside {record.picture} "
                f"({image.shape[1]}×{image.shape[0]}); give pixels of the upright photo"
            )
    return image


def crops(
    records: Sequence[Record], rule: CropRule, views: Sequence[tuple[float, bool]] = ((0, False),)
) -> np.ndarray:
    """(views × records)×S×S, view by view; a view is a turn and whether to mirror."""

    def build() -> np.ndarray:
        result = np.empty((len(views), len(records), rule.size, rule.size), np.uint8)

        def cut(indices: list[int]) -> None:
            image = checked_pixels([records[index] for index in indices])
            for index in indices:
                box = records[index].box
                assert box is not None
                result[:, index] = [crop(image, box, rule, *view) for view in views]

        list(in_threads(cut, by_picture(records), "Cutting crops"))
        return result.reshape(-1, rule.size, rule.size)

    noses = [(record.picture.fingerprint, record.box) for record in records]
    return cached(("crops", rule, list(views), noses), build)

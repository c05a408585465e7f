"""The colours of someone's hair, face and clothes.

They tell apart the few people of one scene. They are no face signature, and are never stored.
"""

from collections.abc import Iterable

import numpy as np

from nosepose.geometry.boxes import face_of

# Left, top, right and bottom in face sizes from the tip: hair, face, chest and belly.
_PARTS = [
    (-0.3, -0.95, 0.3, -0.6),
    (-0.22, -0.35, 0.22, 0.3),
    (-0.6, 1.0, 0.6, 1.6),
    (-0.6, 1.6, 0.6, 2.3),
]
_SIDE = 10  # samples
_X, _Y = (
    np.array(
        [
            np.meshgrid(np.linspace(x1, x2, _SIDE), np.linspace(y1, y2, _SIDE))
            for x1, y1, x2, y2 in _PARTS
        ],
        np.float32,
    )
    .reshape(len(_PARTS), 2, -1)
    .swapaxes(0, 1)
)
_QUANTILES = np.array([0.2, 0.35, 0.5, 0.65, 0.8])
_LOGS = np.log(np.arange(256, dtype=np.float32) + 24)  # the offset quiets the noise of dark pixels
# To lightness, red-green and blue-green, each in units of its usual change for one person.
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0, -1, 1]], np.float32) / np.array(
    [[0.25], [0.06], [0.06]], np.float32
)
_LIGHT = 0.6  # of a change that all parts share is put down to the light
_MOST = 3.0  # a cover or the backdrop may spoil one part, so each counts for no more
_HEAD, _SHOULDERS, _NECK = 1.0, 1.4, 0.7  # face sizes
_NEARER = 1.15
_GREY = 0.4
EVEN = 0.65
"""The difference that is as likely for one person as for two, among the corpus's group photos."""

Appearance = np.ndarray
"""Parts × channels × quantiles; NaN for a part that does not show."""


def appearance(rgb: np.ndarray, box: list[float], others: Iterable[list[float]] = ()) -> Appearance:
    """Of the person with this nose box, leaving out what the nearer of `others` would hide."""
    tip_x, tip_y, face = face_of(box)
    x, y = tip_x + face * _X, tip_y + face * _Y
    shows = (x >= 0) & (y >= 0) & (x < rgb.shape[1]) & (y < rgb.shape[0])
    for other_x, other_y, size in map(face_of, others):
        if size > _NEARER * face and abs(other_x - tip_x) < _SHOULDERS * size + face:
            across, down = abs(x - other_x) / size, (y - other_y) / size
            head = np.hypot(across, down + 0.25) < _HEAD
            shows &= ~head & ((across > _SHOULDERS) | (down < _NECK))
    pixels = rgb[(y * shows).astype(int), (x * shows).astype(int)]
    values = _OPPONENTS @ _LOGS[pixels].swapaxes(1, 2)
    values = np.sort(np.where(shows[:, None], values, np.inf), 2)
    counts = shows.sum(1)
    picked = np.take_along_axis(values, (counts[:, None] * _QUANTILES).astype(int)[:, None], 2)
    if np.abs(picked[counts > 0, 1:]).max(initial=0) < _GREY:  # as under an infrared lamp
        picked[:, 1:] = np.nan
    picked[counts < _X.shape[1] / 3] = np.nan
    return picked


def differences(looks: np.ndarray, look: Appearance) -> np.ndarray:
    """Between each of N appearances and one more. The less they both show, the nearer `EVEN`."""
    gaps = looks - look
    shared = np.isfinite(gaps[..., 0])
    gaps[~shared] = 0
    light = gaps.mean(3).sum(1) / np.maximum(shared.sum(1), 1)
    parts = np.minimum(np.abs(gaps - _LIGHT * light[:, None, :, None]).mean(3), _MOST)
    return ((parts * shared).sum((1, 2)) + EVEN / 2) / (shared.sum((1, 2)) + 1 / 2)

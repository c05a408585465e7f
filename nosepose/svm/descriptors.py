"""Nose descriptors: histograms of local patterns over a grid, and plain gradients."""

from collections.abc import Callable

import numpy as np

from nosepose.errors import InputError

GRADIENT = "gradient"
MAX_GRID = 10

_STEPS = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))
"""(down, right) to the neighbour of each bit, clockwise from the top left."""

_BATCH = 16
"""Crops at a time: enough to hide NumPy's overhead, few enough to stay in the CPU's cache."""

_CODE_BITS = np.arange(256)[:, None] >> np.arange(8) & 1
_COMPACT_CODES = np.unique(_CODE_BITS @ _STEPS, axis=0, return_inverse=True)[1].ravel()
"""For each LGIP code, which of the 37 vectors its steps add up to."""

_Shifted = Callable[[int, int], np.ndarray]


def _shifter(crops: np.ndarray) -> _Shifted:
    """A function from an offset to every pixel's neighbour at it, S×S×N, with edges repeated."""
    size = crops.shape[1]
    # With the crops on the last axis, NumPy's inner loops run over S×N values instead of S.
    padded = np.pad(crops, ((0, 0), (2, 2), (2, 2)), "edge").transpose(1, 2, 0)
    padded = padded.astype(np.int16, order="C")
    return lambda down, right: padded[2 + down : 2 + down + size, 2 + right : 2 + right + size]


def _pack(bits: list[np.ndarray]) -> np.ndarray:
    codes = np.zeros(bits[0].shape, np.uint8)
    for bit in reversed(bits):
        codes += codes
        codes += bit.view(np.uint8)
    return codes


def _smoothed(at: _Shifted, down: int, right: int, step: tuple[int, int]) -> np.ndarray:
    """Half a Sobel mask: the 1-2-1 sum around an offset, at right angles to `step`."""
    y, x = step
    return at(down - x, right + y) + 2 * at(down, right) + at(down + x, right - y)


def _lgip(at: _Shifted) -> np.ndarray:
    """Local gradient increasing pattern: whether the image brightens towards each neighbour."""
    # Opposite steps start from the same sum.
    here = [_smoothed(at, 0, 0, step) for step in _STEPS[:4]]
    return _pack([_smoothed(at, *step, step) > here[i % 4] for i, step in enumerate(_STEPS)])


def _compact_lgip(at: _Shifted) -> np.ndarray:
    return _COMPACT_CODES.take(_lgip(at))


def _lbp(at: _Shifted) -> np.ndarray:
    """Local binary pattern: whether each neighbour is at least as bright as the centre."""
    return _pack([at(*step) >= at(0, 0) for step in _STEPS])


def _lgp(at: _Shifted) -> np.ndarray:
    """Local gradient pattern: whether each neighbour's contrast is at least the eight's mean."""
    contrasts = [np.abs(at(*step) - at(0, 0)) for step in _STEPS]
    total = sum(contrasts)
    return _pack([8 * contrast >= total for contrast in contrasts])


_PATTERNS = {
    "lgip": (_lgip, 256),
    "lgip37": (_compact_lgip, 37),
    "lbp": (_lbp, 256),
    "lgp": (_lgp, 256),
}
DESCRIPTORS = (*_PATTERNS, GRADIENT)


def descriptor_length(size: int, descriptor: str, grid: int) -> int:
    """How many numbers describe a crop of `size` pixels a side. Refuses impossible options."""
    if descriptor == GRADIENT:
        return 2 * size * size
    if descriptor not in _PATTERNS:
        raise InputError(f"unknown descriptor {descriptor!r}; choose from {', '.join(DESCRIPTORS)}")
    finest = min(MAX_GRID, size)
    if not isinstance(grid, int | np.integer) or not 1 <= grid <= finest:
        raise InputError(f"a grid has 1 to {finest} subregions a side, not {grid!r}")
    return grid * grid * _PATTERNS[descriptor][1]


def describe(crops: np.ndarray, descriptor: str, grid: int) -> np.ndarray:
    """N×D float32 features of N×S×S uint8 crops.

    A pattern gives one histogram for each of grid×grid subregions, row by row. Each sums to 1
    before its square root is taken, which makes Euclidean distance the Hellinger distance.
    "gradient" is Pawelczyk and Kawulok's baseline, Sobel x then Sobel y, and ignores `grid`.
    """
    if crops.dtype != np.uint8 or crops.ndim != 3 or crops.shape[1] != crops.shape[2]:
        raise InputError(f"crops must be N×S×S uint8, not {crops.shape} {crops.dtype}")
    length = descriptor_length(crops.shape[1], descriptor, grid)
    features = np.empty((len(crops), length), np.float32)
    for start in range(0, len(crops), _BATCH):
        at = _shifter(crops[start : start + _BATCH])
        if descriptor == GRADIENT:
            batch = _gradients(at)
        else:
            pattern, bins = _PATTERNS[descriptor]
            batch = _root_histograms(pattern(at), bins, grid)
        features[start : start + _BATCH] = batch.reshape(-1, length)
    return features


def _gradients(at: _Shifted) -> np.ndarray:
    """N×2×S×S Sobel responses in [-1, 1]."""
    sobels = [
        _smoothed(at, y, x, (y, x)) - _smoothed(at, -y, -x, (y, x)) for y, x in ((0, 1), (1, 0))
    ]
    return np.moveaxis(np.stack(sobels), -1, 0) / np.float32(4 * 255)


def _root_histograms(codes: np.ndarray, bins: int, grid: int) -> np.ndarray:
    """N×grid²×bins, from S×S×N codes."""
    size, _, count = codes.shape
    widths = np.diff(np.arange(grid + 1) * size // grid)
    band = np.repeat(np.arange(grid), widths)
    subregion = band[:, None] * grid + band
    slots = subregion[..., None] * bins + np.arange(count) * (grid * grid * bins)
    slots += codes
    counts = np.bincount(slots.ravel(), minlength=count * grid * grid * bins)
    shares = counts.astype(np.float32).reshape(count, grid * grid, bins)
    shares /= np.outer(widths, widths).astype(np.float32).reshape(-1, 1)
    return np.sqrt(shares, out=shares)

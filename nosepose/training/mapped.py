"""Handing data to another process without copying the pixel cache into it."""

import io
import pickle
from functools import cache
from typing import Any

import numpy as np


def dumps(value: object) -> bytes:
    """A pickle in which each view of a mapped file is only its place in that file."""
    stream = io.BytesIO()
    _Pickler(stream, pickle.HIGHEST_PROTOCOL).dump(value)
    return stream.getvalue()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray) or not value.size:
            return NotImplemented
        whole = value
        while isinstance(whole.base, np.ndarray):
            whole = whole.base
        if not isinstance(whole, np.memmap) or whole.mode != "r":
            return NotImplemented
        offset = whole.offset + value.ctypes.data - whole.ctypes.data
        return _view, (str(whole.filename), offset, value.shape, value.dtype, value.strides)


def _view(
    path: str, offset: int, shape: tuple[int, ...], dtype: np.dtype, strides: tuple[int, ...]
) -> np.ndarray:
    return np.ndarray(shape, dtype, _file(path), offset, strides)


@cache  # a detector has a view for each of its scenes
def _file(path: str) -> np.memmap:
    return np.memmap(path, mode="r")

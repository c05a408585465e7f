"""A plot of each nose's angles over time."""

import warnings
from array import array
from collections import defaultdict
from pathlib import Path

import numpy as np

from nosepose.files import replacing
from nosepose.geometry.rotations import AXES
from nosepose.media.signature import SIGNATURE

_MOST_IN_LEGEND = 10  # as many as there are colours
_SIGNS = ("+ to image left", "+ up", "+ clockwise")


class AnglePlot:
    def __init__(self) -> None:
        # Frame, time and angles as packed floats: 2 MB for an hour of one person.
        self._tracks: defaultdict[int, array[float]] = defaultdict(lambda: array("f"))
        self._end = 0.0

    def add(self, frame: int, time: float, ids: np.ndarray, angles: np.ndarray) -> None:
        self._end = time
        for nose, pose in zip(ids.tolist(), angles.tolist(), strict=True):
            self._tracks[nose].extend([frame, time, *pose])

    def save(self, path: Path, title: str, joined: bool = True) -> None:
        """`joined` draws lines, broken where a nose is away; otherwise dots."""
        from matplotlib.figure import Figure  # slow to import

        figure = Figure(figsize=(10, 6), layout="constrained")
        panels = figure.subplots(len(AXES), sharex=True)
        for nose, values in sorted(self._tracks.items()):
            rows = np.array(values).reshape(-1, 2 + len(AXES))
            rows = np.insert(rows, np.flatnonzero(np.diff(rows[:, 0]) > 1) + 1, np.nan, axis=0)
            for panel, angles in zip(panels, rows[:, 2:].T, strict=True):
                style = "-" if joined else "."
                panel.plot(rows[:, 1], angles, style, lw=1.2, ms=2, label=f"id {nose}")
        for panel, axis, sign in zip(panels, AXES, _SIGNS, strict=True):
            panel.set_ylabel(f"{axis} (°)\n{sign}")
            panel.grid(alpha=0.3)
        panels[-1].set(xlabel="time (s)", xlim=(0, self._end or 1))
        panels[0].set_title(title if self._tracks else f"{title}: no nose", parse_math=False)
        if joined and 0 < len(self._tracks) <= _MOST_IN_LEGEND:
            figure.legend(handles=panels[0].lines, loc="outside right upper")
        with replacing(path) as scratch, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # a title in another script
            figure.savefig(scratch, dpi=110, metadata={"Comment": SIGNATURE})

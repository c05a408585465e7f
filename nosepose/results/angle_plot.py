"""A plot of each nose's angles over time."""

import math
import warnings
from array import array
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nosepose.files import replacing
from nosepose.geometry.rotations import AXES
from nosepose.media.signature import SIGNATURE
from nosepose.results.gestures import KINDS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NAMED = 40  # ids with a colour of their own; the others, seen least, are grey
_LEGEND_ROWS = 21
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (4, 1, 1, 1)))
_SIGNS = ("+ to image left", "+ up", "+ clockwise")
_ROW = 2 + len(AXES)


class AnglePlot:
    def __init__(self, end: float = 0) -> None:
        # Frame, time and angles as packed floats: 2 MB for an hour of one person.
        self._tracks: defaultdict[int, array[float]] = defaultdict(lambda: array("f"))
        self._marks: defaultdict[tuple[int, str], list[tuple[float, float]]] = defaultdict(list)
        self._end = end

    def add(self, frame: int, time: float, ids: np.ndarray, angles: np.ndarray) -> None:
        self._end = time
        for nose, pose in zip(ids.tolist(), angles.tolist(), strict=True):
            self._tracks[nose].extend([frame, time, *pose])

    def add_series(
        self, nose: int, frames: np.ndarray, times: np.ndarray, angles: np.ndarray
    ) -> None:
        if len(frames):
            self._tracks[nose].frombytes(np.c_[frames, times, angles].astype("f").tobytes())

    def mark(self, nose: int, kind: str, start: float, end: float) -> None:
        """Shade a "nod" on the pitch, or a "shake" on the yaw, in that id's colour."""
        self._marks[nose, kind].append((start, end))

    def save(self, path: Path, title: str, joined: bool = True) -> None:
        figure = self.figure(title, joined)
        with replacing(path) as scratch, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # a title in another script
            figure.savefig(scratch, dpi=110, metadata={"Comment": SIGNATURE})

    def figure(self, title: str, joined: bool = True) -> "Figure":
        """`joined` draws lines, broken where a nose is away; otherwise dots."""
        from matplotlib.collections import PolyCollection  # slow to import
        from matplotlib.figure import Figure
        from matplotlib.patches import Patch

        figure = Figure(figsize=(10, 6), layout="constrained")
        panels = figure.subplots(len(AXES), sharex=True)
        styles, others = self._styles(), {"color": "0.75", "zorder": 1}
        legend, more = {}, f"{len(self._tracks) - len(styles)} more"
        for nose in sorted(self._tracks, key=lambda nose: (nose not in styles, nose)):
            rows = np.array(self._tracks[nose]).reshape(-1, _ROW)
            rows = np.insert(rows, np.flatnonzero(np.diff(rows[:, 0]) > 1) + 1, np.nan, axis=0)
            away = np.r_[True, np.isnan(rows[:, 0]), True]
            alone = away[:-2] & away[2:]  # as under a pulsed lamp: no line would show these
            dots = {"marker": ".", "markevery": alone} if alone.any() else {}
            style = styles.get(nose, others) | (dots if joined else {"ls": "", "marker": "."})
            for panel, angles in zip(panels, rows[:, 2:].T, strict=True):
                (line,) = panel.plot(rows[:, 1], angles, lw=1.2, ms=2, **style)
            legend[f"id {nose}" if nose in styles else more] = line
        for (nose, kind), spans in self._marks.items():
            rows = np.array(self._tracks[nose]).reshape(-1, _ROW)
            times, angles = rows[:, 1], rows[:, 2 + KINDS[kind]]
            starts, ends = np.array(spans).T
            # Only as tall as the movement, so that it is plain whose it is.
            bounds = np.c_[times.searchsorted(starts, "right") - 1, times.searchsorted(ends) + 1]
            parts = [angles[max(first, 0) : last] for first, last in bounds]
            lows, highs = np.array([(part.min() - 1, part.max() + 1) for part in parts]).T
            corners = np.array([(starts, lows), (ends, lows), (ends, highs), (starts, highs)])
            colour = styles.get(nose, others)["color"]
            shades = PolyCollection(list(corners.transpose(2, 0, 1)), color=colour, alpha=0.3)
            panels[KINDS[kind]].add_collection(shades)
        for kind in {kind for _, kind in self._marks}:
            shade = Patch(color="0.5", alpha=0.3, label=f"{kind}s")
            panels[KINDS[kind]].legend(handles=[shade], loc="upper right", fontsize="small")
        for panel, axis, sign in zip(panels, AXES, _SIGNS, strict=True):
            panel.set_ylabel(f"{axis} (°)\n{sign}")
            panel.grid(alpha=0.3)
        panels[-1].set(xlabel="time (s)", xlim=(0, self._end or 1))
        panels[0].set_title(title if self._tracks else f"{title}: no nose", parse_math=False)
        if joined and legend:
            columns = math.ceil(len(legend) / _LEGEND_ROWS)
            figure.legend(legend.values(), legend, loc="outside right upper", ncols=columns)
        return figure

    def _styles(self) -> dict[int, dict[str, Any]]:
        """Over ten colours are hard to tell apart, so from there on the dashes differ too."""
        from matplotlib import colormaps

        longest = sorted(self._tracks, key=lambda nose: -len(self._tracks[nose]))[:_MOST_NAMED]
        further = colormaps["turbo"](np.arange(_MOST_NAMED - 10) * 0.618 % 1)  # well spread
        colours = [*map(colormaps["tab10"], range(10)), *map(tuple, further * [0.8, 0.8, 0.8, 1])]
        return {
            nose: {"color": colours[place], "ls": _DASHES[place // 10]}
            for place, nose in enumerate(sorted(longest))
        }

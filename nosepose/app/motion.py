"""A video as the page shows it: its summary, and a plot that can be read on a phone."""

import math
from array import array
from collections.abc import Hashable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nosepose.geometry.rotations import AXES
from nosepose.results.angle_plot import AnglePlot
from nosepose.results.schema import Row
from nosepose.results.summary import Summary
from nosepose.results.tables import save_csv
from nosepose.results.terminal import printable

_COLUMNS = ("frame", "time", "id", *AXES)
_INCHES, _DPI = 4.3, 240
_LEGEND_COLUMNS, _LEGEND_ROW_INCHES = 4, 0.22


class Timeline(NamedTuple):
    path: Path
    panels: list[float]
    """Their left, top, width and height, as percentages of the picture's."""
    end: float
    """Seconds."""


class Motion(NamedTuple):
    people: list[dict[Hashable, Any]]
    """The rows of `nosepose summary`."""
    summary: Path
    plot: Path
    timeline: Timeline


class Angles:
    """As little of a video's rows as its summary needs."""

    def __init__(self) -> None:
        self._values = array("d")

    def add(self, row: Row) -> None:
        self._values.extend(math.nan if row.get(c) is None else row[c] for c in _COLUMNS)

    def motion(self, source: str, folder: Path) -> Motion:
        import pandas as pd  # slow to import

        table = pd.DataFrame(np.reshape(self._values, (-1, len(_COLUMNS))), columns=_COLUMNS)
        summary = Summary(table.round(4).assign(source=source))  # as in the table's file
        people, plot = summary.people.to_dict("records"), summary.angle_plots[source]
        save_csv(listed := folder / "summary.csv", people)
        plot.save(plotted := folder / "angles.png", printable(source))
        return Motion(people, listed, plotted, _timeline(plot, folder / "timeline.png"))


def _timeline(plot: AnglePlot, path: Path) -> Timeline:
    """The same figure, made small so that its text is large, with its legends out of the way."""
    figure = plot.figure("")
    (beside,) = figure.legends
    names, rows = [text.get_text() for text in beside.get_texts()], 0
    beside.remove()
    if len(names) > 1:
        lines, rows = beside.get_lines(), math.ceil(len(names) / _LEGEND_COLUMNS)
        figure.legend(
            lines, names, loc="outside lower center", ncols=_LEGEND_COLUMNS, columnspacing=1
        )
    for panel in figure.axes:
        if shaded := panel.get_legend():
            panel.set_title(
                f"shaded: {shaded.get_texts()[0].get_text()}", loc="right", size=9, pad=3
            )
            shaded.remove()
    figure.set_size_inches(_INCHES, _INCHES + rows * _LEGEND_ROW_INCHES)
    figure.savefig(path, dpi=_DPI)
    top, bottom = (figure.axes[index].get_position() for index in (0, -1))
    panels = [100 * share for share in (top.x0, 1 - top.y1, top.width, top.y1 - bottom.y0)]
    return Timeline(path, panels, figure.axes[-1].get_xlim()[1])

"""How each person in a result table moved. docs/motion.md defines the columns."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

import numpy as np

from nosepose.errors import InputError
from nosepose.geometry.rotations import AXES, angles_to_rotations, geodesic_degrees, wrap_degrees
from nosepose.results.angle_plot import AnglePlot
from nosepose.results.free_names import FreeNames
from nosepose.results.gestures import KINDS, Gesture, gestures_in
from nosepose.results.reading import Recording, Series, Tables, read_recordings
from nosepose.results.terminal import printable

if TYPE_CHECKING:
    from pandas import DataFrame

FACING = 15
"""Degrees from straight ahead within which a head is turned towards the camera."""
PEOPLE_COLUMNS = (
    *("source", "id", "start", "end", "seconds_seen", "seconds_facing"),
    *(f"{axis}_{measure}" for axis in AXES for measure in ("mean", "min", "max", "range")),
    *("speed_mean", "speed_max", "nods", "shakes"),
)
GESTURE_COLUMNS = ("source", "id", *Gesture._fields)
_TYPES = {"source": object, "kind": object} | dict.fromkeys(
    ("id", "nods", "shakes", "swings"), "Int64"
)


class Summary:
    """The motion in result tables: DataFrames, files, or folders of CSVs. Photos are left out.

    Args:
        tables: One table or several.
        facing: Degrees from straight ahead within which a head is turned towards the camera.
    """

    def __init__(self, tables: Tables, *, facing: float = FACING) -> None:
        if not (isinstance(facing, int | float | np.number) and 0 < facing <= 180):
            raise InputError(f"facing is {facing!r}; give an angle above 0 and up to 180 degrees")
        self._facing: float = facing
        self._recordings: list[tuple[Recording, dict[int, list[Gesture]]]] = [
            (recording, {person: gestures_in(s) for person, s in recording.people.items()})
            for recording in read_recordings(tables)
        ]

    @cached_property
    def people(self) -> "DataFrame":
        """A row for each source and id. A video of nobody has one without an id."""
        return _table(self._people(), PEOPLE_COLUMNS)

    @cached_property
    def gestures(self) -> "DataFrame":
        """A row for each nod and shake."""
        rows = (
            {"source": recording.source, "id": person, **gesture._asdict()}
            for recording, found in self._recordings
            for person, gestures in found.items()
            for gesture in gestures
        )
        return _table(rows, GESTURE_COLUMNS)

    @property
    def angle_plots(self) -> dict[str, AnglePlot]:
        """For each source, with its nods and shakes marked."""
        return {each.source: _plot(each, gestures) for each, gestures in self._recordings}

    def plot(self, folder: str | os.PathLike[str]) -> dict[str, Path]:
        """Plot each source's angles with its nods and shakes marked; returns the PNG files."""
        paths: dict[str, Path] = {}
        free = FreeNames(tag=".motion")
        for source, plot in self.angle_plots.items():
            stem = re.sub(r"[^\w.-]+", "_", PureWindowsPath(source).stem).strip(".")
            paths[source] = free.like(Path(folder, f"{stem or 'video'}.png"))
            plot.save(paths[source], printable(source))
        return paths

    def _people(self) -> Iterator[dict[str, Any]]:
        unseen = {"seconds_seen": 0, "seconds_facing": 0, "nods": 0, "shakes": 0}
        for (source, _, people), gestures in self._recordings:
            if not people:
                yield {"source": source, **unseen}
            for person, series in people.items():
                seen = len(series.times) > 0
                measures = _measures(series, gestures[person], self._facing) if seen else unseen
                yield {"source": source, "id": person, **measures}


def _measures(series: Series, gestures: list[Gesture], facing: float) -> dict[str, Any]:
    _, times, durations, angles = series
    rotations = angles_to_rotations(np.nan_to_num(angles))
    faces = rotations[:, 2, 2] >= np.cos(np.radians(facing)) - 1e-12
    row = {"start": times[0], "end": times[-1] + durations[-1], "seconds_seen": durations.sum()}
    row["seconds_facing"] = durations[faces].sum()

    weights = durations if durations.any() else None
    # Counted from their circular mean, the angles of a head upside down do not wrap around.
    middle = np.angle(np.exp(1j * np.radians(angles)).sum(0), deg=True)
    for axis, angle in zip(AXES, (middle + wrap_degrees(angles - middle)).T, strict=True):
        row[f"{axis}_mean"] = wrap_degrees(np.average(angle, weights=weights))
        row[f"{axis}_min"], row[f"{axis}_max"] = wrap_degrees([angle.min(), angle.max()])
        row[f"{axis}_range"] = np.ptp(angle)

    unbroken = np.ones(len(times), bool)
    unbroken[[part.start for part in series.stretches()]] = False
    turns = geodesic_degrees(rotations[:-1], rotations[1:])[unbroken[1:]]
    steps = np.diff(times)[unbroken[1:]]
    if len(steps):
        row["speed_mean"], row["speed_max"] = turns.sum() / steps.sum(), (turns / steps).max()

    for kind, index in KINDS.items():
        count = sum(gesture.kind == kind for gesture in gestures)
        row[f"{kind}s"] = None if np.isnan(angles[0, index]) else count
    return row


def _plot(recording: Recording, gestures: dict[int, list[Gesture]]) -> AnglePlot:
    plot = AnglePlot(recording.end)
    for person, series in recording.people.items():
        plot.add_series(person, series.frames, series.times, series.angles)
        for gesture in gestures[person]:
            plot.mark(person, gesture.kind, gesture.start, gesture.end)
    return plot


def _table(rows: Iterable[dict[str, Any]], columns: tuple[str, ...]) -> "DataFrame":
    import pandas as pd  # slow to import

    types = {column: _TYPES.get(column, "float64") for column in columns}
    return pd.DataFrame(rows, columns=columns, dtype=object).astype(types).round(2)

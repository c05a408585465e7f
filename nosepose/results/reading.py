"""Reading the videos' rows of result tables back, as each person's angles over time."""

import json
import math
import os
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from nosepose.errors import InputError
from nosepose.files import checked_size, identity
from nosepose.geometry.rotations import AXES
from nosepose.media.photos import PHOTO_SUFFIXES, find_files
from nosepose.media.video import VIDEO_SUFFIXES
from nosepose.results.csv_rows import read_rows
from nosepose.results.tables import unguard

if TYPE_CHECKING:
    from pandas import DataFrame

Table: TypeAlias = "DataFrame | str | os.PathLike[str]"
Tables: TypeAlias = "Table | Iterable[Table]"
"""Result tables, their CSV or JSON files, or folders of those."""

LONGEST_STEP = 0.25
"""Seconds between two poses from which there is a gap, unless the video's frames are as rare."""
_NUMBERS = ("frame", "time", "id", *AXES)
_OPENFACE = ("frame", "timestamp", "face_id", "pose_Ry", "pose_Rx", "pose_Rz", "success")
_COLUMNS = tuple(dict.fromkeys(("source", *_NUMBERS, *_OPENFACE)))
_ADVICE = "give a table that `nosepose predict` or `camera` wrote"

_Row = tuple[str, list[float]]


class Series(NamedTuple):
    """One id in the frames where it has a pose; there may be none."""

    frames: np.ndarray
    times: np.ndarray
    durations: np.ndarray
    """Seconds for which each frame stands."""
    angles: np.ndarray
    """N×3, with a column of NaN for an angle that the model does not predict."""

    def stretches(self) -> Iterator[slice]:
        """The parts between gaps. A few missed frames are no gap."""
        longest = np.maximum(LONGEST_STEP, 1.5 * self.durations[:-1])
        gaps = (np.flatnonzero(np.diff(self.times) > longest) + 1).tolist()
        return map(slice, [0, *gaps], [*gaps, len(self.times)])


class Recording(NamedTuple):
    source: str
    end: float
    """The time of its last frame."""
    people: dict[int, Series]


def read_recordings(tables: Tables) -> list[Recording]:
    """A source that is in several tables, as a camera may be, gets each table's name before it."""
    read = [(name, _recordings(rows, name)) for name, rows in _named_rows(tables)]
    found = [(name, recording) for name, recordings in read for recording in recordings]
    if read and not found:
        names = read[0][0] + f" and {len(read) - 1} more" * (len(read) > 1)
        raise InputError(f"{names}: no rows of a video; photos have no motion to summarise")
    counts = Counter(recording.source for _, recording in found)
    return [r._replace(source=f"{n}: {r.source}") if counts[r.source] > 1 else r for n, r in found]


def _named_rows(tables: Tables) -> Iterator[tuple[str, Iterator[_Row]]]:
    """Each file once."""
    import pandas as pd  # slow to import

    one = isinstance(tables, pd.DataFrame | str | os.PathLike) or not isinstance(tables, Iterable)
    seen = set()
    several: Any = [tables] if one else tables
    for number, table in enumerate(several, 1):
        if isinstance(table, pd.DataFrame):
            name = "the table" if one else f"table {number}"
            yield name, _dataframe_rows(table, name)
        elif isinstance(table, str | os.PathLike):
            for path in table_files(Path(table)):
                rows = _file_rows(path)
                if identity(path) not in seen:
                    seen.add(identity(path))
                    yield str(path), rows
        else:
            raise InputError(f"a {type(table).__name__} is no table; give a DataFrame or a path")


def table_files(path: Path) -> list[Path]:
    """A folder stands for its CSV files, as OpenFace's format has one for each input."""
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises if it may not look)
        return [path]
    if not (found := find_files(path, {".csv"}, _unreadable)):
        raise InputError(f"{path}: no CSV tables in this folder or below it")
    return found


def _unreadable(error: OSError) -> None:
    raise InputError(f"{error.filename}: cannot be searched: {error.strerror}")


def _file_rows(path: Path) -> Iterator[_Row]:
    checked_size(path, "table")
    if path.suffix.lower() in VIDEO_SUFFIXES | PHOTO_SUFFIXES:
        raise InputError(f"{path}: is no table; first run `nosepose predict` on it with --out")
    return _json_rows(path) if path.suffix.lower() == ".json" else _csv_rows(path)


def _csv_rows(path: Path) -> Iterator[_Row]:
    needed = None
    for row in read_rows(path, "frame", _COLUMNS, results=True):
        needed = needed or _needed(row.columns, path)
        if row.cells.get("frame", "").strip().lower() != "frame":  # tables joined end to end
            source = unguard(row.cells.get("source", path.name))
            yield source, _in_our_terms([row.number(column) for column in needed])


def _json_rows(path: Path) -> Iterator[_Row]:
    import pandas as pd

    def needed(row: dict[str, Any]) -> dict[str, Any]:  # landmarks would take 20 times the memory
        return {column: row[column] for column in _COLUMNS if column in row}

    try:
        rows = json.loads(path.read_bytes(), object_hook=needed)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InputError(f"{path}: not a list of rows; {_ADVICE}")
    return _dataframe_rows(pd.DataFrame(rows, dtype=object), str(path)) if rows else iter(())


def _dataframe_rows(table: "DataFrame", name: str) -> Iterator[_Row]:
    import pandas as pd

    needed = _needed(list(table.columns), name)
    numbers = np.empty((len(table), len(needed)))
    for column, values in zip(needed, numbers.T, strict=True):
        try:
            values[:] = pd.to_numeric(table[column]).to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name}: {column} must hold numbers: {error}") from None
    sources = table.get("source", [Path(name).name] * len(table))
    return ((str(s), _in_our_terms(row.tolist())) for s, row in zip(sources, numbers, strict=True))


def _needed(present: Sequence[str], name: object) -> tuple[str, ...]:
    needed = _OPENFACE if "timestamp" in present and "time" not in present else _NUMBERS
    if missing := [column for column in needed if column not in present]:
        raise InputError(f"{name}: no column named {' or '.join(missing)}; {_ADVICE}")
    return needed


def _in_our_terms(numbers: list[float]) -> list[float]:
    if len(numbers) == len(_NUMBERS):
        return numbers
    frame, time, person, *radians, success = numbers
    yaw, down, roll = map(math.degrees, radians) if success else [math.nan] * 3
    return [frame - 1, time, person, yaw, -down, roll]


def _recordings(rows: Iterable[_Row], name: str) -> list[Recording]:
    sources: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
    for source, numbers in rows:
        sources[source].extend(numbers)
    recordings = []
    for source, values in sources.items():
        table = np.frombuffer(values).reshape(-1, len(_NUMBERS))
        table = table[~np.isnan(table[:, :2]).all(1)]  # photos have neither frame nor time
        if table[:, :2].any():  # or, in OpenFace's format, only the first
            table = table[np.lexsort((table[:, 2], table[:, 0]))]
            _check(table, f"{name}: {source}")
            recordings.append(_recording(source, table))
    if not sources:
        raise InputError(f"{name}: has no rows; {_ADVICE}")
    return recordings


def _check(table: np.ndarray, place: str) -> None:
    """The rows are in the order of their frames and ids."""
    (frames, times, ids), angles = table[:, :3].T, table[:, 3:]
    posed = ~np.isnan(angles).all(1)
    same_frame, later = np.diff(frames, prepend=np.nan) == 0, np.diff(times, prepend=-np.inf) > 0
    marks = "check that a spreadsheet has kept the decimals"
    faults = {
        "lacks its number or its time": ~np.isfinite(frames + times),
        "has a pose without a whole number for its id": (posed | ~np.isnan(ids)) & (ids % 1 != 0),
        f"has an angle beyond ±180°; {marks}": (np.abs(angles) > 180).any(1),
        "has two rows for one id; give each run its own table or source": (
            same_frame & (np.diff(ids, prepend=np.nan) == 0)
        ),
        f"is no later than the frame before it; {marks}": ~same_frame & ~later,
    }
    for fault, rows in faults.items():
        if rows.any():
            frame, time = (f"{n:.10g}".replace("nan", "?") for n in table[rows.argmax(), :2])
            raise InputError(f"{place}: frame {frame}, at {time} s, {fault}")


def _recording(source: str, table: np.ndarray) -> Recording:
    frames, first, of_row = np.unique(table[:, 0], return_index=True, return_inverse=True)
    steps = np.diff(table[first, 1]) / np.diff(frames)
    usual = np.median(steps) if len(steps) else 0
    # Across a damaged stretch, or a camera's silence, nobody is seen.
    steps = np.where(steps > max(LONGEST_STEP, 2 * usual), usual, steps)
    durations = np.append(steps, steps[-1] if len(steps) else 0)
    known = ~np.isnan(table[:, 3:])
    posed = known.any(1) & (known == known.any(0)).all(1)
    order = np.argsort(table[:, 2], kind="stable")[: np.count_nonzero(~np.isnan(table[:, 2]))]
    ids, starts = np.unique(table[order, 2], return_index=True)
    people = {}
    for person, rows in zip(ids.astype(int).tolist(), np.split(order, starts)[1:], strict=True):
        rows = rows[posed[rows]]
        own = table[rows]
        people[person] = Series(own[:, 0], own[:, 1], durations[of_row[rows]], own[:, 3:])
    return Recording(source, table[-1, 1].item(), people)

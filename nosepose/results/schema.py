"""The result table's columns: their names, their order and where their values come from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nosepose.errors import InputError
from nosepose.geometry.rotations import AXES
from nosepose.inference.poses import Poses
from nosepose.results import openface
from nosepose.results.tables import BOX_COLUMNS
from nosepose.tracking.quality import face_quality
from nosepose.tracking.tracker import TrackedFrame

if TYPE_CHECKING:
    from pandas import DataFrame

Row = dict[str, Any]
FORMATS = ("nosepose", "openface")


class Field(NamedTuple):
    """The columns that one array fills."""

    columns: tuple[str, ...]
    values: Callable[[Any, Poses], np.ndarray]
    """From a picture and its poses."""
    decimals: int
    shown_decimals: int
    """On a terminal."""
    option: str = ""
    """The switch of `Schema` that adds it, if it is not always there."""


POINT_COLUMNS = tuple(f"point{point}_{axis}" for point in range(68) for axis in "xyz")
FIELDS = (
    Field(("id",), lambda _, poses: poses.ids, 0, 0),
    Field(BOX_COLUMNS, lambda _, poses: poses.boxes, 1, 0),
    Field(("score",), lambda _, poses: poses.scores, 3, 2),
    Field(AXES, lambda _, poses: poses.angles, 2, 1),
    Field(("uncertainty",), lambda _, poses: poses.uncertainty, 1, 1),
    Field(("x_mm", "y_mm", "z_mm"), lambda _, poses: poses.positions, 1, 0, "positions"),
    Field(("quality",), face_quality, 4, 3, "quality"),
    Field(POINT_COLUMNS, lambda _, poses: poses.landmarks(), 1, 1, "landmarks"),
    Field(("nose_visible",), lambda _, poses: poses.nose_visible, 2, 2),
)
_OPENFACE_FIELDS = (
    Field(openface.POSITION_COLUMNS, lambda _, poses: openface.positions(poses), 1, 0),
    Field(openface.ROTATION_COLUMNS, lambda _, poses: openface.angles(poses), 3, 3),
    Field(openface.POINT_COLUMNS, lambda _, poses: openface.points(poses), 1, 1, "landmarks"),
)
_OPENFACE_EXTRAS = tuple(field for field in FIELDS if field.option in ("positions", "quality"))
_WHOLE_NUMBERS = {"frame": "Int64", "id": "Int64", "face_id": "Int64", "success": "Int64"}
_PLACE = ("source", "frame", "time")
ALL_COLUMNS = (*_PLACE, *(column for field in FIELDS for column in field.columns))
CORE_COLUMNS = ALL_COLUMNS[: ALL_COLUMNS.index("uncertainty") + 1]
"""Those of every result table, whichever version wrote it."""


@dataclass(frozen=True)
class Schema:
    positions: bool = False
    quality: bool = False
    landmarks: bool = False
    _: KW_ONLY
    format: str = FORMATS[0]
    """Rows always hold our own columns. With "openface" they also hold what `formatted` needs."""

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise InputError(f"format is {self.format!r}; give {' or '.join(FORMATS)}")

    @cached_property
    def columns(self) -> tuple[str, ...]:
        if self.format == "openface":
            return openface.FIRST_COLUMNS + self._columns_of(_OPENFACE_FIELDS + _OPENFACE_EXTRAS)
        return _PLACE + self._nose_columns

    def columns_for(self, sources: int) -> tuple[str, ...]:
        """OpenFace has a file for each input. Several in one table are told apart at its end."""
        return self.columns + ("source",) * (sources > 1 and "source" not in self.columns)

    def formatted(self, rows: Iterable[Row]) -> Iterable[Row]:
        """As they are to be written."""
        if self.format == "openface":
            return (openface.converted(row, self.columns) for row in rows)
        return rows

    def rows(self, rgb: np.ndarray, poses: Poses, **place: object) -> list[Row]:
        """A row a nose, or one that only holds the `place`: where the picture is from."""
        parts = (values.round(field.decimals).tolist() for field, values in self._of(rgb, poses))
        noses = (chain.from_iterable(nose) for nose in zip(*parts, strict=True))
        return [place | dict(zip(self._nose_columns, n, strict=True)) for n in noses] or [place]

    def frame_rows(self, source: str, frame: TrackedFrame) -> list[Row]:
        return self.rows(frame.rgb, frame.poses, source=source, frame=frame.index, time=frame.time)

    def table(self, rows: Iterable[Row], sources: int = 1) -> "DataFrame":
        """With the values that a file of these rows would hold."""
        import pandas as pd  # slow to import; the commands do without

        columns = self.columns_for(sources)
        types = {c: _WHOLE_NUMBERS.get(c, "float64") for c in columns if c != "source"}
        # Names stay objects, since Arrow's strings refuse those that are not valid UTF-8.
        table = pd.DataFrame(self.formatted(rows), columns=columns, dtype=object)
        return table.astype(types).round(4)

    def noses(self, poses: Poses) -> "DataFrame":
        """A row a nose from `id` on, not rounded."""
        import pandas as pd

        parts = [pd.DataFrame(values, columns=f.columns) for f, values in self._of(None, poses)]
        return pd.concat(parts, axis="columns")

    @property
    def _fields(self) -> list[Field]:
        return self._chosen(FIELDS + _OPENFACE_FIELDS * (self.format == "openface"))

    def _chosen(self, fields: Sequence[Field]) -> list[Field]:
        return [field for field in fields if not field.option or getattr(self, field.option)]

    def _columns_of(self, fields: Sequence[Field]) -> tuple[str, ...]:
        return tuple(column for field in self._chosen(fields) for column in field.columns)

    @cached_property
    def _nose_columns(self) -> tuple[str, ...]:
        return self._columns_of(self._fields)

    def _of(self, rgb: np.ndarray | None, poses: Poses) -> Iterable[tuple[Field, np.ndarray]]:
        for field in self._fields:
            yield field, field.values(rgb, poses).reshape(-1, len(field.columns))

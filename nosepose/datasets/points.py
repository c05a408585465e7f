"""Tables of 3D landmarks, a row per point: one face's labels, or a mean shape."""

import math
from pathlib import Path

import numpy as np

from nosepose.alignment.shapes import (
    NOSE_TIP,
    OUTER_EYE_CORNERS,
    POINT_COUNTS,
    shipped_shape,
    similarity_fit,
    with_points,
)
from nosepose.errors import InputError
from nosepose.geometry.boxes import face_size
from nosepose.results.csv_rows import read_rows
from nosepose.results.tables import save_csv

COLUMNS = ("x", "y", "z")


def read_points(table: str | Path) -> np.ndarray:
    """66×3 or 68×3 in the iBUG order: x right, y down, z away."""
    table = Path(table).expanduser()
    rows = []
    for row in read_rows(table, "x", COLUMNS):
        rows.append([row.number(column) for column in COLUMNS])
        if any(map(math.isnan, rows[-1])):
            raise row.error("a point needs all of x, y and z")
    if len(rows) not in POINT_COUNTS:
        raise InputError(f"{table}: has {len(rows)} points; give 66 or 68, one in each row")
    points = np.array(rows)
    if is_flat(points):
        raise InputError(f"{table}: these points are flat or coincide; give a face in 3D")
    # No rotation undoes a mirrored axis, so a wrong sign would only show as a large error.
    if is_inside_out(points):
        raise InputError(
            f"{table}: this face is inside out; x must grow to the right, y downwards and z away "
            "from the camera, and point 0 is on the left of a frontal photo"
        )
    return points


def is_flat(points: np.ndarray) -> bool:
    return not (np.ptp(points[OUTER_EYE_CORNERS], 0).any() and np.ptp(points, 0).all())


def is_inside_out(points: np.ndarray) -> bool:
    """Whether the points would be more like a face with z reversed."""
    both = np.stack([points, points * (1, 1, -1)])
    fitted, _ = similarity_fit(with_points(shipped_shape(), len(points)), both)
    as_given, mirrored = np.linalg.norm(fitted - both, axis=(1, 2))
    return bool(mirrored < as_given)


def read_shape(table: str | Path) -> np.ndarray:
    """A frontal mean shape, whatever its units and origin."""
    points = read_points(table)
    return (points - points[NOSE_TIP]) / face_size(points)


def save_points(table: Path, points: np.ndarray) -> None:
    save_csv(table, [dict(zip(COLUMNS, point, strict=True)) for point in points.tolist()])

"""How the error on AFLW2000 grows when the given nose box is off."""

import numpy as np

from benchmarks.cases.photos import Face, aflw2000_records
from benchmarks.page import markdown_table
from nosepose import NosePose
from nosepose.evaluation.metrics.pose import absolute_errors
from nosepose.geometry.boxes import box_centres, box_sides, squares

_SHIFTS = (0, 0.05, 0.1, 0.2, 0.3)
_SCALES = (0.7, 0.85, 1, 1.2, 1.4)


def section() -> str:
    model, rng, errors = NosePose(), np.random.default_rng(0), []
    shifts, scales = (grid.ravel() for grid in np.meshgrid(_SHIFTS, _SCALES, indexing="ij"))
    for face in map(Face.of, aflw2000_records()):
        direction, side = rng.uniform(0, 2 * np.pi), box_sides(face.nose)
        moves = np.outer(shifts * side, [np.cos(direction), np.sin(direction)])
        poses = model(face.rgb, boxes=squares(box_centres(face.nose) + moves, scales * side))
        errors.append(absolute_errors(poses.angles, face.angles).mean(1))
    means = np.mean(errors, 0).reshape(len(_SHIFTS), -1)
    rows = [
        [f"{s:.0%}", *(f"{e:.2f}°" for e in row)] for s, row in zip(_SHIFTS, means, strict=True)
    ]
    return markdown_table(
        ["Shift, of the box's side", *(f"Size × {scale}" for scale in _SCALES)], rows
    )

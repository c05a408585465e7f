"""The model card's tables: the shipped models' error by yaw, face size and group."""

import csv

import numpy as np

from benchmarks.accuracy.measures import box_outcome, photo_outcome
from benchmarks.cases.photos import Face, aflw2000_records
from benchmarks.folders import DATA
from benchmarks.ours import Ours
from benchmarks.page import markdown_table
from nosepose.datasets.table import read as read_table
from nosepose.geometry.boxes import NOSE_BOX_SIDE, box_sides, scale_boxes
from nosepose.geometry.crops import shrink

COLUMNS = ("Faces", "MAE", "Geodesic", "Uncertainty holds", "Found", "Failed")
AGES = {
    "0–9": ("0-2", "03-Sep"),  # a spreadsheet turned two of FairFace's ranges into dates
    "10–19": ("Oct-19",),
    "20–39": ("20-29", "30-39"),
    "40–59": ("40-49", "50-59"),
    "60 and over": ("60-69", "more than 70"),
}
_SIZES = (24, 32, 48, 96)

Groups = list[tuple[str, np.ndarray]]


def _measure(ours: Ours, face: Face) -> list[float]:
    """The values whose means are COLUMNS[1:]."""
    outcome = box_outcome(ours, face) | photo_outcome(ours, face).measures()
    return [outcome[name] for name in ("error", "geodesic", "holds", "found", "failed")]


def _table(title: str, groups: Groups) -> str:
    def cells(rows: np.ndarray) -> list[str]:
        means = rows.mean(0)
        return [
            f"{len(rows):,}",
            *(f"{m:.2f}°" for m in means[:2]),
            *(f"{m:.1%}" for m in means[2:]),
        ]

    return markdown_table([title, *COLUMNS], ([name, *cells(rows)] for name, rows in groups))


def _at_size(face: Face, pixels: int) -> Face:
    scale = min(pixels * NOSE_BOX_SIDE / float(box_sides(face.nose)), 1)
    return face._replace(rgb=shrink(face.rgb, scale), nose=scale_boxes(face.nose, scale))


def _fairface_groups(ours: Ours) -> Groups:
    """On the corpus's validation faces, whose poses and boxes are model-labelled."""
    folder = DATA / "corpus" / "fairface"
    with (folder / "fairface_label_val.csv").open(encoding="utf-8") as stream:
        people = {str(folder / row["file"]): row for row in csv.DictReader(stream)}
    corpus = read_table(DATA / "corpus" / "noses.csv", check_images=False)
    records = [r for r in corpus if r.split == "val" and str(r.picture) in people]
    rows = np.array([_measure(ours, Face.of(record)) for record in records])
    groups: Groups = []
    for column in ("race", "gender", "age"):
        values = np.array([people[str(record.picture)][column] for record in records])
        kinds = AGES if column == "age" else {value: (value,) for value in sorted(set(values))}
        groups += [
            (name.replace("_", " or "), rows[np.isin(values, members)])
            for name, members in kinds.items()
        ]
    return groups


def section() -> str:
    ours, records = Ours(), aflw2000_records()
    versions = ([f, *(_at_size(f, size) for size in _SIZES)] for f in map(Face.of, records))
    clean, *scaled = np.swapaxes([[_measure(ours, f) for f in each] for each in versions], 0, 1)
    band = np.digitize([abs(record.angles[0]) for record in records], [30, 60])
    tables = {
        "AFLW2000 by yaw": [
            *((n, clean[band == i]) for i, n in enumerate(("0–30°", "30–60°", "60–99°"))),
            ("All", clean),
        ],
        "AFLW2000 scaled to a face of": [
            (f"{size} px", rows) for size, rows in zip(_SIZES, scaled, strict=True)
        ],
        "FairFace group": _fairface_groups(ours),
    }
    return "\n\n".join(_table(title, groups) for title, groups in tables.items())

"""Print the model card's tables: the shipped models' error by yaw, face size, cover and group.

python -m benchmarks.model_card
"""

import csv
import os
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from benchmarks.covers import covered
from nosepose import NosePose
from nosepose.datasets import aflw2000, table
from nosepose.datasets.labels import Labels
from nosepose.datasets.records import Record
from nosepose.evaluation.detected_poses import FAILED_BEYOND, FOUND_WITHIN
from nosepose.evaluation.pose_metrics import absolute_errors
from nosepose.geometry.boxes import NOSE_BOX_SIDE, box_centres, box_sides, scale_boxes
from nosepose.geometry.crops import shrink
from nosepose.geometry.rotations import geodesic_degrees

DATA = Path(os.environ.get("NOSEPOSE_DATA", "data"))
COLUMNS = ("Faces", "MAE", "Geodesic", "Uncertainty holds", "Found", "Failed")
AGES = {
    "0–9": ("0-2", "03-Sep"),  # a spreadsheet turned two of FairFace's ranges into dates
    "10–19": ("Oct-19",),
    "20–39": ("20-29", "30-39"),
    "40–59": ("40-49", "50-59"),
    "60 and over": ("60-69", "more than 70"),
}

Change = Callable[[Record, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def measure(model: NosePose, records: list[Record], change: Change | None = None) -> np.ndarray:
    """A row for each face, with the values whose means are COLUMNS[1:]."""
    rows = []
    for record in records:
        rgb, box = record.picture.pixels(), np.array([record.box])
        if change:
            rgb, box = change(record, rgb, box)
        truth, given, found = Labels.of([record]), model(rgb, boxes=box), model(rgb)
        error = geodesic_degrees(given.rotations, truth.rotations)[0]
        distances = np.linalg.norm(box_centres(found.boxes) - box_centres(box), axis=1)
        near = distances.min(initial=np.inf) <= FOUND_WITHIN * box_sides(box)[0] / NOSE_BOX_SIDE
        right = near and (
            geodesic_degrees(found.rotations[distances.argmin()], truth.rotations[0])
            <= FAILED_BEYOND
        )
        mae = absolute_errors(given.angles, truth.angles).mean()
        rows.append([mae, error, error <= given.uncertainty[0], near, not right])
    return np.array(rows, float)


def print_table(title: str, groups: Iterable[tuple[str, np.ndarray]]) -> None:
    print(f"\n| {title} | {' | '.join(COLUMNS)} |\n" + "| --- " * (len(COLUMNS) + 1) + "|")
    for name, rows in groups:
        mae, geodesic, holds, found, failed = rows.mean(0)
        figures = f"{mae:.2f}° | {geodesic:.2f}° | {holds:.1%} | {found:.1%} | {failed:.1%}"
        print(f"| {name} | {len(rows):,} | {figures} |", flush=True)


def with_face_size(pixels: int) -> Change:
    def change(_: Record, rgb: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scale = min(pixels * NOSE_BOX_SIDE / box_sides(box)[0], 1)
        return shrink(rgb, scale), scale_boxes(box, scale)

    return change


def with_covers() -> Change:
    rng = np.random.default_rng(0)
    return lambda record, rgb, box: (
        covered(rgb, aflw2000.landmarks(Path(str(record.picture))), rng),
        box,
    )


def aflw2000_tables(model: NosePose) -> None:
    records = aflw2000.read(DATA / "aflw2000")
    clean = measure(model, records)
    hidden = measure(model, records, with_covers())
    print_table("AFLW2000", [("As it is", clean), ("Eyes and lower face covered", hidden)])
    band = np.digitize(np.abs(Labels.of(records).axis("yaw")), [30, 60])
    names = ("0–30°", "30–60°", "60–99°")
    print_table("Yaw", [(name, clean[band == index]) for index, name in enumerate(names)])
    sizes = (24, 32, 48, 96)
    print_table(
        "Face size", ((f"{n} px", measure(model, records, with_face_size(n))) for n in sizes)
    )


def fairface_tables(model: NosePose) -> None:
    """On the corpus's validation faces, whose poses and boxes are model-labelled."""
    folder = DATA / "corpus" / "fairface"
    with (folder / "fairface_label_val.csv").open(encoding="utf-8") as stream:
        people = {str(folder / row["file"]): row for row in csv.DictReader(stream)}
    corpus = table.read(DATA / "corpus" / "noses.csv", check_images=False)
    records = [r for r in corpus if r.split == "val" and str(r.picture) in people]
    rows = measure(model, records)
    groups: list[tuple[str, np.ndarray]] = []
    for column in ("race", "gender", "age"):
        values = np.array([people[str(record.picture)][column] for record in records])
        kinds = AGES if column == "age" else {value: (value,) for value in sorted(set(values))}
        groups += [
            (name.replace("_", " or "), rows[np.isin(values, members)])
            for name, members in kinds.items()
        ]
    print_table("FairFace group", groups)


if __name__ == "__main__":
    shipped = NosePose()
    aflw2000_tables(shipped)
    fairface_tables(shipped)

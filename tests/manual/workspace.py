"""What the manual's examples take for granted: a reader's files, datasets and variables."""

import shutil

import numpy as np
from PIL import Image

from nosepose import NosePose
from nosepose.alignment import fitting
from nosepose.alignment.shapes import shipped_shape
from nosepose.datasets import table
from nosepose.datasets.labels import Labels
from nosepose.datasets.points import save_points
from nosepose.results.tables import BOX_COLUMNS, save_csv
from nosepose.training.checkpoints import MODEL_FILE, locate
from tests.clips import portrait_frames, write_clip
from tests.datasets import layouts
from tests.support import write_table

CAPS = {"steps": 2, "batch_size": 2, "count": 24, "val": 2, "test": 4, "search_folds": 2}
CAPS |= {"shape_faces": 3, "workers": 0, "augmented_test": 1, "check_every": 2}
SEARCHED = ("descriptors", "grids", "costs", "gammas")


def shrunk(settings):
    """Settings that take a moment."""
    if isinstance(settings, list):
        return list(map(shrunk, settings))
    if not isinstance(settings, dict):
        return settings
    small = {key: shrunk(value) for key, value in settings.items()}
    for key, value in settings.items():
        if key in CAPS and isinstance(value, int):
            small[key] = min(value, CAPS[key])
        elif key in SEARCHED:
            small[key] = value[:1]
    if small.get("shape") == "shipped":  # which is scored only from the 301st face on
        small["shape"] = "build"
    return small


def write_files(folder):
    frames = portrait_frames(4)
    for name in "photo.jpg", "folder/a.jpg", "photos/a.jpg", "frames/1.jpg", "frames/2.jpg":
        (folder / name).parent.mkdir(exist_ok=True)
        Image.fromarray(frames[0]).save(folder / name)
    write_clip(folder / "clip.mp4", frames)

    labels = write_table(folder / "faces", 16)
    header, *lines = labels.read_text().splitlines()
    (folder / "labels.csv").write_text("\nfaces/".join([header, *lines]))
    records = table.read(labels)
    boxes = np.array([record.box for record in records])
    shapes = fitting.landmarks(boxes, Labels.of(records).rotations)
    for record, points in zip(records, shapes, strict=True):
        save_points(record.picture.path.with_suffix(".csv"), points)

    for run in folder / "RUN", folder / "outputs/RUN":
        save_points(run / "mean_shape.csv", shipped_shape())
        (run / MODEL_FILE).parent.mkdir()
        shutil.copy(locate("shipped"), run / MODEL_FILE)

    data = folder / "data"
    layouts.write_afw(data / "afw")
    layouts.write_pointing04(data / "pointing04")
    layouts.write_aflw2000(data / "aflw2000")
    (data / "videos").mkdir()
    shutil.copy(folder / "clip.mp4", data / "videos")
    box = dict(zip(BOX_COLUMNS, NosePose()(frames[0]).boxes[0].tolist(), strict=True))
    save_csv(data / "videos/clip.csv", [{"frame": 0} | box])


def variables():
    first, second = portrait_frames(2)
    poses = NosePose()(first)
    return {
        "rgb": first,
        "first_rgb": first,
        "next_rgb": second,
        "seconds": 0.0,
        "poses": poses,
        "other": poses,
        "box": poses.boxes[0],
    }

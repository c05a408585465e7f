"""Pointing'04 (Gourier, Hall and Crowley 2004): 15 people, each twice in 93 poses."""

import re
from dataclasses import replace
from pathlib import Path
from typing import cast

from nosepose.datasets import table
from nosepose.datasets.records import Angles, Box, PhotoFile, Record
from nosepose.errors import InputError

NOSE_BOXES = Path(__file__).with_name("resources") / "pointing04_noses.csv"
"""Model-labelled by YuNet: the dataset has no nose boxes of its own."""
LAST_TRAINING_PERSON = 10
PHOTO_NAME = re.compile(
    r"person(?:ne)?(?P<shot>(?P<person>\d\d)[12]\d\d)(?P<tilt>[+-]\d+)(?P<pan>[+-]\d+)\.jpg",
    re.IGNORECASE,
)


def read(root: str | Path) -> list[Record]:
    """One record for each row of `root`/noses.csv or, without one, of our own table."""
    root = Path(root).expanduser()
    fix = f"restore it, or delete {root} to have Pointing'04 downloaded again"
    photos = _photos_by_shot(root)
    boxes = root / "noses.csv" if (root / "noses.csv").exists() else NOSE_BOXES
    records = []
    for row in table.read(boxes, check_images=False, check_groups=False):
        listed = cast(PhotoFile, row.picture).path.name
        name = PHOTO_NAME.fullmatch(listed)
        if name is None:
            raise InputError(
                f"{row.origin}: {listed} is not a Pointing'04 name such as "
                "person08123-30+45.jpg; correct or remove the row"
            )
        if name["shot"] not in photos:
            raise InputError(f"{root}: the photo {listed} is missing; {fix}")
        photo, angles = photos[name["shot"]]
        records.append(
            replace(
                row,
                picture=photo,
                angles=angles,
                pan_tilt=True,
                group=f"person{name['person']}",
                split="train" if int(name["person"]) <= LAST_TRAINING_PERSON else "test",
                face_box=_face_box(photo.path.with_suffix(".txt"), fix),
            )
        )
    return records


def _photos_by_shot(root: Path) -> dict[str, tuple[PhotoFile, Angles]]:
    """Copies differ in prefix and folders, but agree on the person, series and image number."""
    photos: dict[str, tuple[PhotoFile, Angles]] = {}
    for path in sorted(root.rglob("*")):
        name = PHOTO_NAME.fullmatch(path.name)
        if name is None or "Front" in path.relative_to(root).parts:  # Front repeats 30 photos
            continue
        photo, angles = PhotoFile(path), (float(name["pan"]), float(name["tilt"]), 0.0)
        first, _ = photos.setdefault(name["shot"], (photo, angles))
        if first != photo and first.fingerprint != photo.fingerprint:
            raise InputError(f"{first} and {photo} differ but have the same number; remove one")
    return photos


def _face_box(label: Path, fix: str) -> Box:
    try:
        _, numbers = label.read_bytes().split(b"Face")
        x, y, width, height = map(int, numbers.split())
    except OSError as error:
        raise InputError(f"{label}: {error.strerror}; {fix}") from error
    except ValueError as error:
        raise InputError(f"{label}: expected 'Face' and four whole numbers; {fix}") from error
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2

"""Tiny seeded datasets in the real layouts, with rendered heads for photos.

Each function fills `root` and returns the labels that it wrote, in our convention.
"""

import csv
import itertools
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from PIL import Image
from scipy.io import savemat

from nosepose.datasets.rendering.renderer import render
from nosepose.geometry.rotations import pan_tilt_to_rotations, rotations_to_angles

FACE_SIZE = 60


class Face(NamedTuple):
    photo: Path
    angles: tuple
    box: tuple
    face_box: tuple


def _face(photo, angles, tip):
    x, y = tip
    return Face(photo, angles, (x - 12, y - 12, x + 12, y + 12), (x - 25, y - 30, x + 25, y + 32))


def _save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, quality=90)


def write_afw(root, photos=12, seed=0):
    """Every third photo has two faces."""
    rng = np.random.default_rng(seed)
    root.mkdir(parents=True, exist_ok=True)
    faces, keys = [], itertools.count()
    with h5py.File(root / "anno.mat", "w", userblock_size=512) as file:

        def store(data, dtype=float):
            return file.create_dataset(f"#refs#/{next(keys)}", data=np.array(data, dtype)).ref

        anno = file.create_dataset("anno", (4, photos), h5py.ref_dtype)
        for index in range(photos):
            path, pixels, cells = root / f"{1000 + index}.jpg", None, []
            for left in (60, 190)[: 1 + (index % 3 == 0)]:
                yaw, look = 15 * int(rng.integers(-6, 7)), int(rng.integers(2**32))
                x, y = (rng.integers(-8, 9, 2) + np.array([left, 64])).tolist()
                pixels = render((yaw, 0, 0), look, (256, 128), (x, y), FACE_SIZE, pixels)
                face = _face(path, (yaw, np.nan, np.nan), (x, y))
                face = face._replace(face_box=(x - 25, y - 30, x + 25, y - 30 + FACE_SIZE / 0.96))
                faces.append(face)
                points = np.full((2, 6), np.nan)
                points[:, 2] = x + 1, y + 1
                corners = np.reshape(face.face_box, (2, 2)).T + 1
                cells.append([store(corners), store([[-yaw], [0], [0]]), store(points)])
            _save(path, pixels)
            anno[0, index] = store([[ord(letter)] for letter in path.name], np.uint16)
            for row, column in enumerate(zip(*cells, strict=True), 1):
                anno[row, index] = store([[cell] for cell in column], h5py.ref_dtype)
    return faces


def write_pointing04(
    root, people=(1, 2, 3, 10, 11, 15), shots=4, seed=0, prefix="person", folder="Person{person:02}"
):
    """`shots` photos per person and series, and a noses.csv that lists them."""
    rng = np.random.default_rng(seed)
    tilts, pans = (-60, -30, -15, 0, 15, 30, 60), range(-90, 91, 15)
    poses = [(-90, 0), *itertools.product(tilts, pans), (90, 0)]
    faces = []
    for person, series in itertools.product(people, (1, 2)):
        for number in sorted(rng.permutation(len(poses))[:shots]):
            tilt, pan = poses[number]
            name = f"{prefix}{person:02}{series}{number:02}{tilt:+}{pan:+}.jpg"
            path = root / folder.format(person=person, series=series) / name
            x, y = rng.integers(50, 78, 2).tolist()
            angles = rotations_to_angles(pan_tilt_to_rotations((pan, tilt, 0)))
            _save(path, render(angles, 100 * seed + person, tip=(x, y), face_size=FACE_SIZE))
            path.with_suffix(".txt").write_text(f"{name}\n\nFace\n{x}\n{y + 1}\n50\n62\n")
            faces.append(_face(path, (pan, tilt, 0), (x, y)))
    with (root / "noses.csv").open("w", newline="") as file:
        rows = [(face.photo.relative_to(root).as_posix(), *face.box) for face in faces]
        csv.writer(file).writerows([("image", "x1", "y1", "x2", "y2"), *rows])
    return faces


def write_aflw2000(root, photos=8, seed=0):
    """One further face is turned too far to be usable, and is not returned."""
    rng = np.random.default_rng(seed)
    faces = []
    for index in range(photos + 1):
        path = root / f"image{2 * index:05}.jpg"
        yaw, pitch, roll = rng.uniform(-1, 1, 3) * (90, 40, 25) if index != 1 else (100, 0, 0)
        tip = tuple(rng.uniform(50, 78, 2))
        _save(path, render((yaw, pitch, roll), rng.integers(2**32), tip=tip, face_size=FACE_SIZE))
        points = rng.uniform(-1, 1, (68, 3))
        points[30] = 0, 0, 1.5  # the tip is nearest, and the authors' z grows towards the camera
        points *= FACE_SIZE / (2.21 * np.sqrt(points.var(0).sum()))
        points[:, :2] += tip
        pose = [[*np.radians([pitch, yaw, roll]), 0, 0, 0, 1e-3]]
        labels = {"Pose_Para": np.float32(pose), "pt3d_68": np.float32(points.T)}
        savemat(path.with_suffix(".mat"), labels, do_compression=True)
        if index != 1:
            face_box = (*points[:, :2].min(0), *points[:, :2].max(0))
            faces.append(_face(path, (yaw, pitch, roll), tip)._replace(face_box=face_box))
    return faces

"""How often each system is right, on the same faces."""

from collections.abc import Sequence

import numpy as np

from benchmarks.cases import Face, aflw2000_faces, afw_photos
from benchmarks.folders import DATA
from benchmarks.page import markdown_table
from benchmarks.systems import System, TakesBoxes
from nosepose.datasets.scenes import faceless
from nosepose.evaluation.metrics.detected_poses import failed, nearest
from nosepose.evaluation.metrics.detection import Match
from nosepose.evaluation.metrics.pose import absolute_errors
from nosepose.geometry.rotations import angles_to_rotations
from nosepose.inference.detectors import Detections


def box_error(system: System, face: Face) -> float:
    if not isinstance(system, TakesBoxes):
        return np.nan
    angles = system.on_box(face.rgb, face.nose, face.face)
    return float(absolute_errors(angles, face.angles).mean())


def photo_outcome(system: System, face: Face) -> tuple[bool, bool]:
    """Whether the face was found, and whether it failed."""
    noses, rotations = system.on_photo(face.rgb)
    if not len(noses):
        return False, True
    chosen, near = nearest(face.nose[None], noses)
    return near[0], failed(near, rotations[chosen], angles_to_rotations(face.angles))[0]


def _on_aflw2000(systems: Sequence[System], with_covers: bool) -> np.ndarray:
    """Mean error, share found and share failed, each for every system."""
    rows = [
        [(box_error(system, face), *photo_outcome(system, face)) for system in systems]
        for face in aflw2000_faces(with_covers)
    ]
    return np.mean(rows, 0).T


def _on_afw(systems: Sequence[System]) -> list[str]:
    scenes, cells = afw_photos(), []
    for system in systems:
        found = [system.on_photo(scene.rgb).noses for scene in scenes]
        matches = [
            Match(Detections(boxes, np.ones(len(boxes))), scene.noses)
            for boxes, scene in zip(found, scenes, strict=True)
        ]
        hit, false = zip(*((match.hit, match.false) for match in matches), strict=True)
        cells.append(f"{np.concatenate(hit).mean():.1%} / {np.concatenate(false).mean():.1%}")
    return cells


def _without_people(systems: Sequence[System]) -> list[str]:
    photos = [record.picture.pixels() for record in faceless(DATA / "no_people")["val"]]
    return [f"{np.mean([len(s.on_photo(rgb).noses) for rgb in photos]):.3f}" for s in systems]


def section(systems: Sequence[System]) -> str:
    clean, hidden = (_on_aflw2000(systems, with_covers) for with_covers in (False, True))

    def degrees(errors: np.ndarray) -> list[str]:
        return ["takes no box" if np.isnan(error) else f"{error:.2f}°" for error in errors]

    def shares(values: np.ndarray) -> list[str]:
        return [f"{value:.1%}" for value in values]

    rows = [
        ["True boxes, mean error", *degrees(clean[0]), "3.95°"],
        ["The same, covered", *degrees(hidden[0]), "5.0°"],
        ["Whole photo, failed", *shares(clean[2]), "6%"],
        ["The same, covered", *shares(hidden[2]), "17%"],
        ["Whole photo, found", *shares(clean[1]), ""],
        ["The same, covered", *shares(hidden[1]), ""],
        ["AFW detection, hit / false", *_on_afw(systems), "96% / 15%"],
        ["Noses a picture without people", *_without_people(systems), "under 0.05"],
    ]
    return markdown_table(["Test", *(system.name for system in systems), "Our goal"], rows)

"""Scoring systems on the same pictures, each of which is decoded and altered once for all."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from benchmarks import masked_photos
from benchmarks.accuracy.scores import Key, Score, Scores
from benchmarks.cases.covers import COVERS
from benchmarks.cases.hard_photos import HARD_PHOTOS
from benchmarks.cases.photos import Face, aflw2000_records, afw_photos, saved_again
from benchmarks.folders import DATA
from benchmarks.systems import System, TakesBoxes
from nosepose.datasets.aflw2000 import landmarks
from nosepose.datasets.scenes import faceless
from nosepose.evaluation.metrics.detected_poses import failed, nearest
from nosepose.evaluation.metrics.detection import Match
from nosepose.evaluation.metrics.pose import absolute_errors
from nosepose.geometry.rotations import angles_to_rotations, geodesic_degrees
from nosepose.inference.detectors import Detections
from nosepose.workers import progress_bar

_HARD_EVERY = 8
_STEADY_WITHIN = 1  # degree

Samples = Iterator[tuple[str, str, Mapping[str, ArrayLike]]]
"""A system's name, a test's name, and for each measure some values to average."""


def box_outcome(system: TakesBoxes, face: Face) -> dict[str, float]:
    angles, uncertainty = system.on_box(face.rgb, face.nose, face.face)
    geodesic = float(geodesic_degrees(*angles_to_rotations([angles, face.angles])))
    outcome = {"error": absolute_errors(angles, face.angles).mean(), "geodesic": geodesic}
    return outcome if uncertainty is None else outcome | {"holds": geodesic <= uncertainty}


class PhotoOutcome(NamedTuple):
    rotation: np.ndarray | None
    """None unless the face was found."""
    failed: bool

    def measures(self) -> dict[str, float]:
        return {"found": self.rotation is not None, "failed": self.failed}


def photo_outcome(system: System, face: Face) -> PhotoOutcome:
    noses, rotations = system.on_photo(face.rgb)
    if not len(noses):
        return PhotoOutcome(None, True)
    chosen, near = nearest(face.nose[None], noses)
    failures = failed(near, rotations[chosen], angles_to_rotations(face.angles))
    return PhotoOutcome(rotations[chosen[0]] if near[0] else None, failures[0])


def on_face(
    systems: Sequence[System], face: Face, covered: dict[str, Face], hard: dict[str, Face]
) -> Samples:
    again = saved_again(face)
    for system in systems:
        for test, version in ({"clean": face} | covered | hard).items():
            outcome = photo_outcome(system, version)
            yield system.name, test, outcome.measures()
            if isinstance(system, TakesBoxes) and test not in hard:
                yield system.name, test, box_outcome(system, version)
            if test == "clean" and outcome.rotation is not None:
                after = photo_outcome(system, again).rotation
                moved = after is None or geodesic_degrees(outcome.rotation, after) > _STEADY_WITHIN
                yield system.name, "jpeg", {"moved": float(moved)}


def _on_aflw2000(systems: Sequence[System]) -> Samples:
    # Each kind draws from its own generator, so adding one leaves the others' pictures alone.
    rngs = {name: np.random.default_rng(0) for name in (*COVERS, *HARD_PHOTOS)}
    records = aflw2000_records()
    with progress_bar("AFLW2000", len(records)) as advance:
        for index, record in enumerate(records):
            face, points = Face.of(record), landmarks(str(record.picture))
            covered = {
                name: face._replace(rgb=cover(face.rgb, points, rngs[name]))
                for name, cover in COVERS.items()
            }
            changes = {} if index % _HARD_EVERY else HARD_PHOTOS
            hard = {name: change(face, rngs[name]) for name, change in changes.items()}
            yield from on_face(systems, face, covered, hard)
            advance(index + 1)


def _on_real_masks(systems: Sequence[System]) -> Samples:
    for rgb, true in masked_photos.held_out_faces():
        for system in systems:
            noses = system.on_photo(rgb).noses
            found = nearest(true, noses)[1] if len(noses) else np.zeros(len(true))
            yield system.name, "real masks", {"found": found}


def _on_afw(systems: Sequence[System]) -> Samples:
    for scene in afw_photos():
        for system in systems:
            noses = system.on_photo(scene.rgb).noses
            match = Match(Detections(noses, np.ones(len(noses))), scene.noses)
            yield system.name, "afw", {"hit": match.hit, "false": match.false}


def _without_people(systems: Sequence[System]) -> Samples:
    for record in faceless(DATA / "no_people")["val"]:
        rgb = record.picture.pixels()
        for system in systems:
            yield system.name, "nobody", {"noses": len(system.on_photo(rgb).noses)}


def averaged(samples: Samples) -> Scores:
    gathered: dict[Key, list[float]] = defaultdict(list)
    for system, test, measures in samples:
        for name, values in measures.items():
            gathered[Key(system, test, name)].extend(np.ravel(values))
    return {key: Score(float(np.mean(each)), len(each)) for key, each in gathered.items() if each}


def measure(systems: Sequence[System]) -> Scores:
    # The quick tests come first, so that a missing folder costs little.
    tests = _without_people, _on_afw, _on_real_masks, _on_aflw2000
    return averaged(chain.from_iterable(test(systems) for test in tests))

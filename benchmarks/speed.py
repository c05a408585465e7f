"""How fast each system does the same work. They take turns, so a busy spell slows them all."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cases import afw_photos
from benchmarks.folders import DATA
from benchmarks.ours import Ours
from benchmarks.page import markdown_table
from benchmarks.peers.face_mesh import FaceMesh
from benchmarks.peers.whole_face import FsaNet, Opentrack
from benchmarks.processes import NOSEPOSE, cost_of
from benchmarks.systems import System
from nosepose.media.photos import find_files

_ROUNDS = 3


def _milliseconds(
    systems: Sequence[System], work: Callable[[Any], Callable], cases: Sequence[tuple]
) -> np.ndarray:
    """Each system's mean for a case, in its best round."""
    rounds = np.empty((_ROUNDS, len(systems)))
    for times in rounds:
        for index, system in enumerate(systems):
            started = system.clock()
            for case in cases:
                work(system)(*case)
            times[index] = system.clock() - started
    return 1000 * rounds.min(0) / len(cases)


def section(mediapipe: Path | None) -> str:
    boxed = [Ours(), Opentrack(passes=1), FsaNet()]
    systems = [*boxed, *([FaceMesh(mediapipe, "photos")] if mediapipe else [])]
    scenes, folder = afw_photos(), DATA / "aflw2000"
    faces = [(s.rgb, *boxes) for s in scenes for boxes in zip(s.noses, s.faces, strict=True)]
    peers = ["opentrack", "fsanet", *([mediapipe] if mediapipe else [])]
    commands = [
        (NOSEPOSE, "predict", folder),
        *((sys.executable, "-m", "benchmarks.peers.predict", folder, peer) for peer in peers),
    ]
    whole = np.min([[cost_of(*c).seconds for c in commands] for _ in range(2)], 0)

    def row(work: str, times: np.ndarray, unit: str, goal: str) -> list[str]:
        peers = [f"{time:.2f} {unit} ({time / times[0]:.1f}×)" for time in times[1:]]
        absent = ["takes no box"] * (len(systems) - len(times))
        return [work, f"{times[0]:.2f} {unit}", *peers, *absent, goal]

    photos = [(scene.rgb,) for scene in scenes]
    first = [cost_of(NOSEPOSE, "predict", find_files(folder)[0]) for _ in range(5)]
    seconds, megabytes = np.median(first, 0)
    rows = [
        row(
            "One given box, crop included",
            _milliseconds(boxed, lambda s: s.on_box, faces),
            "ms",
            "3×",
        ),
        row(
            "A decoded 640 px AFW photo, all faces",
            _milliseconds(systems, lambda s: s.on_photo, photos),
            "ms",
            "2×",
        ),
        row("2,000 photos to a table, whole process", whole, "s", "2×"),
        [
            "One photo, whole process",
            f"{seconds:.2f} s, {megabytes:.0f} MB",
            *[""] * len(peers),
            "0.5 s, 200 MB",
        ],
    ]
    return markdown_table(["Work", *(system.name for system in systems), "Our goal"], rows)

"""The peers, by their titles in the tables."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.peers.meshes import FaceLandmarker, FaceMesh
from benchmarks.peers.whole_face import FsaNet, Opentrack
from benchmarks.systems import System


class Pythons(NamedTuple):
    """MediaPipe's current release has dropped Face Mesh, so each has its own environment."""

    landmarker: Path
    face_mesh: Path


Peers = dict[str, Callable[[Pythons], System]]
_OTHERS: Peers = {
    FsaNet.name: lambda _: FsaNet(),
    FaceLandmarker.name: lambda pythons: FaceLandmarker(pythons.landmarker),
    FaceMesh.name: lambda pythons: FaceMesh(pythons.face_mesh, "photos"),
}
MOST_EXACT: Peers = {Opentrack.name: lambda _: Opentrack(passes=2), **_OTHERS}
FASTEST: Peers = {Opentrack.name: lambda _: Opentrack(passes=1), **_OTHERS}

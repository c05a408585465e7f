"""Running the model over many photos, past any that cannot be read."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import typer
from PIL import Image

from nosepose.api import NosePose
from nosepose.cli.inputs import Source
from nosepose.errors import InputError
from nosepose.files import replacing
from nosepose.geometry.rotations import AXES
from nosepose.inference.poses import Poses
from nosepose.media.drawing import draw
from nosepose.media.photos import read_photo
from nosepose.media.workers import in_threads


class Batch:
    def __init__(self, model: NosePose, sources: Sequence[Source], threads: int | None) -> None:
        self.model, self.sources, self.threads = model, sources, threads
        self.failures = 0

    def __iter__(self) -> Iterator[tuple[Path, Poses]]:
        cv2.setNumThreads(1)  # the cores are already shared out by photo
        results = in_threads(self._predict, self.sources, "Finding poses", self.threads)
        for result, source in zip(results, self.sources, strict=True):
            if isinstance(result, InputError):
                self.failures += 1
                print(f"Error: {result}", file=sys.stderr)
            else:
                yield source.path, result
        if self.failures == len(self.sources):  # so that an empty table replaces no earlier one
            raise typer.Exit(1)

    def finish(self) -> None:
        if self.failures:
            print(f"{self.failures} of {len(self.sources)} files were not read", file=sys.stderr)
            raise typer.Exit(1)

    def _predict(self, source: Source) -> Poses | InputError:
        try:
            rgb = read_photo(source.path)
        except InputError as error:
            return error
        poses = self.model(rgb)
        if source.drawing:
            with replacing(source.drawing) as scratch:
                Image.fromarray(drawn(rgb, poses)).save(scratch, quality=92)
        return poses


def drawn(rgb: np.ndarray, poses: Poses) -> np.ndarray:
    """Boxes and axes; for a model without a full rotation, its angles in words."""
    if poses.has_rotations:
        return draw(rgb, poses.boxes, poses.rotations)
    captions = [
        " ".join(f"{axis} {a:.0f}" for axis, a in zip(AXES, angles, strict=True) if np.isfinite(a))
        for angles in poses.angles
    ]
    return draw(rgb, poses.boxes, None, captions)

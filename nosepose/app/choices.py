"""The page's options, in the terms of `nosepose predict`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from nosepose.pipeline.options import Options

LANDMARKS = {"off": "Off", "drawn": "Drawn", "table": "Also in the table"}
SMOOTHING = {"live": "Live", "two-way": "Two-way", "off": "Off"}
EXTRAS = {"positions": "Position in mm", "quality": "Face quality"}


@dataclass(frozen=True)
class Choices:
    landmarks: str = "drawn"
    smoothing: str = "live"
    extras: Sequence[str] = ()

    @property
    def options(self) -> Options:
        return Options(
            positions="positions" in self.extras,
            quality="quality" in self.extras,
            landmarks=self.landmarks != "off",
            two_way=self.smoothing == "two-way",
            smooth=self.smoothing != "off",
        )

    @property
    def columns(self) -> tuple[str, ...]:
        """Landmarks can be drawn without adding their 204 columns."""
        return replace(self.options, landmarks=self.landmarks == "table").columns

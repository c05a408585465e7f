"""What a checkpoint or an ONNX file says about itself."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from nosepose.errors import InputError
from nosepose.geometry.crops import CropRule
from nosepose.geometry.rotations import CONVENTION

FORMAT_VERSION = 1
METADATA_KEY = "nosepose"


@dataclass(frozen=True)
class SearchRule:
    """How a detector is run over a photo. Face sizes are in pixels of the network's input."""

    smallest_face: float = 24
    largest_face: float = 96
    threshold: float = 0.5
    """The score from which a nose is reported."""
    second_look: float | None = None
    """The score from which a candidate is examined again, enlarged to a set size."""
    faces: bool = False
    """The network finds faces too."""
    inside_face: bool = False
    """Find the faces first, then one nose inside each."""


@dataclass(frozen=True)
class Description:
    model: dict[str, Any]
    """The `model` section of the training config."""
    training_data: list[str] = field(default_factory=list)
    crop: CropRule | None = None
    """Set for pose models."""
    axes: list[str] = field(default_factory=list)
    """The angles that a pose model predicts."""
    classes: dict[str, list[float]] = field(default_factory=dict)
    """A classifier's class angles, by axis."""
    calibrated: bool = False
    """The model's uncertainty was calibrated on validation data."""
    search: SearchRule | None = None
    """Set for detectors."""
    convention: str = CONVENTION
    format_version: int = FORMAT_VERSION

    @property
    def kind(self) -> str:
        return "detector" if self.search else "pose model"

    def require(self, kind: str, source: Path | str) -> None:
        if self.kind != kind:
            raise InputError(f"{source}: this is a {self.kind}, but a {kind} is needed here")

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_metadata(cls, metadata: dict[str, Any], source: Path) -> "Description":
        try:
            fields = json.loads(metadata[METADATA_KEY])
            if fields["format_version"] <= FORMAT_VERSION:
                crop, search = fields.pop("crop"), fields.pop("search")
                return cls(
                    crop=crop and CropRule(**crop), search=search and SearchRule(**search), **fields
                )
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{source}: not a NosePose model; `nosepose train` and `export` write those"
            ) from error
        raise InputError(f"{source}: written by a later NosePose; upgrade to open it")

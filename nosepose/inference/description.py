"""What a checkpoint or an ONNX file says about itself."""

import json
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, field
from pathlib import Path
from typing import Any

from nosepose.errors import InputError
from nosepose.geometry.crops import CropRule
from nosepose.geometry.rotations import AXES, CONVENTION

FORMAT_VERSION = 1
METADATA_KEY = "nosepose"
SCORE_TERMS = 7
_HEAD_NUMBERS = "error", "logit", "nose_visible"


@dataclass(frozen=True)
class SearchRule:
    """How a detector is run over a photo. Face sizes are in pixels of the network's input."""

    smallest_face: float = 24
    largest_face: float = 96
    threshold: float = 0.5
    """The score from which a nose is reported."""
    second_look: float | None = None
    """The score from which a candidate is examined again, enlarged to a set size."""
    close_up: bool = False
    """A network of its own takes that second look."""
    faces: bool = False
    """The network finds faces too."""
    inside_face: bool = False
    """Find the faces first, then one nose inside each."""
    scoring: list[float] | None = None
    """Set if the head view takes the second look: the weights of the terms of a score."""
    overfilled: int | None = None
    """The shorter side of one more level, which shows a face that is larger than its photo."""


@dataclass(frozen=True)
class Fusion:
    """How a head view's rotation is joined with the nose view's."""

    nose_weight: float = 1
    """The nose view's say, where the nose shows and both expect the same error."""
    error_scale: float = 1
    label_error: float = 0
    """The uncertainty's two parts: a multiple of the expected error, and the labels' own."""
    sure: float = 0
    unsure: float = 100
    """The head view's expected error from which the slim nose view has a say, and from which
    the full one takes its place."""
    covered: float = 14
    """The nose view's expected error above which it speaks for a hidden nose."""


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
    fusion: Fusion | None = None
    """Set for head views."""
    convention: str = CONVENTION
    format_version: int = FORMAT_VERSION

    @property
    def kind(self) -> str:
        return "detector" if self.search else "pose model"

    @property
    def outputs(self) -> dict[str, tuple[int, ...]]:
        """The outputs that its network must give, each with the shape of one result."""
        if self.search:
            return {"boxes": (4,), "scores": ()} | ({"labels": ()} if self.search.faces else {})
        if self.fusion:
            return {"rotation": (3, 3), "boxes": (4,)} | dict.fromkeys(_HEAD_NUMBERS, ())
        classes: dict[str, tuple[int, ...]] = {a: (len(c),) for a, c in self.classes.items()}
        return (classes or {"rotation": (3, 3)}) | ({"uncertainty": ()} if self.calibrated else {})

    def require(self, kind: str, source: Path | str) -> None:
        if self.kind != kind:
            raise InputError(f"{source}: this is a {self.kind}, but a {kind} is needed here")

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_metadata(cls, metadata: dict[str, Any], source: Path) -> "Description":
        try:
            fields = json.loads(metadata[METADATA_KEY])
            if fields["format_version"] > FORMAT_VERSION:
                raise InputError("written by a later NosePose; upgrade to open it")
            crop, search = fields.pop("crop"), fields.pop("search")
            fusion = fields.pop("fusion", None)
            description = cls(
                crop=None if crop is None else CropRule(**crop),
                search=None if search is None else SearchRule(**search),
                fusion=None if fusion is None else Fusion(**fusion),
                **fields,
            )
            description._check()
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
            raise InputError(
                f"{source}: not a NosePose model; `nosepose train` and `export` write those"
            ) from error
        return description

    def _check(self) -> None:
        """Refuse values that no training writes: they could hang a search or exhaust memory."""
        crop, search = self.crop, self.search
        sound = {
            "kind": (crop is None) != (search is None),
            "model": isinstance(self.model, dict),
            "training data": isinstance(self.training_data, list)
            and all(isinstance(title, str) for title in self.training_data),
            "convention": self.convention == CONVENTION,
            "axes": isinstance(self.axes, list) and set(self.axes) <= set(AXES),
            "classes": set(self.classes) in (set(), set(self.axes))
            and all(abs(angle) <= 360 for angles in self.classes.values() for angle in angles),
        }
        if crop:
            sound["crop size"] = isinstance(crop.size, int) and 8 <= crop.size <= 1024
            sound["crop region"] = 0.01 <= crop.region <= 10 and abs(crop.lift) <= 1
        if search:
            sound["face sizes"] = 4 <= search.smallest_face <= search.largest_face / 1.2 <= 4096
            sound["thresholds"] = 0 <= search.threshold <= 1 and 0 <= (search.second_look or 0) <= 1
            sound["scoring"] = search.scoring is None or _are_modest(search.scoring, SCORE_TERMS)
            sound["extra level"] = 8 <= (search.overfilled or 8) <= 1024
        if self.fusion:
            sound["fusion"] = _are_modest((parts := astuple(self.fusion)), 6) and min(parts) >= 0
        if faults := [name for name, holds in sound.items() if not holds]:
            raise InputError(f"damaged, as it states an impossible value for its {faults[0]}")


def _are_modest(numbers: Sequence[float], count: int) -> bool:
    return len(numbers) == count and all(abs(number) <= 100 for number in numbers)

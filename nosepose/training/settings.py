"""The types and ranges of the options in conf/, whose files explain them."""

from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from nosepose.errors import InputError
from nosepose.geometry.crops import NOSE_ONLY_REGION, CropRule

Share = Annotated[float, Field(ge=0, le=1)]
Folds = Literal[1, 2, 6, 10, 14]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class DatasetSettings(Section):
    """Keys that are not listed here are the reader's arguments."""

    model_config = ConfigDict(extra="allow")
    name: str
    reader: str
    download: bool = False
    model_labelled: str | None = None
    val: NonNegativeFloat
    test: NonNegativeFloat
    classes: dict[Literal["yaw", "pitch"], Annotated[list[float], Field(min_length=2)]]
    steps: PositiveInt
    augmentation: Folds = 14
    augmented_test: Folds = 1
    detect_at: PositiveInt | None = None
    negatives: str | None = None

    @field_validator("classes")
    @classmethod
    def _rising(cls, classes: dict[str, list[float]]) -> dict[str, list[float]]:
        return {axis: sorted(set(angles)) for axis, angles in classes.items()}

    @property
    def arguments(self) -> dict[str, Any]:
        return self.model_extra or {}

    @property
    def class_angles(self) -> dict[str, list[float]]:
        return {str(axis): angles for axis, angles in self.classes.items()}


class CropSettings(Section):
    size: Annotated[int, Field(ge=24, le=512)]
    region: Annotated[float, Field(ge=0.1, le=3)]
    lift: Annotated[float, Field(ge=-0.2, le=0.2)]
    ablation: bool

    @model_validator(mode="after")
    def _nose_only(self) -> Self:
        if self.region > NOSE_ONLY_REGION and not self.ablation:
            raise ValueError(
                f"a region over {NOSE_ONLY_REGION} shows more than the nose; "
                "add crop.ablation=true to study that"
            )
        return self

    @property
    def rule(self) -> CropRule:
        return CropRule(self.size, self.region, self.lift)


class CnnSettings(Section):
    name: Literal["cnn"]
    target: Literal["yaw", "pitch", "both", "rotation"]
    backbone: str
    pretrained: bool
    dropout: Annotated[float, Field(ge=0, lt=1)]
    label_spread: NonNegativeFloat
    label_error: NonNegativeFloat
    mirror_average: bool
    angle_weight: NonNegativeFloat = 0


class SvmSettings(Section):
    name: Literal["svm"]
    target: Literal["yaw", "pitch", "both"]
    descriptors: Annotated[
        list[Literal["lgip", "lgip37", "lbp", "lgp", "gradient"]], Field(min_length=1)
    ]
    grids: Annotated[list[Annotated[int, Field(ge=1, le=10)]], Field(min_length=1)]
    costs: Annotated[list[PositiveFloat], Field(min_length=1)]
    gammas: Annotated[list[PositiveFloat], Field(min_length=1)]
    search_folds: Annotated[int, Field(ge=2)]
    max_crops: PositiveInt


class DetectorSettings(Section):
    name: Literal["detector", "faster_rcnn"]
    backbone: str | None = None
    pretrained: bool = False
    patch: Annotated[int, Field(ge=96, multiple_of=32)]
    second_look: Share | None = None
    inside_face: bool = False
    hard_negatives: Share
    hidden_noses: Share
    recall_weight: PositiveFloat
    box_slack: NonNegativeFloat
    trains: Annotated[list[Literal["scan", "close_up"]], Field(min_length=1)] = ["scan"]

    @model_validator(mode="after")
    def _has_a_close_up_network(self) -> Self:
        if "close_up" in self.trains and (self.name != "detector" or self.second_look is None):
            raise ValueError("only model=detector with a second_look has a close_up to train")
        return self


class AugmentSettings(Section):
    folds: Folds
    turn: NonNegativeFloat
    shift: NonNegativeFloat
    zoom: NonNegativeFloat
    stretch: NonNegativeFloat
    photometric: Share
    occlusion: Share
    balance: Share
    keyhole: Share = 0
    swing: NonNegativeFloat = 0


class FitSettings(Section):
    steps: PositiveInt
    batch_size: Annotated[int, Field(ge=2)]
    optimizer: Literal["muon", "adamw", "sgd"]
    lr: PositiveFloat
    weight_decay: NonNegativeFloat
    check_every: PositiveInt
    keep: Literal["last", "best"]
    workers: NonNegativeInt


class LoggerSettings(Section):
    name: Literal["local", "wandb"]
    faces: bool = False
    init: dict[str, Any] = {}


class TrainSettings(Section):
    """One stage of a training."""

    seed: Seed
    split_seed: Seed
    folds: Annotated[int, Field(ge=2)] | None
    init: str | None
    threads: PositiveInt | None
    dataset: DatasetSettings
    mix: list[DatasetSettings]
    test_on: DatasetSettings | None
    model: Annotated[CnnSettings | SvmSettings | DetectorSettings, Field(discriminator="name")]
    crop: CropSettings
    augment: AugmentSettings
    fit: FitSettings
    trainer: dict[str, Any]
    logger: LoggerSettings


AnySection = TypeVar("AnySection", bound=Section)


def validate(kind: type[AnySection], config: dict[str, Any]) -> AnySection:
    try:
        return kind.model_validate(config)
    except ValidationError as error:
        problem = error.errors()[0]
        path = [str(part) for part in problem["loc"]]
        if path[0] == "model":
            del path[1:2]  # pydantic puts the model's name here
        value = "" if isinstance(problem["input"], dict) else f"={problem['input']}"
        reason = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"{'.'.join(path)}{value}: {reason}") from None

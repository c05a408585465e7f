"""The types and ranges of the options in conf/task/, whose files explain them."""

from typing import Annotated, Literal, TypeVar

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt

from nosepose.datamodules.sources import DatasetSettings
from nosepose.settings import Section, Seed, Share
from nosepose.training.settings import LoggerSettings

Choice = TypeVar("Choice")
OneOrMore = Annotated[
    list[Choice],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    Field(min_length=1),
]


class TaskSettings(Section):
    task: str
    checkpoint: str
    trust: bool = False
    threads: PositiveInt | None
    logger: LoggerSettings


class EvalSettings(TaskSettings):
    detector: str | None
    split: Literal["val", "test"]
    dataset: DatasetSettings


class AlignmentSettings(TaskSettings):
    dataset: DatasetSettings
    shape: str
    shape_faces: NonNegativeInt


class PoseScoreSettings(Section):
    full: Annotated[float, Field(ge=0, lt=90)]
    at_profile: Share


class FeatureSettings(Section):
    backbone: str
    pretrained: bool


class TrackingSettings(TaskSettings):
    clips: str
    dataset: DatasetSettings | None = None
    model_labelled: bool
    trackers: OneOrMore[Literal["default", "mdnet"]]
    starts: OneOrMore[Literal["best", "first"]]
    detector: str
    pose_score: PoseScoreSettings
    seed: Seed
    model: FeatureSettings

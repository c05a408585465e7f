"""The types and ranges of train.py's options, which the files in conf/ explain."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from nosepose.datamodules.augment.settings import AugmentSettings
from nosepose.datamodules.sources import DatasetSettings
from nosepose.errors import InputError
from nosepose.geometry.crops import NOSE_ONLY_REGION, CropRule
from nosepose.modules.model import Model
from nosepose.modules.optimizers import check_optimizer_name
from nosepose.settings import Section, Seed, checked_options, parameters, validate
from nosepose.training.config import Config
from nosepose.training.targets import TARGET, class_named, is_target


def _naming_a_target(value: dict[str, Any]) -> dict[str, Any]:
    if not is_target(value):
        raise ValueError(f"needs a {TARGET}, as in {{{TARGET}: my_file.MyClass}}")
    return value


def _not_a_test_figure(name: str) -> str:
    if not name.startswith("val"):
        raise ValueError("choose a val/ figure; one chosen by a test figure is no longer tested")
    return name


Target = Annotated[dict[str, Any], AfterValidator(_naming_a_target)]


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


def _optimizer(value: Any) -> Any:
    return _naming_a_target(value) if isinstance(value, dict) else check_optimizer_name(value)


class FitSettings(Section):
    steps: PositiveInt
    batch_size: Annotated[int, Field(ge=2)]
    optimizer: Annotated[Any, AfterValidator(_optimizer)]
    scheduler: Target | None = None
    lr: PositiveFloat
    weight_decay: NonNegativeFloat
    check_every: PositiveInt
    keep: Literal["last", "best"]
    workers: NonNegativeInt


class LoggerSettings(Section):
    """Keys that are not listed here each hold one of Lightning's loggers."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Target] = Field(init=False)
    init: dict[str, Any] | None = None
    """With these, a W&B run is begun."""
    faces: bool = False


class TrainSettings(Section):
    """One stage of a training."""

    seed: Seed
    split_seed: Seed
    folds: Annotated[int, Field(ge=2)] | None
    init: str | None
    threads: PositiveInt | None
    optimized_metric: Annotated[str, AfterValidator(_not_a_test_figure)] | None = None
    dataset: DatasetSettings
    mix: list[DatasetSettings]
    test_on: DatasetSettings | None
    model: Target
    crop: CropSettings
    augment: AugmentSettings
    fit: FitSettings
    trainer: dict[str, Any]
    callbacks: dict[str, Target | None] = Field(default_factory=dict)
    logger: LoggerSettings = LoggerSettings()

    @property
    def model_class(self) -> type[Model]:
        return class_named(self.model[TARGET], Model, "model")  # type: ignore[type-abstract]

    @property
    def model_options(self) -> dict[str, Any]:
        return {key: value for key, value in self.model.items() if key != TARGET}

    @property
    def shared_options(self) -> dict[str, tuple[str, Any]]:
        """The arguments that other sections give a model that takes them, with their options."""
        fit = ("optimizer", "scheduler", "lr", "weight_decay")
        shared = {name: (f"fit.{name}", getattr(self.fit, name)) for name in fit}
        return shared | {"crop_size": ("crop.size", self.crop.size), "seed": ("seed", self.seed)}

    @property
    def overruled(self) -> dict[str, str]:
        """The options whose place another has taken, each with that other."""
        own = self.fit.optimizer if isinstance(self.fit.optimizer, dict) else {}
        found = {f"fit.{k}": f"fit.optimizer.{k}" for k in ("lr", "weight_decay") if k in own}
        if self.fit.steps != self.dataset.steps:
            found["dataset.steps"] = "fit.steps"
        for length in ("max_epochs", "max_steps"):
            if self.trainer.get(length) is not None:
                found |= dict.fromkeys(("fit.steps", "dataset.steps"), f"trainer.{length}")
        if self.folds:
            found["dataset.test"] = "folds"
        return found


def stage_sections(config: Config) -> dict[str, Config]:
    """Each stage's whole config."""
    root = {key: value for key, value in config.items() if key != "stages"}
    if not (stages := config["stages"]):
        raise InputError("stages: there is none; stages=single is the default")
    for name in stages:  # each is a folder's name
        if not re.fullmatch(r"\w[\w -]*", str(name)):
            raise InputError(f"stages: {name!r} is no name for a stage; use letters, digits and _")
    return {str(name): root | own for name, own in stages.items()}


def stage_settings(config: Config) -> dict[str, TrainSettings]:
    """This imports each stage's model class."""
    stages = {name: validate(TrainSettings, one) for name, one in stage_sections(config).items()}
    for stage in stages.values():
        known, given = parameters(stage.model_class), stage.model_options
        for name in given.keys() & stage.shared_options:
            raise InputError(f"model.{name}: set {stage.shared_options[name][0]} instead")
        checked_options(
            known, {k: v for k, v in given.items() if not (k in known and is_target(v))}
        )
    return stages

"""Reading the config.yaml of a run that an earlier release wrote."""

from typing import Any

from nosepose.training.config import Config
from nosepose.training.targets import TARGET, own_targets

DEFAULT_LOGGER = {"csv": {TARGET: "lightning.pytorch.loggers.CSVLogger", "name": "logs"}}


def upgraded(config: Config) -> Config:
    """0.1.0 chose models and loggers by name, and had one DataModule for all datasets."""
    config = dict(config)
    if _named(model := config.get("model", {})):
        target = own_targets("model").get(model["name"])
        unused = ("trains", "box_slack") if model["name"] == "faster_rcnn" else ()
        options = {key: value for key, value in model.items() if key not in ("name", *unused)}
        config["model"] = {TARGET: target} | options
    if _named(logger := config.get("logger", {})):
        config["logger"] = DEFAULT_LOGGER | {k: v for k, v in logger.items() if k != "name"}
    for key in {"dataset", "test_on"} & config.keys():
        config[key] = _dataset(config[key])
    if isinstance(config.get("mix"), list):
        config["mix"] = [_dataset(one) for one in config["mix"]]
    if isinstance(stages := config.get("stages"), dict):
        config["stages"] = {k: upgraded(v) if isinstance(v, dict) else v for k, v in stages.items()}
    return config


def _named(section: Any) -> bool:
    return (
        isinstance(section, dict) and TARGET not in section and isinstance(section.get("name"), str)
    )


def _dataset(section: Any) -> Any:
    if _named(section) and (target := own_targets("dataset").get(section["name"])):
        return {TARGET: target} | section
    return section

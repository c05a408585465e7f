"""The settings with which `resume=` continues a run. Its folder may have come from anyone."""

from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from nosepose.errors import InputError
from nosepose.training.config import Config, dataset_files, stage_settings
from nosepose.training.run_folder import CONFIG_FILE
from nosepose.training.settings import DatasetSettings, TrainSettings

_PLAIN_TRAINER_OPTIONS = {
    *("accelerator", "devices", "strategy", "precision", "deterministic", "benchmark"),
    *("gradient_clip_val", "gradient_clip_algorithm", "limit_val_batches"),
    *("enable_progress_bar", "log_every_n_steps"),
}
_MOST_STAGES = 100


def resumed_stages(folder: Path, config: Config, typed: Config) -> dict[str, TrainSettings]:
    """Each stage as stored, but for the `typed` options, and without a download.

    Where results are sent is for the user to say, so the stored logger is never used.
    """
    stages = config.get("stages")
    if not isinstance(stages, dict) or not all(isinstance(s, dict) for s in stages.values()):
        raise InputError(f"{folder / CONFIG_FILE}: not the config of a training")
    if len(stages) > _MOST_STAGES:
        raise _untrusted(folder, f"it has over {_MOST_STAGES} stages")
    try:
        stored = stage_settings(config)
    except InputError as error:
        raise InputError(f"{folder / CONFIG_FILE}: {error}") from None
    for path in folder.rglob("*"):
        # A link to a file deeper down is replaced, not written through.
        leads_writes = path.is_symlink() and (path.is_dir() or path.parent == folder)
        if leads_writes and not path.resolve().is_relative_to(folder.resolve()):
            raise _untrusted(folder, f"{path} is a link out of it")
    changed = {}
    for name, stage in stored.items():
        if doubts := _doubts(stage, typed):
            raise _untrusted(folder, f"its {CONFIG_FILE} has {doubts[0]}")
        changed[name] = _changed(stage, typed)
    for stage in stored.values():
        _check_relative_paths(folder, stage)
    return stage_settings({"stages": changed})


def _check_relative_paths(folder: Path, stage: TrainSettings) -> None:
    """The config holds paths as they were typed, and not where they were typed."""
    names = [] if stage.init in ("shipped", "shipped_detector") else [stage.init]
    for dataset in _datasets(stage):
        names += map(dataset.arguments.get, ("root", "table", "labels", "tags"))
    if stage.model.name in ("detector", "faster_rcnn"):
        names.append(stage.dataset.negatives)
    for name in map(str, filter(None, names)):
        if not (name.startswith("~") or Path(name).is_absolute() or Path(name).exists()):
            raise InputError(
                f"{folder}: its {CONFIG_FILE} has the relative path {name}, which is not in "
                f"{Path.cwd()}; resume from the directory in which the training was started"
            )


def _untrusted(folder: Path, reason: str) -> InputError:
    return InputError(
        f"{folder}: not resumed, as {reason}. If the run is your own, repeat the command that "
        f"began it with hydra.run.dir={folder}"
    )


def _datasets(stage: TrainSettings) -> list[DatasetSettings]:
    return [stage.dataset, *stage.mix, *filter(None, [stage.test_on])]


def _doubts(stage: TrainSettings, typed: Config) -> list[str]:
    """What could run other code, write elsewhere or take all the memory."""
    files = dataset_files().values()
    readers = {OmegaConf.select(OmegaConf.load(file), "reader") for file in files}
    doubts = [f"reader={d.reader}" for d in _datasets(stage) if d.reader not in readers]
    doubts += [f"trainer.{key}" for key in stage.trainer if key not in _PLAIN_TRAINER_OPTIONS]
    side = getattr(stage.model, "patch", stage.crop.size)
    devices = (stage.trainer | typed.get("trainer", {})).get("devices")
    sizes: list[tuple[str, Any, int]] = [
        ("fit.batch_size", stage.fit.batch_size, 2**26 // side**2),
        ("fit.workers", stage.fit.workers, 64),
        ("trainer.devices", devices, 16),
        ("threads", stage.threads, 1024),
        ("folds", stage.folds, 1000),
        ("datasets in mix", len(stage.mix), 100),
        ("model.max_crops", getattr(stage.model, "max_crops", None), 12_000),
        *(("dataset.count", d.arguments.get("count"), 1_000_000) for d in _datasets(stage)),
        *(("classes", len(c), 1000) for d in _datasets(stage) for c in d.classes.values()),
    ]
    return doubts + [f"{key}={size}, over {most}" for key, size, most in sizes if _over(size, most)]


def _over(size: object, most: int) -> bool:
    """Lightning also reads a count from text."""
    try:
        return float(size) > most  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return False
    except OverflowError:
        return True


def _changed(stage: TrainSettings, typed: Config) -> Config:
    values: Config = stage.model_dump() | {"logger": {"name": "local"}}
    for dataset in filter(None, [values["dataset"], *values["mix"], values["test_on"]]):
        dataset["download"] = False
    for key, value in typed.items():
        values[key] = values[key] | value if isinstance(value, dict) else value
    return values

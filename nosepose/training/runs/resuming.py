"""The settings with which `resume=` continues a run. Its folder may have come from anyone."""

from collections.abc import Iterator
from pathlib import Path

from nosepose.datamodules.sources import DatasetSettings, dataset_defaults
from nosepose.errors import InputError
from nosepose.settings import group_files, validate
from nosepose.training.checkpoints import SHIPPED
from nosepose.training.config import Config
from nosepose.training.runs.folder import CONFIG_FILE
from nosepose.training.runs.upgrading import DEFAULT_LOGGER
from nosepose.training.settings import TrainSettings, stage_sections, stage_settings
from nosepose.training.targets import own_targets, targets_in

_PLAIN_TRAINER_OPTIONS = {
    *("accelerator", "devices", "strategy", "precision", "deterministic", "benchmark"),
    *("max_epochs", "min_epochs", "max_steps", "min_steps", "max_time", "accumulate_grad_batches"),
    *("gradient_clip_val", "gradient_clip_algorithm", "sync_batchnorm", "detect_anomaly"),
    *("limit_train_batches", "limit_val_batches", "overfit_batches", "num_sanity_val_steps"),
    *("val_check_interval", "check_val_every_n_epoch", "enable_progress_bar", "log_every_n_steps"),
}


def resumed_stages(
    folder: Path, config: Config, changes: Config, trust: bool = False
) -> dict[str, TrainSettings]:
    """Each stage as stored, but for `changes`, and without a download.

    Where results are sent is for the user to say, so the stored logger is never used.
    """
    stages = config.get("stages")
    if not isinstance(stages, dict) or not all(isinstance(s, dict) for s in stages.values()):
        raise InputError(f"{folder / CONFIG_FILE}: not the config of a training")
    try:
        stored = {k: validate(TrainSettings, v) for k, v in stage_sections(config).items()}
    except InputError as error:
        raise InputError(f"{folder / CONFIG_FILE}: {error}") from None
    doubts = [*_links_out_of(folder), *(d for stage in stored.values() for d in _doubts(stage))]
    if doubts and not trust:
        raise InputError(
            f"{folder}: not resumed, as it has {doubts[0]}; if you trust the run, add trust=true"
        )
    changed = {name: _changed(stage, changes) for name, stage in stored.items()}
    for stage in stored.values():
        _check_relative_paths(folder, stage)
    return stage_settings({"stages": changed})


def _links_out_of(folder: Path) -> Iterator[str]:
    for path in folder.rglob("*"):
        # A link to a file deeper down is replaced, not written through.
        leads_writes = path.is_symlink() and (path.is_dir() or path.parent == folder)
        if leads_writes and not path.resolve().is_relative_to(folder.resolve()):
            yield f"{path}, a link out of it"


def _doubts(stage: TrainSettings) -> Iterator[str]:
    """What could run other code than ours, or write elsewhere."""
    ours = [dataset_defaults(name) for name in group_files("dataset")]
    for dataset in _datasets(stage):
        for key, value in ("reader", dataset.reader), ("_target_", dataset.datamodule):
            if value not in [
                DatasetSettings.model_fields["datamodule"].default,
                *(d[key] for d in ours),
            ]:
                yield f"dataset.{key}={value}"
    for key, value in stage.trainer.items():
        if key not in _PLAIN_TRAINER_OPTIONS and value is not None:
            yield f"trainer.{key}"
    allowed = {"model": own_targets("model").values()}
    allowed |= {f"callbacks.{name}": own_targets("callbacks").values() for name in stage.callbacks}
    for option, target in targets_in(
        stage.model_dump(include={"model", "fit", "trainer", "callbacks"})
    ):
        if target not in allowed.get(option, ()):
            yield f"{option}._target_={target}"
    if "${" in repr(stage.callbacks):  # Hydra would resolve it, perhaps to a further _target_
        yield "an interpolation in its callbacks"


def _check_relative_paths(folder: Path, stage: TrainSettings) -> None:
    """The config holds paths as they were typed, and not where they were typed."""
    names = [] if stage.init in SHIPPED else [stage.init]
    for dataset in _datasets(stage):
        names += map(dataset.arguments.get, ("root", "table", "labels", "tags"))
    for name in map(str, filter(None, names)):
        if not (name.startswith("~") or Path(name).is_absolute() or Path(name).exists()):
            raise InputError(
                f"{folder}: its {CONFIG_FILE} has the relative path {name}, which is not in "
                f"{Path.cwd()}; resume from the directory in which the training was started"
            )


def _datasets(stage: TrainSettings) -> list[DatasetSettings]:
    return [stage.dataset, *stage.mix, *filter(None, [stage.test_on])]


def _changed(stage: TrainSettings, changes: Config) -> Config:
    values: Config = stage.model_dump(by_alias=True) | {"logger": DEFAULT_LOGGER}
    for dataset in filter(None, [values["dataset"], *values["mix"], values["test_on"]]):
        dataset["download"] = False
    for key, value in changes.items():
        values[key] = values[key] | value if isinstance(value, dict) else value
    return values

"""Where a job's figures go: its folder always, and the loggers of its `logger` section."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rich
from lightning.pytorch.loggers import CSVLogger, Logger, WandbLogger

from nosepose.errors import InputError
from nosepose.evaluation.reports.comparison import metrics_table
from nosepose.evaluation.reports.report import Report, plot_path
from nosepose.results.tables import columns_of, plain
from nosepose.settings import parameters
from nosepose.training.settings import LoggerSettings
from nosepose.training.targets import TARGET, class_named, instantiate


class JobLog:
    """Stages and folds share a job's one W&B run, under the names of their folders."""

    def __init__(
        self, root: Path, settings: LoggerSettings | None = None, wandb_run: Any = None
    ) -> None:
        self.root, self.settings, self.wandb_run = root, settings or LoggerSettings(), wandb_run

    def loggers(self, folder: Path) -> list[Logger]:
        loggers = _configured(self.settings, folder)
        if self.wandb_run:
            loggers.append(WandbLogger(experiment=self.wandb_run, prefix=self._prefix(folder)))
        return loggers

    def publish(self, report: Report, folder: Path) -> None:
        report.save(folder)
        for logger in _configured(self.settings, folder):
            if not isinstance(logger, CSVLogger):  # beside which is metrics.json
                logger.log_metrics({k: v for k, v in report.metrics.items() if v is not None})
                logger.finalize("success")
        if self.wandb_run:
            self._send(report, folder)
        if folder == self.root:
            rich.print(metrics_table(report.metrics))
            print(f"Results are in {folder}")

    def _send(self, report: Report, folder: Path) -> None:
        import wandb

        pictures = report.plots | (report.sheets if self.settings.faces else {})
        entries: dict[str, Any] = dict(report.metrics)
        entries |= {f"plots/{name}": wandb.Image(str(plot_path(folder, name))) for name in pictures}
        if columns := columns_of(report.predictions):
            rows = [[plain(row.get(column)) for column in columns] for row in report.predictions]
            entries["predictions"] = wandb.Table(list(columns), rows)
        prefix = self._prefix(folder)
        self.wandb_run.log({f"{prefix}-{k}" if prefix else k: v for k, v in entries.items()})

    def _prefix(self, folder: Path) -> str:
        return "" if folder == self.root else folder.name


def _configured(settings: LoggerSettings, folder: Path) -> list[Logger]:
    """A logger that has a `save_dir` writes to `folder`, unless it was given another."""
    loggers = []
    for name, config in (settings.model_extra or {}).items():
        kind = class_named(config[TARGET], Logger, f"logger.{name}")  # type: ignore[type-abstract]
        place = {"save_dir": folder} if "save_dir" in parameters(kind).keys() - config else {}
        loggers.append(instantiate(config, f"logger.{name}", **place))
    return loggers


@contextmanager
def job_log(settings: LoggerSettings, folder: Path, config: dict[str, Any]) -> Iterator[JobLog]:
    if settings.init is None:
        yield JobLog(folder, settings)
        return
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # its telemetry
    import wandb  # slow, and only wanted here

    # An account's setting can otherwise turn on the upload of the script and the git diff.
    quiet = wandb.Settings(console="off", save_code=False)
    try:
        run = wandb.init(dir=folder, config=config, settings=quiet, **settings.init)
    except (wandb.Error, TypeError, ValueError) as error:
        raise InputError(
            f"logger=wandb: {error}; run `wandb login`, or add logger.init.mode=offline"
        ) from error
    status = 1
    try:
        yield JobLog(folder, settings, run)
        status = 0
    finally:  # `with run` would print a traceback for bad input
        run.finish(status)  # and the next job of a sweep gets a run of its own

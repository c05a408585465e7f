"""One run of an experiment file: its config, what it needs, and whether its folder is current."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import hydra
from omegaconf import OmegaConf

from nosepose.datasets.records import fingerprint
from nosepose.errors import InputError
from nosepose.evaluation.reports.report import METRICS_FILE
from nosepose.settings import CONF
from nosepose.training.checkpoints import SHIPPED, locate
from nosepose.training.config import Config, expand, resolved
from nosepose.training.runs.folder import CONFIG_FILE, read_config

INPUTS_FILE = "inputs.json"
_MODEL_KEYS = ("checkpoint", "detector")
_PLACE_KEYS = ("root", "table", "clips")
_UNIMPORTANT_KEYS = ("threads", "logger", "trainer", *_PLACE_KEYS, *_MODEL_KEYS)
"""These say where and on what a run works; `Run.inputs` follows the contents of the files."""


@dataclass(frozen=True)
class Workspace:
    """Where runs are kept, and the configs that they come from."""

    out: Path
    conf: Path = CONF
    threads: int | None = None


@dataclass(frozen=True)
class Run:
    """A file that names a `checkpoint` is an evaluation; any other is a training.

    An evaluation's `checkpoint` and `detector` are shipped models or other experiments, whose
    runs of the same seed it then scores.
    """

    workspace: Workspace
    experiment: str
    seed: int = 0
    grid: int | None = None
    """Which of a sweep over subregions this is."""
    region: float | None = None
    """Likewise for a sweep over `crop.region`."""

    def __str__(self) -> str:
        return self.folder.relative_to(self.workspace.out).as_posix()

    @property
    def folder(self) -> Path:
        part = f"grid{self.grid}_" if self.grid else ""
        part += f"region{self.region}_" if self.region else ""
        return self.workspace.out / self.experiment / f"{part}seed{self.seed}"

    @cached_property
    def _models(self) -> dict[str, str]:
        file = OmegaConf.load(self.workspace.conf / "experiment" / f"{self.experiment}.yaml")
        return {key: name for key in _MODEL_KEYS if (name := OmegaConf.select(file, key))}

    @property
    def trains(self) -> bool:
        return not self._models

    @cached_property
    def needs(self) -> dict[str, "Run"]:
        return {
            key: Run(self.workspace, name, self.seed)
            for key, name in self._models.items()
            if name not in SHIPPED
        }

    @property
    def seeded(self) -> bool:
        """False where only shipped weights are scored, so that one run says everything."""
        return self.trains or bool(self.needs)

    @cached_property
    def config(self) -> Config:
        options = [f"threads={self.workspace.threads or 'null'}"]
        with hydra.initialize_config_dir(str(self.workspace.conf), version_base="1.3"):
            if not self.trains:
                config = hydra.compose("eval", [f"+experiment={self.experiment}", *options])
                return resolved(config) | {key: str(run.folder) for key, run in self.needs.items()}
            options += [f"experiment={self.experiment}", f"seed={self.seed}"]
            options += [f"split_seed={self.seed}"]
            options += [f"model.grids=[{self.grid}]"] if self.grid else []
            options += [f"crop.region={self.region}"] if self.region else []
            return expand(hydra.compose("train", options))

    def _datasets(self) -> list[Config]:
        config = self.config
        sections = [config, config.get("dataset"), config.get("test_on"), *config.get("mix", [])]
        return [section for section in sections if section]

    def missing_data(self, download: bool = False) -> list[Path]:
        """The folders and tables that this run, or one that it needs, would not find."""
        places = [
            place
            for section in self._datasets()
            if not (download and section.get("download"))
            for place in _places(section)
        ]
        missing = [place for place in places if not (place.is_file() or any(place.glob("*")))]
        return missing + [p for run in self.needs.values() for p in run.missing_data(download)]

    def inputs(self) -> dict[str, list[int]]:
        """Fingerprints of the weights that the run depends on and of its datasets' label tables."""
        models = {key: [self.config[key]] for key in self._models}
        # A dataset that takes the user's `labels` gets those that it lacks from the shipped models.
        if any("labels" in section for section in self._datasets()):
            models["labellers"] = ["shipped", "shipped_detector"]
        files = {key: [locate(name, ".onnx") for name in names] for key, names in models.items()}
        if start := self.config.get("init"):
            files["init"] = [locate(start)]
        places = [place for section in self._datasets() for place in _places(section)]
        files["labels"] = [
            t for p in places for t in ([p] if p.is_file() else sorted(p.glob("*.csv")))
        ]
        return {key: [*map(fingerprint, paths)] for key, paths in files.items()}

    @property
    def started(self) -> bool:
        return (self.folder / CONFIG_FILE).exists()

    @property
    def finished(self) -> bool:
        return (self.folder / METRICS_FILE).exists()

    def outdated(self) -> bool:
        """Whether the folder holds a run with other settings, weights or labels than today's."""
        if not self.started:
            return False
        # A newer option that is off changes no result, though resuming needs them all.
        then, now = (_essentials(c, self.finished) for c in (read_config(self.folder), self.config))
        if then != now:
            return True
        if self.missing_data():  # the results outlive the data
            return False
        if any(run.outdated() for run in self.needs.values()):
            return True
        stamp = self.folder / INPUTS_FILE
        try:
            return not stamp.exists() or json.loads(stamp.read_text()) != self.inputs()
        except InputError:  # the model that it scored is gone
            return True

    def metrics(self) -> dict[str, float]:
        return json.loads((self.folder / METRICS_FILE).read_text())


def _places(section: Config) -> list[Path]:
    """A dataset's folder; or its table, for one that is only a table."""
    return [Path(section[key]).expanduser() for key in _PLACE_KEYS if section.get(key)][:1]


def _essentials(value: object, only_set: bool) -> object:
    if isinstance(value, list):
        return [_essentials(one, only_set) for one in value]
    if not isinstance(value, dict):
        return value
    kept = {key: one for key, one in value.items() if key not in _UNIMPORTANT_KEYS}
    return {key: _essentials(one, only_set) for key, one in kept.items() if one or not only_set}

"""What an experiment's finished runs add up to."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from benchmarks.reproduction.runs import Run, Workspace
from nosepose.evaluation.reports.report import mean_and_spread
from nosepose.training.runs.folder import read_config


@dataclass(frozen=True)
class Outcome:
    """The seeds behind a row. It is false if there are none."""

    seeds: list[list[Run]]
    """For each seed its run, or its runs over the grids."""
    outdated: bool

    def __bool__(self) -> bool:
        return bool(self.seeds)

    @property
    def first(self) -> Run:
        return self.seeds[0][0]

    @property
    def folds(self) -> int | None:
        return read_config(self.first.folder).get("folds")

    def metrics(self, place: int = 0) -> dict[str, float]:
        """Means, and as NAME_std the spread over the seeds or else over one seed's folds."""
        return _pooled([runs[place].metrics() for runs in self.seeds])

    def screening(self) -> dict[str, float]:
        """Likewise the SVM search's strict yaw accuracy, by DESCRIPTOR/SUBREGIONS."""
        return _pooled([_screening(run) for run, *_ in self.seeds])


class Outcomes:
    """Reads the workspace's finished runs, each experiment's once."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.of = cache(self._read)

    def _read(self, experiment: str, grids: Sequence[int | None] = (None,)) -> Outcome:
        """Outdated seeds count only where there is no current one; the two are never mixed."""
        folders = (self.workspace.out / experiment).glob("*seed*")
        endings = {folder.name.rpartition("seed")[2] for folder in folders}
        numbers = sorted(int(ending) for ending in endings if ending.isdecimal())
        seeds = [[Run(self.workspace, experiment, n, grid) for grid in grids] for n in numbers]
        finished = [runs for runs in seeds if all(run.finished for run in runs)]
        current = [runs for runs in finished if not any(run.outdated() for run in runs)]
        return Outcome(current or finished, outdated=bool(finished) and not current)


def _pooled(seeds: list[dict[str, float]]) -> dict[str, float]:
    if len(seeds) == 1:
        return seeds[0]
    return mean_and_spread([{k: v for k, v in s.items() if not k.endswith("_std")} for s in seeds])


def _screening(run: Run) -> dict[str, float]:
    with (run.folder / "search.csv").open(encoding="utf-8", newline="") as stream:
        return {
            f"{row['descriptor']}/{row['subregions']}": float(row["strict"])
            for row in csv.DictReader(stream)
            if (row["axis"], row["stage"]) == ("yaw", "screen")
        }

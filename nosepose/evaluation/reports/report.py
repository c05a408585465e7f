"""The results of a run, and their files."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from nosepose.files import replacing
from nosepose.results.tables import plain, save_csv

METRICS_FILE = "metrics.json"
SPLIT_BY_PHOTO = "split_by_photo_faces"


@dataclass
class Report:
    metrics: dict[str, float] = field(default_factory=dict)
    predictions: list[dict[str, Any]] = field(default_factory=list)
    plots: dict[str, Figure] = field(default_factory=dict)
    sheets: dict[str, Figure] = field(default_factory=dict)
    """Plots that show faces, and so stay on the machine unless asked for."""
    captions: list[str] = field(default_factory=list)

    def add_caption(self, text: str) -> None:
        """Write it under every plot."""
        self.captions.append(text)
        for figure in self.plots.values():
            figure.supxlabel("\n".join(self.captions), size=9, parse_math=False)

    def add_metrics(self, prefix: str, figures: dict[str, float]) -> None:
        self.metrics |= {f"{prefix}/{name}": plain(value) for name, value in figures.items()}

    def save(self, folder: Path) -> None:
        for name, figure in (self.plots | self.sheets).items():
            with replacing(plot_path(folder, name)) as scratch:
                figure.savefig(scratch, dpi=100)
        if self.predictions:
            save_csv(folder / "predictions.csv", self.predictions)
        with replacing(folder / METRICS_FILE) as scratch:  # last: it marks the run as finished
            scratch.write_text(json.dumps(self.metrics, indent=2) + "\n")


def plot_path(folder: Path, name: str) -> Path:
    return folder / "plots" / f"{name}.png"


def mean_and_spread(runs: Sequence[dict[str, float]]) -> dict[str, float]:
    """Each metric's mean over the runs that have it, and as `NAME_std` its standard deviation."""
    result = {}
    for name in dict.fromkeys(name for run in runs for name in run):
        values = [run[name] for run in runs if run.get(name) is not None]
        if values:
            result[name] = plain(np.mean(values))
        if len(values) > 1:
            result[f"{name}_std"] = plain(np.std(values, ddof=1))
    return result

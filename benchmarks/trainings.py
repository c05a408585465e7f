"""Figures that take a training each. Runs are kept until their inputs change, and resume."""

import sys
from pathlib import Path

import numpy as np

from benchmarks.page import markdown_table
from benchmarks.reproduction.running import log_progress, run_all
from benchmarks.reproduction.runs import Run, Workspace

_SEEDS = (0, 1, 2)
_FINE_TUNINGS = {
    "AFW yaw": ("fine_tuned_afw", "yaw", "49.43 / 86.96"),
    "Pointing'04 yaw": ("fine_tuned_pointing04", "yaw", "61.36 / 95.69"),
    "Pointing'04 pitch": ("fine_tuned_pointing04", "pitch", "58.49 / 94.50"),
    "Pointing'04 both": ("fine_tuned_pointing04", "both", "40.55 / 91.87"),
}
_REGIONS = {
    0.3: "the nose's lower half",
    0.5: "as shipped",
    0.8: "eyes and mouth",
    1.3: "the whole face",
}


def _metrics(run: Run) -> dict[str, float]:
    log_progress()
    if run_all(run.workspace, [run], download=True) or not run.finished or run.outdated():
        sys.exit(f"{run} was not trained, for the reason above")
    return run.metrics()


def fine_tuning(runs: Path) -> str:
    rows = []
    for test, (experiment, axis, published) in _FINE_TUNINGS.items():
        scores = [_metrics(Run(Workspace(runs), experiment, seed)) for seed in _SEEDS]
        strict, weak = ([s[f"test/{axis}_{kind}"] for s in scores] for kind in ("strict", "weak"))
        ours = " / ".join(f"{np.mean(v):.1f} ± {np.std(v, ddof=1):.1f}" for v in (strict, weak))
        rows.append([test, published, ours])
    return markdown_table(["Strict / weak, %", "Papers", "Ours"], rows)


def regions(runs: Path) -> str:
    rows = []
    for region, shows in _REGIONS.items():
        scores = _metrics(Run(Workspace(runs), "region_size", region=region))
        rows.append(
            [f"{region} H", shows, *(f"{scores[f'test/{k}']:.2f}°" for k in ("mae", "geodesic"))]
        )
    return markdown_table(["Region", "Shows", "Mean error", "Geodesic"], rows)

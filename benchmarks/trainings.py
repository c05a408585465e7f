"""Figures that take a training each. Finished runs are kept, and cut ones resume."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import xxhash

from benchmarks.folders import ROOT
from benchmarks.page import table
from nosepose.training.checkpoints import locate

_SEEDS = (0, 1, 2)
_FINE_TUNINGS = {
    "AFW yaw": ("fine_tuned_afw", "yaw", "49.43 / 86.96", "65 / 98"),
    "Pointing'04 yaw": ("fine_tuned_pointing04", "yaw", "61.36 / 95.69", "above"),
    "Pointing'04 pitch": ("fine_tuned_pointing04", "pitch", "58.49 / 94.50", "above"),
    "Pointing'04 both": ("fine_tuned_pointing04", "both", "40.55 / 91.87", "above"),
}
_REGIONS = {
    0.3: "the nose's lower half",
    0.5: "as shipped",
    0.8: "eyes and mouth",
    1.3: "the whole face",
}


def _metrics(folder: Path, *options: str) -> dict[str, float]:
    if not (folder / "metrics.json").exists():
        command = [sys.executable, "train.py", *options, f"hydra.run.dir='{folder}'"]
        subprocess.run(command, cwd=ROOT, check=True, stdout=sys.stderr)
    return json.loads((folder / "metrics.json").read_text(encoding="utf-8"))


def fine_tuning(runs: Path) -> str:
    weights, rows = xxhash.xxh32_hexdigest(locate("shipped").read_bytes()), []
    for test, (experiment, axis, published, goal) in _FINE_TUNINGS.items():
        scores = [
            _metrics(
                runs / f"{experiment}_{weights}_{seed}",
                f"experiment={experiment}",
                f"seed={seed}",
                f"split_seed={seed}",
            )
            for seed in _SEEDS
        ]
        strict, weak = ([s[f"test/{axis}_{kind}"] for s in scores] for kind in ("strict", "weak"))
        ours = " / ".join(f"{np.mean(v):.1f} ± {np.std(v, ddof=1):.1f}" for v in (strict, weak))
        rows.append([test, published, ours, goal])
    return table(["Strict / weak, %", "Papers", "Ours", "Our goal"], rows)


def regions(runs: Path) -> str:
    rows = []
    for region, shows in _REGIONS.items():
        scores = _metrics(
            runs / f"region_{region}", "experiment=region_size", f"crop.region={region}"
        )
        rows.append(
            [f"{region} H", shows, *(f"{scores[f'test/{k}']:.2f}°" for k in ("mae", "geodesic"))]
        )
    return table(["Region", "Shows", "Mean error", "Geodesic"], rows)

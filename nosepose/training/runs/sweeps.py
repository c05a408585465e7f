"""Ending a Hydra multirun with one comparison table, ranked by validation."""

import json
import sys
from pathlib import Path
from typing import Any

import rich
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

from nosepose.evaluation.reports.comparison import (
    compare,
    comparison_table,
    higher_is_better,
    ranked,
)
from nosepose.evaluation.reports.report import METRICS_FILE
from nosepose.results.tables import save_csv
from nosepose.training.config import split_override

ERROR_FILE = "error.txt"


class CompareRuns(Callback):
    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        self.folder = Path(config.hydra.sweep.dir)
        _check_direction(config)

    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        finished = sorted(self.folder.glob(f"*/{METRICS_FILE}"), key=lambda p: (len(str(p)), p))
        failed = sorted(self.folder.glob(f"*/{ERROR_FILE}"))
        finished = [path for path in finished if path.with_name(ERROR_FILE) not in failed]
        runs = [(_overrides(path.parent), json.loads(path.read_text())) for path in finished]
        if runs:
            rows, figure = ranked(compare(runs), config.get("optimized_metric"))
            save_csv(self.folder / "comparison.csv", rows)
            rich.print(comparison_table(rows, figure))
            print(f"All metrics are in {self.folder / 'comparison.csv'}")
        if failed:
            sys.exit(f"Error: {len(failed)} of the jobs failed; see {', '.join(map(str, failed))}")


def _check_direction(config: DictConfig) -> None:
    """An exit, since Hydra makes a warning of any other error in a callback."""
    figure, given = config.get("optimized_metric"), config.hydra.sweeper.get("direction")
    right = "maximize" if figure and higher_is_better(str(figure)) else "minimize"
    if given and getattr(given, "name", given) != right:  # Optuna's is an enum
        sys.exit(
            f"Error: the search would look for the worst {figure or 'validation error'}; "
            f"give hydra.sweeper.direction={right}"
        )


def _overrides(run: Path) -> dict[str, str]:
    lines = OmegaConf.to_container(OmegaConf.load(run / ".hydra" / "overrides.yaml")) or []
    return dict(split_override(str(line)) for line in lines)

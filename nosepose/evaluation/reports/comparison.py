"""Tables of metrics: for one run, and comparing the runs of a sweep."""

import re
from collections.abc import Sequence
from typing import Any

from rich.table import Table
from rich.text import Text

from nosepose.evaluation.reports.report import mean_and_spread
from nosepose.results.tables import columns_of

_REPEATS = ("seed", "split_seed")
_HEADLINES = ("_strict", "_weak", "/mae", "/hit_rate", "/false_rate", "/ap", "/gte")


def _with_spread(metrics: dict[str, Any], name: str) -> str:
    if metrics.get(name) is None:
        return ""
    text = str(metrics[name]) if isinstance(metrics[name], int) else f"{metrics[name]:.2f}"
    return text + (f" ± {metrics[f'{name}_std']:.2f}" if f"{name}_std" in metrics else "")


def metrics_table(metrics: dict[str, float]) -> Table:
    """A row for each metric and a column for each split."""
    keys = [key.split("/") for key in metrics if not key.endswith("_std")]
    splits = list(dict.fromkeys(split for split, _ in keys))
    table = Table("", *splits)
    for name in dict.fromkeys(name for _, name in keys):
        table.add_row(name, *(_with_spread(metrics, f"{split}/{name}") for split in splits))
    return table


def compare(runs: Sequence[tuple[dict[str, str], dict[str, float]]]) -> list[dict[str, Any]]:
    """From each run's overrides and metrics, a row per setting, averaged over its seeds."""
    keys = dict.fromkeys(key for overrides, _ in runs for key in overrides if key not in _REPEATS)
    varied = [key for key in keys if len({overrides.get(key) for overrides, _ in runs}) > 1]
    groups: dict[tuple[str | None, ...], list[dict[str, float]]] = {}
    for overrides, metrics in runs:
        groups.setdefault(tuple(map(overrides.get, varied)), []).append(metrics)
    return [
        dict(zip(varied, values, strict=True))
        | {"runs": len(group)}
        | (mean_and_spread(group) if len(group) > 1 else group[0])
        for values, group in groups.items()
    ]


def comparison_table(rows: list[dict[str, Any]]) -> Table:
    """The headline columns of `compare`'s rows."""
    columns = columns_of(rows)
    settings = columns[: columns.index("runs") + 1]
    figures = [column for column in columns if column.endswith(_HEADLINES)]
    figures = [column for column in figures if column.startswith("test/")] or figures
    table = Table(*settings, *(re.sub("[/_]", " ", name) for name in figures))  # so they wrap
    for row in rows:
        table.add_row(
            *(Text(str(row[c])) for c in settings), *(_with_spread(row, c) for c in figures)
        )
    return table

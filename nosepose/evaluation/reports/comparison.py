"""Tables of metrics: for one run, and comparing the runs of a sweep."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from rich.table import Table
from rich.text import Text

from nosepose.evaluation.reports.report import SPLIT_BY_PHOTO, mean_and_spread
from nosepose.results.tables import columns_of

_REPEATS = ("seed", "split_seed")
_HEADLINES = ("_strict", "_weak", "/mae", "/hit_rate", "/false_rate", "/ap", "/gte")
_HIGHER_IS_BETTER = ("_strict", "_weak", "/hit_rate", "/auc", "/ap", "/uncertainty_rank")
_USUAL_OBJECTIVES = ("val/mae", "val/ap")


def _with_spread(metrics: dict[str, Any], name: str) -> str:
    if metrics.get(name) is None:
        return ""
    text = str(metrics[name]) if isinstance(metrics[name], int) else f"{metrics[name]:.2f}"
    return text + (f" ± {metrics[f'{name}_std']:.2f}" if f"{name}_std" in metrics else "")


def _caveat(keys: Iterable[str]) -> str | None:
    by_photo = any(key.endswith(SPLIT_BY_PHOTO) for key in keys)
    return "Split by photo: nothing tells people apart" if by_photo else None


def objective(metrics: dict[str, float], name: str | None = None) -> float | None:
    """The figure `name`; by default an error to minimise: `val/mae`, or 100 − `val/ap`."""
    if name:
        return metrics.get(name)
    ap = metrics.get("val/ap")
    return metrics.get("val/mae") if ap is None else 100 - ap


def higher_is_better(figure: str) -> bool:
    return figure.endswith(_HIGHER_IS_BETTER)


def metrics_table(metrics: dict[str, float]) -> Table:
    """A row for each metric and a column for each split."""
    keys = [key.split("/") for key in metrics if not key.endswith("_std")]
    splits = list(dict.fromkeys(split for split, _ in keys))
    table = Table("", *splits, caption=_caveat(metrics))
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


def ranked(
    rows: list[dict[str, Any]], name: str | None = None
) -> tuple[list[dict[str, Any]], str | None]:
    """`compare`'s rows from the best on validation down, and the figure that decided."""
    columns = columns_of(rows)
    figure = next((one for one in ([name] if name else _USUAL_OBJECTIVES) if one in columns), None)
    if not figure:
        return rows, None
    sign = -1 if higher_is_better(figure) else 1
    scored = sorted((r for r in rows if r.get(figure) is not None), key=lambda r: sign * r[figure])
    others = [{"rank": None} | row for row in rows if row.get(figure) is None]
    return [{"rank": rank} | row for rank, row in enumerate(scored, 1)] + others, figure


def comparison_table(rows: list[dict[str, Any]], ranked_by: str | None = None) -> Table:
    """The headline columns of `compare`'s rows."""
    columns = columns_of(rows)
    settings = columns[: columns.index("runs") + 1]
    figures = [column for column in columns if column.endswith(_HEADLINES)]
    figures = [column for column in figures if column.startswith("test/")] or figures
    figures = list(dict.fromkeys([*filter(None, [ranked_by]), *figures]))
    table = Table(
        *settings,
        *(re.sub("[/_]", " ", name) for name in figures),  # so that they wrap
        title=f"Ranked by {ranked_by}" if ranked_by else None,
        caption=_caveat(columns),
    )
    for row in rows:
        table.add_row(
            *(Text("" if row[c] is None else str(row[c])) for c in settings),
            *(_with_spread(row, c) for c in figures),
        )
    return table

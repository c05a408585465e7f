"""Writing the page from the published tables and the runs' metrics."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.page import markdown_table
from benchmarks.reproduction.catalogue import (
    GRIDS,
    Chapter,
    Descriptors,
    ScoreRow,
    Scores,
    Subregions,
    Table,
    grids_of,
)
from benchmarks.reproduction.images import Curves, Gallery, curves_by_subregions, side_by_side
from benchmarks.reproduction.outcomes import Outcome, Outcomes
from benchmarks.reproduction.runs import Run
from nosepose.evaluation.reports.report import plot_path
from nosepose.files import writing_text

INTRODUCTION = Path(__file__).with_name("introduction.md")
OUTDATED = "†"
_OUTDATED_NOTE = f"{OUTDATED} From earlier settings, weights or labels; `make reproduce` redoes it."
_NOT_RUN_NOTE = (
    "Needs names the [datasets](dataset-layouts.md) that were missing. Each experiment is followed "
    "by its published figures, on which `benchmarks/reproduction/published/` has notes."
)
_NO_FIGURE = "–"
_SUBREGIONS = [grid**2 for grid in GRIDS]


def write_page(page: Path, chapters: list[Chapter], outcomes: Outcomes) -> None:
    gallery = Gallery(page)
    blocks = [INTRODUCTION.read_text(encoding="utf-8").strip()]
    waiting = []
    for chapter in chapters:
        waiting += [line for table in chapter.tables for line in _not_run(table, outcomes)]
        tables = [table for table in chapter.tables if _has_results(table, outcomes)]
        blocks += [f"## {chapter.title}"] if tables else []
        for table in tables:
            blocks += [f"### {table.title}", f"{_sources(table)} {table.notes}".strip()]
            match table:
                case Scores():
                    blocks += _scores(table, outcomes, gallery)
                case Subregions():
                    blocks += _subregions(table, outcomes, gallery)
                case Descriptors():
                    blocks += _descriptors(table, outcomes, gallery)
    if waiting:
        header = ["Table", "Needs", "Experiments"]
        blocks += ["## Not run", _NOT_RUN_NOTE, markdown_table(header, waiting)]
    with writing_text(page) as stream:
        stream.write("\n\n".join(blocks) + "\n")
    gallery.remove_unused()


def _has_results(table: Table, outcomes: Outcomes) -> bool:
    return any(outcomes.of(row.experiment, grids_of(table)) for row in table.rows if row.experiment)


def _sources(table: Table) -> str:
    cited = {"Thesis": table.thesis, "Paper": table.paper}
    return " ".join(f"{work}: {', '.join(places)}." for work, places in cited.items() if places)


def _not_run(table: Table, outcomes: Outcomes) -> Iterator[list[str]]:
    """The rows that the table's own section leaves out, gathered by the data that they lack."""
    shown, names = _has_results(table, outcomes), [row.experiment for row in table.rows]
    entries = defaultdict[str, list[str]](list)
    for row in table.rows:
        between = " / " if isinstance(row, ScoreRow) else ", "
        figures = between.join(map(_quoted, getattr(row, "published", None) or []))
        if not row.experiment:
            if not shown:
                entries[""].append(f"{row.label}: {figures}")
        elif not outcomes.of(row.experiment, grids_of(table)):
            absent = Run(outcomes.workspace, row.experiment).missing_data()
            needs = ", ".join(dict.fromkeys(f"`{path.name}`" for path in absent))
            label = f" ({row.label})" if names.count(row.experiment) > 1 else ""
            entries[needs].append(f"`{row.experiment}`{label} {figures}".strip())
    title = table.title + (f" ({table.heading})" if isinstance(table, Scores) else "")
    title += "" if shown else f". {_sources(table)}".rstrip()
    for needs, listed in entries.items():
        yield [title, needs, "; ".join(listed)]
        title = ""


def _scores(table: Scores, outcomes: Outcomes, gallery: Gallery) -> Iterator[str]:
    lines = []
    for row in table.rows:
        line = [row.label, " / ".join(map(_quoted, row.published))]
        if row.experiment:
            if not (outcome := outcomes.of(row.experiment)):
                continue
            metrics, split = outcome.metrics(), row.split or table.split
            figures = " / ".join(_measured(metrics, f"{split}/{m}") for m in table.metrics)
            tested = metrics.get(f"{split}/faces") or metrics[f"{split}/frames"]
            line += [figures, _seeds(outcome), f"{tested * (outcome.folds or 1):,.0f}"]
            line.append(f"`{row.experiment}`")
        lines.append(line)
    yield _markdown(
        ["", f"Published, {table.heading}", "Ours", "Seeds", "Tested", "Experiment"], lines
    )
    for plot in table.plots:
        if outcome := outcomes.of(plot.experiment):
            files = [plot_path(outcome.first.folder, panel) for panel in plot.panels]
            yield f"{plot.caption}, seed {outcome.first.seed}:"
            yield gallery.add(plot.caption, side_by_side(files))


def _subregions(table: Subregions, outcomes: Outcomes, gallery: Gallery) -> Iterator[str]:
    lines, panels = [], dict[str, Curves]()
    for row in table.rows:
        if not (outcome := outcomes.of(row.experiment, GRIDS)):
            continue
        thesis = {"thesis": row.published} if row.published else {}
        lines += [[f"{row.label}: thesis", "", *map(_quoted, values)] for values in thesis.values()]
        label = f"Ours, `{row.experiment}`" if thesis else f"{row.label}: ours, `{row.experiment}`"
        each = [outcome.metrics(place) for place in range(len(GRIDS))]
        lines.append([label, _seeds(outcome), *(_measured(one, row.metric) for one in each)])
        panels[row.label] = {"ours": [one[row.metric] for one in each]} | thesis
    yield from _by_subregions(table.title, lines, panels, gallery)


def _descriptors(table: Descriptors, outcomes: Outcomes, gallery: Gallery) -> Iterator[str]:
    lines, panels = [], dict[str, Curves]()
    for row in table.rows:
        if not (outcome := outcomes.of(row.experiment)):
            continue
        scores, curves = outcome.screening(), {}
        for descriptor in dict.fromkeys(key.partition("/")[0] for key in scores):
            name, keys = descriptor.upper(), [f"{descriptor}/{count}" for count in _SUBREGIONS]
            lines.append(
                [f"{row.label}, {name}", _seeds(outcome), *(_measured(scores, k) for k in keys)]
            )
            curves[name] = [scores.get(key, math.nan) for key in keys]
        panels[row.label] = curves
    yield from _by_subregions(table.title, lines, panels, gallery)


def _by_subregions(
    title: str, lines: list[list[str]], panels: dict[str, Curves], gallery: Gallery
) -> Iterator[str]:
    yield _markdown(["", "Seeds", *map(str, _SUBREGIONS)], lines)
    yield gallery.add(title, curves_by_subregions(_SUBREGIONS, panels))


def _quoted(figure: float | None) -> str:
    """With the papers' two decimals, or a third where they give one."""
    return _NO_FIGURE if figure is None else f"{figure:.3f}".removesuffix("0")


def _measured(metrics: dict[str, float], key: str) -> str:
    if metrics.get(key) is None:
        return _NO_FIGURE
    return f"{metrics[key]:.1f}" + (
        f" ± {metrics[f'{key}_std']:.1f}" if f"{key}_std" in metrics else ""
    )


def _seeds(outcome: Outcome) -> str:
    text = str(len(outcome.seeds)) if outcome.first.seeded else "fixed weights"
    text += f" ({outcome.folds} folds)" if outcome.folds else ""
    return text + f" {OUTDATED}" * outcome.outdated


def _markdown(header: Sequence[str], lines: list[list[str]]) -> str:
    text = markdown_table(header, lines)
    return f"{text}\n\n{_OUTDATED_NOTE}" if OUTDATED in text else text

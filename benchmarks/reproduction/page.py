"""Writing the page from the published tables and the runs' metrics."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.page import markdown_table
from benchmarks.reproduction.catalogue import GRIDS, Chapter, Descriptors, Scores, Subregions
from benchmarks.reproduction.images import Curves, Gallery, curves_by_subregions, side_by_side
from benchmarks.reproduction.outcomes import Outcome, Outcomes
from nosepose.evaluation.reports.report import plot_path
from nosepose.files import writing_text

INTRODUCTION = Path(__file__).with_name("introduction.md")
NOT_RUN = "not run"
OUTDATED = "†"
_OUTDATED_NOTE = f"{OUTDATED} From earlier settings, weights or labels; `make reproduce` redoes it."
_NO_FIGURE = "–"
_SUBREGIONS = [grid**2 for grid in GRIDS]


def write_page(page: Path, chapters: list[Chapter], outcomes: Outcomes) -> None:
    gallery = Gallery(page)
    blocks = [INTRODUCTION.read_text(encoding="utf-8").strip()]
    for chapter in chapters:
        blocks.append(f"## {chapter.title}")
        for table in chapter.tables:
            cited = {"Thesis": table.thesis, "Paper": table.paper}
            sources = [f"{work}: {', '.join(places)}." for work, places in cited.items() if places]
            blocks += [f"### {table.title}", " ".join([*sources, table.notes]).strip()]
            match table:
                case Scores():
                    blocks += _scores(table, outcomes, gallery)
                case Subregions():
                    blocks += _subregions(table, outcomes, gallery)
                case Descriptors():
                    blocks += _descriptors(table, outcomes, gallery)
    with writing_text(page) as stream:
        stream.write("\n\n".join(blocks) + "\n")
    gallery.remove_unused()


def _scores(table: Scores, outcomes: Outcomes, gallery: Gallery) -> Iterator[str]:
    lines = []
    for row in table.rows:
        line = [row.label, " / ".join(map(_quoted, row.published))]
        if row.experiment:
            ours = [NOT_RUN, "", ""]
            if outcome := outcomes.of(row.experiment):
                metrics, split = outcome.metrics(), row.split or table.split
                figures = " / ".join(_measured(metrics, f"{split}/{m}") for m in table.metrics)
                tested = metrics.get(f"{split}/faces") or metrics[f"{split}/frames"]
                ours = [figures, _seeds(outcome), f"{tested * (outcome.folds or 1):,.0f}"]
            line += [*ours, f"`{row.experiment}`"]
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
        thesis = {"thesis": row.published} if row.published else {}
        lines += [[f"{row.label}: thesis", "", *map(_quoted, values)] for values in thesis.values()]
        label = f"Ours, `{row.experiment}`" if thesis else f"{row.label}: ours, `{row.experiment}`"
        if outcome := outcomes.of(row.experiment, GRIDS):
            each = [outcome.metrics(place) for place in range(len(GRIDS))]
            lines.append([label, _seeds(outcome), *(_measured(one, row.metric) for one in each)])
            panels[row.label] = {"ours": [one[row.metric] for one in each]} | thesis
        else:
            lines.append([label, NOT_RUN])
    yield from _by_subregions(table.title, lines, panels, gallery)


def _descriptors(table: Descriptors, outcomes: Outcomes, gallery: Gallery) -> Iterator[str]:
    lines, panels = [], dict[str, Curves]()
    for row in table.rows:
        if not (outcome := outcomes.of(row.experiment)):
            lines.append([f"{row.label}, `{row.experiment}`", NOT_RUN])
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
    if panels:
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

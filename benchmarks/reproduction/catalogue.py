"""The tables in published/: the papers' figures, and the experiments that stand beside them."""

from pathlib import Path
from typing import Annotated, Literal, Self

from omegaconf import OmegaConf
from pydantic import Field, model_validator

from nosepose.settings import Section

PUBLISHED = Path(__file__).with_name("published")
GRIDS = tuple(range(1, 11))

Panel = Literal[
    "yaw_confusion_strict",
    "yaw_confusion_weak",
    "yaw_classes",
    "pitch_confusion_strict",
    "pitch_confusion_weak",
    "pitch_classes",
    "detection_curve",
    "coefficient_curves",
    "precision_curves",
    "gte_curves",
]
"""The files of a run's plots/ that show no face, and so may be published."""


class Plot(Section):
    caption: str
    experiment: str
    panels: list[Panel] = Field(["yaw_confusion_strict", "yaw_confusion_weak", "yaw_classes"])


class ScoreRow(Section):
    label: str
    experiment: str | None = None
    """None for a method of other authors, which is only quoted."""
    split: str | None = None
    published: list[float | None] = Field([])


class SubregionRow(Section):
    label: str
    experiment: str
    metric: str = "test/yaw_strict"
    published: (
        Annotated[list[float], Field(min_length=len(GRIDS), max_length=len(GRIDS))] | None
    ) = None


class DescriptorRow(Section):
    label: str
    experiment: str


class _Table(Section):
    title: str
    thesis: list[str] = Field([])
    paper: list[str] = Field([])
    notes: str = ""


class Scores(_Table):
    """A row for each method, with the `metrics` of its `split` side by side in one cell."""

    kind: Literal["scores"]
    split: str = "test"
    metrics: list[str] = Field(["yaw_strict", "yaw_weak"])
    heading: str = "strict / weak"
    rows: list[ScoreRow]
    plots: list[Plot] = Field([])

    @model_validator(mode="after")
    def _a_figure_for_each_metric(self) -> Self:
        for row in self.rows:
            if row.published and len(row.published) != len(self.metrics):
                raise ValueError(f"{row.label}: give a figure or null for each of {self.metrics}")
        return self


class Subregions(_Table):
    """Each row's experiment is run once for each of the GRIDS."""

    kind: Literal["subregions"]
    rows: list[SubregionRow]


class Descriptors(_Table):
    """Read from the search.csv of each row's SVM."""

    kind: Literal["descriptors"]
    rows: list[DescriptorRow]


Table = Scores | Subregions | Descriptors


class Chapter(Section):
    title: str
    tables: list[Annotated[Table, Field(discriminator="kind")]]


def read_chapters(folder: Path = PUBLISHED) -> list[Chapter]:
    files = map(OmegaConf.load, sorted(folder.glob("*.yaml")))
    return [Chapter.model_validate(OmegaConf.to_container(file)) for file in files]


def grids_of(table: Table) -> tuple[int | None, ...]:
    return GRIDS if isinstance(table, Subregions) else (None,)


def experiments(chapters: list[Chapter]) -> dict[str, tuple[int | None, ...]]:
    """Each experiment that a row shows, with the grids that it is swept over."""
    return {
        row.experiment: grids_of(table)
        for chapter in chapters
        for table in chapter.tables
        for row in table.rows
        if row.experiment
    }

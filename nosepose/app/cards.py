"""Results as HTML: a card for each photo, video or camera run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from nosepose.results.schema import Row

ASSETS = Path(__file__).parent / "assets"
RESULTS_ROUTE = "/results"
TABLE_NAME = "poses.csv"
_TEMPLATES = Environment(loader=FileSystemLoader(ASSETS), autoescape=True)


@dataclass
class Card:
    name: str
    drawing: Path | None = None
    plot: Path | None = None
    problem: str = ""
    noses: list[Row] = field(default_factory=list)
    """A photo's rows."""
    frames: int = 0
    frames_with_a_nose: int = 0
    ids: set[int] = field(default_factory=set)

    @property
    def has_rows(self) -> bool:
        return bool(self.drawing or self.frames)

    def count(self, row: Row) -> None:
        """Keep a photo's noses, and only the totals of a video."""
        if "frame" not in row:
            self.noses += [row] * ("id" in row)
            return
        if "id" in row:
            self.ids.add(row["id"])
            self.frames_with_a_nose += row["frame"] >= self.frames
        self.frames = row["frame"] + 1


def render(cards: Sequence[Card], folder: Path) -> str:
    """`folder` is the run's, which holds its table and the cards' files."""

    def address(path: Path) -> str:
        return f"{RESULTS_ROUTE}/{path.relative_to(folder.parent).as_posix()}"

    template = _TEMPLATES.get_template("cards.html")
    return template.render(cards=cards, table=folder / TABLE_NAME, address=address)


def asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")

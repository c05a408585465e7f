"""Results as HTML: a card for each photo, video or camera run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from jinja2 import Environment, FileSystemLoader

from nosepose.app.choices import TABLES
from nosepose.app.faces import Preview
from nosepose.app.motion import Angles, Motion
from nosepose.errors import InputError
from nosepose.results.schema import Row
from nosepose.results.tables import plain

ASSETS = Path(__file__).parent / "assets"
RESULTS_ROUTE = "/results"
_TEMPLATES = Environment(loader=FileSystemLoader(ASSETS), autoescape=True)


@dataclass
class Card:
    name: str
    drawing: Path | None = None
    preview: Preview | None = None
    motion: Motion | None = None
    note: str = ""
    problem: str = ""
    noses: list[Row] = field(default_factory=list)
    """A photo's rows."""
    frames: int = 0
    frames_with_a_nose: int = 0
    ids: set[int] = field(default_factory=set)
    time: float = 0
    """Of the last frame."""
    _angles: Angles = field(default_factory=Angles)
    _last: int | None = None
    _last_with_a_nose: int | None = None

    @property
    def has_rows(self) -> bool:
        return bool(self.preview or self.frames)

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    def count(self, row: Row) -> None:
        """Keep a photo's noses, and only the totals and angles of a video."""
        seen = plain(row.get("x1")) is not None
        if "frame" not in row:
            self.noses += [row] * seen
            return
        self._angles.add(row)
        self.frames += row["frame"] != self._last
        self._last, self.time = row["frame"], row["time"]
        if seen:
            self.ids.add(row["id"])
            self.frames_with_a_nose += self._last != self._last_with_a_nose
            self._last_with_a_nose = self._last

    def summarise(self, source: str, folder: Path) -> None:
        try:
            self.motion = self._angles.motion(source, folder) if self.ids else None
        except InputError as error:  # which must not cost the table and the drawing
            self.problem = f"There is no summary of {error}."


def render(cards: Sequence[Card], folder: Path) -> str:
    """`folder` is the run's, which holds its tables and the cards' files."""

    def address(path: Path) -> str:
        return f"{RESULTS_ROUTE}/{path.relative_to(folder.parent).as_posix()}"

    tables = {format: folder / name for format, name in TABLES.items() if (folder / name).exists()}
    template = _TEMPLATES.get_template("cards.html")
    return template.render(cards=cards, tables=tables, address=address, plain=plain)


def asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")

"""The page's options, in the terms of `nosepose predict`, and the tables that they ask for."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from nosepose.api import NosePose
from nosepose.geometry.rotations import AXES
from nosepose.pipeline.options import Options
from nosepose.results.schema import Row, Schema
from nosepose.results.writers import live_results

LANDMARKS = {"off": "Off", "drawn": "Drawn", "table": "Also in the table"}
SMOOTHING = {"live": "Live", "two-way": "Two-way", "off": "Off"}
EXTRAS = {"positions": "Position in mm", "quality": "Face quality"}
VIEWS = {"both": "Both", "head": "Head", "nose": "Nose"}
TABLES = {"nosepose": "poses.csv", "openface": "poses-openface.csv"}


@dataclass(frozen=True)
class Choices:
    landmarks: str = "drawn"
    smoothing: str = "live"
    extras: Sequence[str] = ()
    view: str = "both"
    people: int = 0
    """0 for everyone."""

    def options(self, model: NosePose) -> Options:
        return Options(
            *self._extras,
            landmarks=self.landmarks != "off",
            two_way=self.smoothing == "two-way",
            smooth=self.smoothing != "off",
            people=self.people or None,
            format=_formats(model)[-1],  # whose rows hold our own columns too
        )

    @contextmanager
    def tables(
        self, model: NosePose, folder: Path, sources: int
    ) -> Iterator[Callable[[list[Row]], None]]:
        """Yield `write(rows)`, which adds to the table of each format."""

        def write(rows: list[Row]) -> None:
            for schema, append in writers.items():
                append([*schema.formatted(rows)])

        with ExitStack() as stack:
            writers = {}
            for format in _formats(model):
                # Landmarks can be drawn without adding their hundreds of columns.
                schema = Schema(*self._extras, self.landmarks == "table", format=format)
                table = live_results(folder / TABLES[format], schema.columns_for(sources))
                writers[schema] = stack.enter_context(table)
            yield write

    @property
    def _extras(self) -> tuple[bool, bool]:
        return "positions" in self.extras, "quality" in self.extras


def has_rotations(model: NosePose) -> bool:
    return len(model.axes) == len(AXES)


def _formats(model: NosePose) -> list[str]:
    return [*TABLES] if has_rotations(model) else ["nosepose"]

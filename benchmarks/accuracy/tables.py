"""The manual's accuracy tables, from the kept scores."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from benchmarks.accuracy.scores import Key, Scores
from benchmarks.cases.covers import COVERS
from benchmarks.cases.hard_photos import HARD_PHOTOS
from benchmarks.ours import VARIANTS
from benchmarks.page import README, RESULTS, Tables, markdown_table
from benchmarks.peers.catalogue import MOST_EXACT

_FORMATS = {"error": "{:.2f}°", "noses": "{:.3f}"}
_FACES = ("clean", *COVERS)


class Row(NamedTuple):
    title: str
    test: str
    measure: str
    best: Callable = min

    def values(self, scores: Scores, systems: Iterable[str]) -> dict[str, float]:
        keys = (Key(system, self.test, self.measure) for system in systems)
        return {key.system: scores[key].mean for key in keys if key in scores}

    def cells(self, scores: Scores, systems: list[str]) -> list[str]:
        values, shown = self.values(scores, systems), _FORMATS.get(self.measure, "{:.1%}")
        return [shown.format(values[name]) if name in values else "–" for name in systems]


def _rows(title: str, measure: str, tests: Iterable[str]) -> list[Row]:
    first, *others = tests
    rows = [Row(f"… {test}", test, measure) for test in others]
    return [Row(f"{title}: {first}", first, measure), *rows]


_REAL_MASKS = Row("Real masked faces found", "real masks", "found", max)
_ALL = [
    *_rows("True boxes, mean error", "error", _FACES),
    *_rows("Whole photo, failed", "failed", (*_FACES, *HARD_PHOTOS)),
    *_rows("Whole photo, found", "found", _FACES),
    _REAL_MASKS,
    Row("Moved by saving again", "jpeg", "moved"),
    Row("AFW detection: hit", "afw", "hit"),
    Row("… false", "afw", "false"),
    Row("Noses a picture without people", "nobody", "noses"),
]
_HEADLINE = [
    Row("AFLW2000 with true boxes, mean angle error", "clean", "error"),
    Row("AFLW2000 from the whole photo, missed or over 15° off", "clean", "failed"),
    Row("… eyes and lower face under flat colours", "flat", "failed"),
    Row("… eyes and lower face under patterned cloth", "patterned", "failed"),
    Row("… a mask over the nose", "masked", "failed"),
    _REAL_MASKS,
]


def tables(scores: Scores) -> Tables:
    ours, peers = list(VARIANTS), list(MOST_EXACT)

    def best_peer(row: Row) -> str:
        values = row.values(scores, peers)
        return row.cells(scores, [row.best(values, key=values.get, default="")])[0]

    everyone = [[row.title, *row.cells(scores, ours + peers)] for row in _ALL]
    headline = [[row.title, *row.cells(scores, ours), best_peer(row)] for row in _HEADLINE]
    holds = zip(ours, *(Row("", test, "holds").cells(scores, ours) for test in _FACES), strict=True)
    return {
        (RESULTS, "accuracy"): markdown_table(["Test", *ours, *peers], everyone),
        (RESULTS, "uncertainty"): markdown_table(["Uncertainty holds", *_FACES], holds),
        (README, "accuracy"): markdown_table(["Test", *ours, "Best peer"], headline),
    }

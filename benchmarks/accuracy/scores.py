"""The measured scores, kept so that one system can be measured again without the others."""

import csv
from pathlib import Path
from typing import NamedTuple

from nosepose.files import writing_text

FILE = Path(__file__).with_name("scores.csv")


class Key(NamedTuple):
    system: str
    test: str
    measure: str


class Score(NamedTuple):
    mean: float
    samples: int


Scores = dict[Key, Score]


def load(path: Path = FILE) -> Scores:
    with path.open(encoding="utf-8", newline="") as stream:
        _, *rows = csv.reader(stream)
    return {Key(*key): Score(float(mean), int(samples)) for *key, mean, samples in rows}


def update(measured: Scores, path: Path = FILE) -> None:
    """Replace every row of the systems that were measured, and keep those of the others."""
    systems = {key.system for key in measured}
    scores = {key: score for key, score in load(path).items() if key.system not in systems}
    with writing_text(path) as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow([*Key._fields, *Score._fields])
        for key, (mean, samples) in sorted((scores | measured).items()):
            writer.writerow([*key, f"{mean:.6f}", samples])

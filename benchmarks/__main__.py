"""Measure NosePose and its peers, and write the tables into the manual."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import cv2
import typer

from benchmarks import model_card, sensitivity, trainings
from benchmarks.accuracy import scores
from benchmarks.accuracy.measures import measure
from benchmarks.accuracy.tables import tables
from benchmarks.ours import VARIANTS, Ours
from benchmarks.page import MODEL_CARD, RESULTS, Tables, rewrite
from benchmarks.peers.catalogue import MOST_EXACT, Pythons
from benchmarks.speed import growth, large_photos, side_by_side

_USUAL = ["accuracy", "speed", "folder", "large-photos", "growth", "sensitivity"]
_SECTIONS = f"By default {', '.join(_USUAL)}. Also errors, fine-tuning, regions."
_ONLY = "Measure only this system's accuracy: ours, peers or a column's title. May be repeated."


def chosen_systems(only: list[str]) -> list[str]:
    names = [*VARIANTS, *MOST_EXACT]
    choices = {"ours": list(VARIANTS), "peers": list(MOST_EXACT)} | {n: [n] for n in names}
    if unknown := set(only) - choices.keys():
        raise typer.BadParameter(f"no system {min(unknown)}; choose from {', '.join(choices)}")
    return [name for name in names if not only or any(name in choices[each] for each in only)]


def _accuracy(names: list[str], pythons: Pythons) -> Tables:
    with ExitStack() as stack:
        systems = (Ours(name) if name in VARIANTS else MOST_EXACT[name](pythons) for name in names)
        scores.update(measure([stack.enter_context(closing(system)) for system in systems]))
    return tables(scores.load())


def main(
    sections: Annotated[list[str] | None, typer.Argument(help=_SECTIONS)] = None,
    only: Annotated[list[str] | None, typer.Option(help=_ONLY)] = None,
    rounds: Annotated[int, typer.Option(min=1, help="A time is the best of so many.")] = 3,
    landmarker: Annotated[Path, typer.Option(help="A Python with current MediaPipe.")] = Path(
        ".venv/landmarker/bin/python"
    ),
    mediapipe: Annotated[Path, typer.Option(help="A Python with MediaPipe 0.10.14.")] = Path(
        ".venv/mediapipe/bin/python"
    ),
    runs: Annotated[Path, typer.Option(help="Where trainings are kept.")] = Path("outputs/bench"),
) -> None:
    cv2.setNumThreads(1)
    names, pythons = (
        chosen_systems(only or []),
        Pythons(landmarker.absolute(), mediapipe.absolute()),
    )
    known: dict[str, Callable[[], Tables]] = {
        "accuracy": lambda: _accuracy(names, pythons),
        "speed": lambda: side_by_side.in_python(pythons, rounds),
        "folder": lambda: side_by_side.whole_process(pythons, rounds),
        "large-photos": lambda: {(RESULTS, "large-photos"): large_photos.section(rounds)},
        "growth": lambda: {(RESULTS, "growth"): growth.section()},
        "sensitivity": lambda: {(RESULTS, "sensitivity"): sensitivity.section()},
        "fine-tuning": lambda: {(RESULTS, "fine-tuning"): trainings.fine_tuning(runs.resolve())},
        "regions": lambda: {(RESULTS, "regions"): trainings.regions(runs.resolve())},
        "errors": lambda: {(MODEL_CARD, "errors"): model_card.section()},
    }
    if unknown := set(sections or ()) - known.keys():
        raise typer.BadParameter(f"no section {min(unknown)}; choose from {', '.join(known)}")
    for section in sections or _USUAL:
        for (page, name), text in known[section]().items():
            print(f"\n{text}", flush=True)
            rewrite(page, name, text)


if __name__ == "__main__":
    typer.run(main)

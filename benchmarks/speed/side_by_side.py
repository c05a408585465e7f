"""How fast each system does the same work. They take turns, so a busy spell slows them all."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from benchmarks.cases.photos import afw_photos
from benchmarks.folders import DATA
from benchmarks.ours import VARIANTS, Ours, flags
from benchmarks.page import README, RESULTS, Tables, markdown_table
from benchmarks.peers.catalogue import FASTEST, Pythons
from benchmarks.processes import NOSEPOSE, cost_of, cpu_name
from benchmarks.systems import System, TakesBoxes
from nosepose.media.photos import find_files

_BOX, _PHOTO = "One given box, crop included", "A decoded 640 px photo, all faces"
Times = dict[str, float]


def _milliseconds(
    systems: Sequence[System], work: Callable[[Any], Callable], cases: Sequence[tuple], rounds: int
) -> Times:
    """Each system's mean for a case, in its best round."""

    def timed(system: System) -> float:
        work(system)(*cases[0])  # loads its models
        started = system.clock()
        for case in cases:
            work(system)(*case)
        return 1000 * (system.clock() - started) / len(cases)

    best = np.min([[timed(system) for system in systems] for _ in range(rounds)], 0)
    return {system.name: time for system, time in zip(systems, best, strict=True)}


def _in_python(pythons: Pythons, rounds: int) -> dict[str, Times]:
    scenes = afw_photos()
    faces = [(s.rgb, *boxes) for s in scenes for boxes in zip(s.noses, s.faces, strict=True)]
    with ExitStack() as stack:
        peers = [stack.enter_context(closing(peer(pythons))) for peer in FASTEST.values()]
        systems = [*map(Ours, VARIANTS), *peers]
        boxed = [system for system in systems if isinstance(system, TakesBoxes)]
        return {
            _BOX: _milliseconds(boxed, lambda s: s.on_box, faces, rounds),
            _PHOTO: _milliseconds(systems, lambda s: s.on_photo, [s[:1] for s in scenes], rounds),
        }


def _row(work: str, times: Times, unit: str) -> list[str]:
    def cell(name: str) -> str:
        ratio = "" if name in VARIANTS else f" ({times[name] / times['NosePose']:.1f}×)"
        return f"{times[name]:.2f} {unit}{ratio}"

    return [work, *(cell(name) if name in times else "–" for name in (*VARIANTS, *FASTEST))]


def in_python(pythons: Pythons, rounds: int) -> Tables:
    measured, title = _in_python(pythons, rounds), f"One thread of {cpu_name()}"
    rows, headline = [], []
    for work, times in measured.items():
        rows.append(_row(work, times, "ms"))
        fastest = min(times.keys() & FASTEST.keys(), key=times.__getitem__)
        headline.append([*rows[-1][: 1 + len(VARIANTS)], f"{times[fastest]:.2f} ms, {fastest}"])
    return {
        (RESULTS, "speed"): markdown_table([title, *VARIANTS, *FASTEST], rows),
        (README, "speed"): markdown_table([title, *VARIANTS, "Fastest peer"], headline),
    }


def whole_process(pythons: Pythons, rounds: int) -> Tables:
    folder = DATA / "aflw2000"
    photos, peer = find_files(folder), (sys.executable, "-m", "benchmarks.peers.predict", folder)
    commands: dict[str, tuple] = {
        **{name: (NOSEPOSE, "predict", folder, *flags(name)) for name in VARIANTS},
        **{name: (*peer, name, *pythons) for name in FASTEST},
    }
    best = np.min([[cost_of(*c).seconds for c in commands.values()] for _ in range(rounds)], 0)
    first = (
        np.median([cost_of(NOSEPOSE, "predict", photos[0], *flags(name)) for _ in range(5)], 0)
        for name in VARIANTS
    )
    rows = [
        _row(f"{len(photos):,} photos to a table", dict(zip(commands, best, strict=True)), "s"),
        ["One photo", *(f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in first)],
    ]
    header = [f"A whole process on {cpu_name(with_cores=True)}", *commands]
    return {(RESULTS, "folder"): markdown_table(header, rows)}

"""Measure NosePose and its peers, and write the tables into the manual."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import cv2
import typer

from benchmarks import accuracy, growth, model_card, sensitivity, speed, trainings
from benchmarks.folders import ROOT
from benchmarks.ours import Ours
from benchmarks.page import rewrite
from benchmarks.peers.face_mesh import FaceMesh
from benchmarks.peers.whole_face import FsaNet, Opentrack

_USUAL = ["accuracy", "speed", "growth", "sensitivity"]


def main(
    sections: Annotated[
        list[str] | None,
        typer.Argument(help=f"By default {', '.join(_USUAL)}. Also errors, fine-tuning, regions."),
    ] = None,
    mediapipe: Annotated[Path | None, typer.Option(help="A Python that has MediaPipe.")] = None,
    runs: Annotated[Path, typer.Option(help="Where trainings are kept.")] = Path("outputs/bench"),
) -> None:
    cv2.setNumThreads(1)

    def compared() -> str:
        mesh = [FaceMesh(mediapipe, "photos")] if mediapipe else []
        return accuracy.section([Ours(), Opentrack(passes=2), FsaNet(), *mesh])

    known: dict[str, tuple[str, Callable[[], str]]] = {
        "accuracy": ("results.md", compared),
        "speed": ("results.md", lambda: speed.section(mediapipe)),
        "growth": ("results.md", growth.section),
        "sensitivity": ("results.md", sensitivity.section),
        "fine-tuning": ("results.md", lambda: trainings.fine_tuning(runs.resolve())),
        "regions": ("results.md", lambda: trainings.regions(runs.resolve())),
        "errors": ("model-card.md", model_card.section),
    }
    if unknown := set(sections or ()) - known.keys():
        raise typer.BadParameter(f"no section {min(unknown)}; choose from {', '.join(known)}")
    for name in sections or _USUAL:
        page, measure = known[name]
        text = measure()
        print(f"\n{text}", flush=True)
        rewrite(ROOT / "docs" / page, name, text)


if __name__ == "__main__":
    typer.run(main)

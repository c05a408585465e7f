"""Nods and shakes that are found in rendered clips, through the tracker and the summary."""

from collections.abc import Iterator, Sequence

import numpy as np
from pandas import DataFrame

from benchmarks.tracking.motions import Event, conversation, rendered
from benchmarks.tracking.result import MODES, Result
from nosepose import NosePose, Summary
from nosepose.results.gestures import KINDS

LOOKS = range(1, 11)  # the thresholds were chosen on 101 to 106
_OVERLAP = 0.3  # of the time that a true and a found gesture cover together


def measure(model: NosePose, looks: Sequence[int] = LOOKS) -> Iterator[Result]:
    scripts = {look: conversation(look) for look in looks}
    truths = {str(rendered(angles, look)): events for look, (angles, events) in scripts.items()}
    for mode, options in MODES.items():
        found = [Summary(model.predict(path, threads=1, **options)).gestures for path in truths]
        for kind in KINDS:
            counts = [
                _counts([event for event in events if event.kind == kind], some[some.kind == kind])
                for events, some in zip(truths.values(), found, strict=True)
            ]
            right, said, there = np.sum(counts, 0)
            precision, recall = right / max(said, 1), right / there
            measured = f"precision {precision:.1%} of {said}, recall {recall:.1%} of {there}"
            yield Result(f"{mode}: {kind}s", measured, "≥ 90%", bool(min(precision, recall) >= 0.9))


def _counts(events: list[Event], found: DataFrame) -> tuple[int, int, int]:
    """Those found rightly, all that were found, and the true ones. Each counts once."""
    spans, right = list(zip(found.start, found.end, strict=True)), 0
    for _, start, end in events:
        for first, last in spans:
            if min(end, last) - max(start, first) >= _OVERLAP * (
                max(end, last) - min(start, first)
            ):
                spans.remove((first, last))
                right += 1
                break
    return right, len(found), len(events)

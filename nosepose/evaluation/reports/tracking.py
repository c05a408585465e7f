"""Scoring trackers on clips, by the thesis's intersection coefficient and precision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from nosepose.datasets.clips import Clip
from nosepose.evaluation.metrics.detection import HIT
from nosepose.evaluation.pose_plots import contact_sheet
from nosepose.evaluation.reports.detection import coefficient_curves
from nosepose.evaluation.reports.report import Report
from nosepose.geometry.boxes import box_centres, intersection_coefficients, scale_boxes
from nosepose.geometry.crops import shrink
from nosepose.geometry.rotations import AXES
from nosepose.inference.pose_model import PoseEstimator
from nosepose.media.video import Video
from nosepose.results.tables import BOX_COLUMNS, MODEL_LABELLED

PRECISE_PIXELS = 20
_SHOWN_FRAMES, _SHOWN_CLIPS, _SHOWN_SIDE = 12, 4, 320


@dataclass(frozen=True, eq=False)
class Run:
    """One tracker's way through one clip."""

    clip: Clip
    tracker: str
    start: str
    start_frame: int | None
    boxes: np.ndarray
    """For every frame; NaN where the tracker gave none."""

    @property
    def name(self) -> str:
        return f"{self.tracker}_{self.start}"

    @property
    def coefficients(self) -> np.ndarray:
        """For each labelled frame; 0 where there is no box."""
        pairs = zip(*self._found_and_true(), strict=True)
        return np.nan_to_num([intersection_coefficients(a[None], b[None]).item() for a, b in pairs])

    @property
    def distances(self) -> np.ndarray:
        """Pixels between the centres for each labelled frame; infinite where there is no box."""
        found, true = map(box_centres, self._found_and_true())
        return np.nan_to_num(np.linalg.norm(found - true, axis=1), nan=np.inf)

    def _found_and_true(self) -> tuple[np.ndarray, np.ndarray]:
        return self.boxes[self.clip.labelled], self.clip.boxes[self.clip.labelled]


def tracking_metrics(runs: Sequence[Run]) -> dict[str, float]:
    """Over the frames of all these runs together."""
    lost = np.concatenate([np.isnan(run.boxes[:, 0]) for run in runs])
    hidden = np.concatenate([run.clip.hidden for run in runs])
    coefficients = np.concatenate([run.coefficients for run in runs])
    figures = {}
    if len(coefficients):
        distances = np.concatenate([run.distances for run in runs])
        figures = {
            "hit_rate": 100 * (coefficients >= HIT).mean(),
            "auc": 100 * coefficients.mean(),
            "precision": 100 * (distances <= PRECISE_PIXELS).mean(),
        }
    if hidden.any():
        figures["no_box_when_hidden"] = 100 * lost[hidden].mean()
    return figures | {"with_box": 100 * (~lost).mean(), "frames": len(lost)}


def tracking_report(runs: Sequence[Run], model: PoseEstimator, model_labelled: bool) -> Report:
    report = Report()
    names = dict.fromkeys(run.name for run in runs)
    groups = {name: [run for run in runs if run.name == name] for name in names}
    counted = "model_labelled_frames" if model_labelled else "labelled_frames"
    for name, group in groups.items():
        labelled = sum(int(run.clip.labelled.sum()) for run in group)
        report.add_metrics(name, tracking_metrics(group) | {counted: labelled})
        if len(group) > 1:
            each = {run.clip.name: tracking_metrics([run])["hit_rate"] for run in group}
            report.add_metrics(name, {f"hit_rate_{clip}": rate for clip, rate in each.items()})
    for number, clip in enumerate(dict.fromkeys(run.clip for run in runs)):
        own = [run for run in runs if run.clip is clip]
        report.predictions += _rows(clip, own, model, MODEL_LABELLED if model_labelled else None)
        if number < _SHOWN_CLIPS:
            report.sheets[f"frames_{number + 1}"] = _frames(clip, own)
    if any(run.clip.labelled.any() for run in runs):
        coefficients = {k: np.concatenate([r.coefficients for r in v]) for k, v in groups.items()}
        distances = {k: np.concatenate([r.distances for r in v]) for k, v in groups.items()}
        report.plots["coefficient_curves"] = coefficient_curves(coefficients)
        report.plots["precision_curves"] = precision_curves(distances)
        for figure in report.plots.values():
            figure.suptitle(f"Against {MODEL_LABELLED if model_labelled else 'the'} nose boxes")
    return report


def precision_curves(distances: dict[str, np.ndarray]) -> Figure:
    figure = Figure((5.6, 4.2), layout="constrained")
    axes = figure.subplots()
    most = np.linspace(0, 50, 201)
    for name, values in distances.items():
        label = f"{name} ({(values <= PRECISE_PIXELS).mean():.1%})"
        axes.plot(most, 100 * (values <= most[:, None]).mean(1), label=label)
    axes.axvline(PRECISE_PIXELS, color="grey", linestyle=":")
    axes.set(xlabel="centre error (pixels)", ylabel="% at or below", xlim=(0, 50), ylim=(0, 101))
    axes.legend()
    return figure


def _rows(
    clip: Clip, runs: Sequence[Run], model: PoseEstimator, labels: str | None
) -> list[dict[str, Any]]:
    """A row for each run and frame, run by run."""
    tables: list[list[dict[str, Any]]] = [[] for _ in runs]
    for index, time, rgb in Video(clip.path):
        for run, table in zip(runs, tables, strict=True):
            box = run.boxes[index]
            angles = model(rgb, box[None]).angles[0] if np.isfinite(box).all() else [np.nan] * 3
            table.append(
                {"source": str(clip.path), "tracker": run.tracker, "start": run.start}
                | {"start_frame": run.start_frame, "frame": index, "time": time}
                | dict(zip((*BOX_COLUMNS, *AXES), (*box, *angles), strict=True))
            )
    for run, table in zip(runs, tables, strict=True):
        scores = zip(np.flatnonzero(clip.labelled), run.coefficients, run.distances, strict=True)
        for frame, coefficient, distance in scores:
            error = distance if np.isfinite(distance) else None
            table[frame] |= {"coefficient": coefficient, "centre_error": error, "labels": labels}
    return [row for table in tables for row in table]


def _frames(clip: Clip, runs: Sequence[Run]) -> Figure:
    among = np.flatnonzero(clip.labelled) if clip.labelled.any() else np.arange(len(clip.boxes))
    chosen = np.unique(among[np.linspace(0, len(among) - 1, _SHOWN_FRAMES).astype(int)])
    images, scales = [], []
    for frame in Video(clip.path):
        if frame.index in chosen:
            scales.append(min(_SHOWN_SIDE / max(frame.rgb.shape), 1))
            images.append(shrink(frame.rgb, scales[-1]))
    figure = contact_sheet(images, [f"frame {index}" for index in chosen], "")
    figure.suptitle(clip.name, x=0.01, ha="left", parse_math=False)
    drawn = {run.name: (run.boxes, f"C{number}") for number, run in enumerate(runs)}
    if clip.labelled.any():
        drawn["label"] = clip.boxes, "yellow"
    for axes, index, scale in zip(figure.axes, chosen, scales, strict=True):
        for name, (boxes, colour) in drawn.items():
            x1, y1, x2, y2 = scale_boxes(boxes[index], scale)
            axes.add_patch(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, ec=colour, label=name))
    figure.legend(handles=figure.axes[0].patches, loc="upper right", ncols=len(drawn))
    return figure

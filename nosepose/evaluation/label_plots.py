"""The pictures of `nosepose inspect`."""

from pathlib import PurePath

import cv2
import numpy as np
from matplotlib.figure import Figure

from nosepose.datasets.io import cache
from nosepose.datasets.labels import Classes, Labels
from nosepose.datasets.splits.splitting import Splits
from nosepose.evaluation.metrics.label_checks import Comparison, class_counts
from nosepose.evaluation.pose_plots import contact_sheet
from nosepose.geometry.boxes import box_centres, box_sides, move_boxes
from nosepose.geometry.crops import CropRule, crop, crop_to_image
from nosepose.media.drawing import draw

TILES = 24
_WHOLE_FACE = CropRule(192, 1.6, 0)
_NOSE_AXIS = np.array([0, 0, -1.7])  # in box sides, as long as the one that `draw` makes


def summary_plot(splits: Splits, classes: Classes, comparison: Comparison, title: str) -> Figure:
    """The class distribution by split above, and each label against its estimate below."""
    counted = {a: counts for a in classes if (counts := class_counts(splits, a, classes[a]))}
    pairs = comparison.pairs()
    figure = Figure((12, 7.5), layout="constrained")
    figure.suptitle(title, parse_math=False)
    above, below = figure.subfigures(2, squeeze=False).ravel()
    for number, (axis, counts) in enumerate(counted.items(), 1):
        axes = above.add_subplot(1, len(counted), number)
        places, width = np.arange(len(classes[axis])), 0.8 / len(counts)
        for index, (split, faces) in enumerate(counts.items()):
            shares, label = 100 * faces / faces.sum(), f"{split} ({faces.sum()})"
            axes.bar(places - 0.4 + index * width, shares, width, align="edge", label=label)
        axes.set_xticks(places, [f"{angle:g}" for angle in classes[axis]])
        axes.set(xlabel=f"{axis} class (°)", ylabel="% of the split")
        axes.margins(y=0.15)
        axes.legend(loc="upper center", ncols=3)
    for number, (axis, (label, estimate)) in enumerate(pairs.items(), 1):
        axes = below.add_subplot(1, len(pairs), number, aspect="equal")
        axes.axline((0, 0), slope=1, color="grey", linewidth=1)
        axes.scatter(label, estimate, s=8, alpha=np.clip(400 / len(label), 0.05, 0.6), linewidths=0)
        reach = 1.05 * max(np.abs([label, estimate]).max(), 10)
        limits = (-reach, reach)
        axes.set(xlabel=f"{axis} label (°)", ylabel="model (°)", xlim=limits, ylim=limits)
    return figure


def sample_sheet(comparison: Comparison, title: str) -> Figure:
    """Faces over the whole range of yaw, from those that point left to those that point right."""
    rng = np.random.default_rng(0)
    left = rng.permutation(len(comparison.faces)).tolist()
    yaws, chosen = np.nan_to_num(comparison.labels.axis("yaw")), []
    for yaw in np.linspace(yaws.max(), yaws.min(), min(TILES, len(left))):
        chosen.append(left.pop(np.abs(yaws[left] - yaw).argmin()))
    title = f"{title}: the labels' axes. Blue should point where the nose does"
    return _sheet(comparison, chosen, title, with_model=False)


def odds_sheet(comparison: Comparison, title: str) -> Figure:
    title = f"{title}: most at odds. Blue is the label's nose direction, magenta the model's"
    return _sheet(comparison, comparison.most_at_odds[:TILES].tolist(), title, with_model=True)


def _sheet(comparison: Comparison, chosen: list[int], title: str, with_model: bool) -> Figure:
    tiles, captions = [], []
    for index in chosen:
        face, label = comparison.faces[index], comparison.labels.angles[index]
        box = np.array(face.box)
        to_tile = cv2.invertAffineTransform(crop_to_image(box, _WHOLE_FACE))
        grey = crop(cache.checked_pixels([face]), box, _WHOLE_FACE)
        boxes = move_boxes(box[None], to_tile)
        labelled = np.isfinite(label).any()
        rotation = _rotation(label, face.pan_tilt)[None] if labelled else None
        tile = draw(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), boxes, rotation)
        lines = [PurePath(str(face.picture)).name[-26:], f"label {_short(label)}"]
        if with_model:
            # Only the labelled axes, so that the two lines differ by the gap alone.
            estimate = comparison.predicted[index] + 0 * label
            tip, direction = box_centres(boxes[0]), _rotation(estimate, face.pan_tilt) @ _NOSE_AXIS
            ends = np.rint([tip, tip + box_sides(boxes[0]) * direction[:2]]).astype(int).tolist()
            cv2.line(tile, ends[0], ends[1], (255, 0, 255), 2, cv2.LINE_AA)
            lines.append(f"model {_short(estimate)}")
        tiles.append(tile)
        captions.append("\n".join(lines))
    return contact_sheet(tiles, captions, title)


def _rotation(angles: np.ndarray, pan_tilt: bool) -> np.ndarray:
    """An axis without a label is drawn as 0."""
    return Labels.from_angles(np.nan_to_num(angles)[None], np.array([pan_tilt])).rotations[0]


def _short(angles: np.ndarray) -> str:
    known = (f"{a} {round(v)}" for a, v in zip("ypr", angles, strict=True) if np.isfinite(v))
    return "  ".join(known) or "none"

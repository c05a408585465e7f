"""The thesis's plots for pose: confusion matrices, class distributions; and the worst cases."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from nosepose.datasets.labels import nearest_classes


def confusion_counts(
    predicted: np.ndarray, true: np.ndarray, classes: Sequence[float], weak: bool = False
) -> np.ndarray:
    """Rows are true classes. The weak matrix counts a neighbouring class as the true one."""
    columns, rows = nearest_classes(predicted, classes), nearest_classes(true, classes)
    if weak:
        columns = np.where(np.abs(columns - rows) <= 1, rows, columns)
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (rows, columns), 1)
    return counts


def confusion_plot(counts: np.ndarray, classes: Sequence[float], title: str) -> Figure:
    figure = Figure((6.4, 5.6), layout="constrained")
    axes = figure.subplots()
    shares = 100 * counts / np.maximum(counts.sum(1, keepdims=True), 1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    figure.colorbar(image, label="% of the true class")
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 55 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", size=8, color=colour)
    ticks = range(len(classes)), [f"{angle:g}" for angle in classes]
    axes.set_xticks(*ticks)
    axes.set_yticks(*ticks)
    axes.set(xlabel="predicted (°)", ylabel="true (°)", title=title)
    return figure


def distribution_plot(counts: np.ndarray, classes: Sequence[float], title: str) -> Figure:
    figure = Figure((6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    places = np.arange(len(classes))
    axes.bar(places - 0.2, counts.sum(1), 0.4, label="true")
    axes.bar(places + 0.2, counts.sum(0), 0.4, label="predicted")
    axes.set_xticks(places, [f"{angle:g}" for angle in classes])
    axes.set(xlabel="class (°)", ylabel="faces", title=title)
    axes.legend()
    return figure


def contact_sheet(images: Sequence[np.ndarray], captions: Sequence[str], title: str) -> Figure:
    columns = 6
    rows = -(-len(images) // columns)
    figure = Figure((1.9 * columns, 2.2 * rows + 0.5))
    figure.suptitle(title, y=1 - 0.1 / figure.get_figheight())
    figure.subplots_adjust(0.01, 0.01, 0.99, 1 - 0.95 / figure.get_figheight(), 0.05, 0.42)
    for index, (image, caption) in enumerate(zip(images, captions, strict=True)):
        axes = figure.add_subplot(rows, columns, index + 1)
        axes.imshow(image, cmap="gray", vmin=0, vmax=255)
        axes.set_title(caption, size=8, parse_math=False)
        axes.set_axis_off()
    return figure

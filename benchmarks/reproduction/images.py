"""The page's pictures, as small PNG files."""

import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

from nosepose.files import replacing

FOLDER = Path("images/reproduction")
_PANEL_HEIGHT = 360
_COLOURS = 256

Curves = Mapping[str, Sequence[float]]


class Gallery:
    """Saves pictures beside a page and gives the Markdown that shows them."""

    def __init__(self, page: Path) -> None:
        self.folder = page.parent / FOLDER
        self.saved: set[Path] = set()

    def add(self, caption: str, image: Image.Image) -> str:
        name = re.sub(r"\W+", "_", re.sub("[',]", "", caption.lower())) + ".png"
        with replacing(self.folder / name) as scratch:
            image.convert("RGB").quantize(_COLOURS, Image.Quantize.FASTOCTREE).save(
                scratch, optimize=True
            )
        self.saved.add(self.folder / name)
        return f"![{caption}]({(FOLDER / name).as_posix()})"

    def remove_unused(self) -> None:
        for path in set(self.folder.glob("*.png")) - self.saved:
            path.unlink()


def side_by_side(files: Sequence[Path]) -> Image.Image:
    panels = [Image.open(file) for file in files]
    for panel in panels:
        panel.thumbnail((round(1.35 * _PANEL_HEIGHT), _PANEL_HEIGHT), Image.Resampling.LANCZOS)
    strip = Image.new("RGB", (sum(panel.width for panel in panels), _PANEL_HEIGHT), "white")
    left = 0
    for panel in panels:
        strip.paste(panel, (left, (_PANEL_HEIGHT - panel.height) // 2))
        left += panel.width
    return strip


def curves_by_subregions(subregions: Sequence[int], panels: Mapping[str, Curves]) -> Image.Image:
    columns = min(len(panels), 4)
    rows = -(-len(panels) // columns)
    figure = Figure((3.3 * columns, 2.9 * rows), layout="constrained")
    for number, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, number)
        for name, values in curves.items():
            axes.plot(values, marker=".", label=name)
        axes.set_xticks(range(len(subregions)), map(str, subregions))
        axes.set(title=title, xlabel="subregions", ylabel="strict accuracy (%)")
        axes.legend(loc="lower right")
    stream = io.BytesIO()
    figure.savefig(stream, dpi=90)
    return Image.open(stream)

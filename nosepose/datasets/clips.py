"""Videos of one person, each with a same-named table of nose boxes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nosepose.datasets.io.box_columns import read_box
from nosepose.errors import InputError
from nosepose.geometry.boxes import outside_image
from nosepose.media.video import VIDEO_SUFFIXES, Video
from nosepose.results.csv_rows import CsvRow, read_rows
from nosepose.results.tables import BOX_COLUMNS

COLUMNS = ("frame", *BOX_COLUMNS, "nose_hidden")
_FLAGS = {"": False, "0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}


@dataclass(frozen=True, eq=False)
class Clip:
    path: Path
    boxes: np.ndarray
    """A nose box for every frame; NaN where there is no label."""
    hidden: np.ndarray
    """For every frame, whether its label says that the nose cannot be seen."""
    alias: str = ""
    """Its name in reports, where the file's would not tell it from the others."""

    @property
    def name(self) -> str:
        return self.alias or self.path.name

    @property
    def labelled(self) -> np.ndarray:
        return np.isfinite(self.boxes).all(1)


def read(place: str | Path) -> list[Clip]:
    """The clips of a folder that have a table, or the one clip named, which need not."""
    place = Path(place).expanduser()
    if not place.exists():
        raise InputError(f"{place}: no such file or folder; give clips=VIDEO or clips=FOLDER")
    if not place.is_dir():
        return [_clip(place)]
    videos = [path for path in sorted(place.iterdir()) if path.suffix.lower() in VIDEO_SUFFIXES]
    if not (labelled := list(filter(_table_of, videos))):
        raise InputError(
            f"{place}: no video here has a same-named .csv of nose boxes; "
            "to track a video without labels, give it as clips=VIDEO"
        )
    return [_clip(path) for path in labelled]


def _table_of(video: Path) -> Path | None:
    return next(filter(Path.is_file, map(video.with_suffix, (".csv", ".CSV"))), None)


def _clip(path: Path) -> Clip:
    # Decoding it all now shows a damaged file, or labels past its end, before any tracking.
    shapes = [frame.rgb.shape for frame in Video(path)]
    clip = Clip(path, np.full((len(shapes), 4), np.nan), np.zeros(len(shapes), bool))
    if not (table := _table_of(path)):
        return clip
    met = set()
    for row in read_rows(table, "frame", COLUMNS):
        if (frame := _frame(row, path, len(shapes))) in met:
            raise row.error(f"frame {frame} is labelled twice; a clip's table follows one nose")
        met.add(frame)
        clip.hidden[frame] = _hidden(row)
        if box := read_box(row, BOX_COLUMNS):
            if outside_image(box, shapes[frame]):
                height, width, _ = shapes[frame]
                raise row.error(f"the box {box} lies outside the {width}×{height} frame")
            clip.boxes[frame] = box
    if not clip.labelled.any():
        raise InputError(f"{table}: no nose boxes; give them in columns {', '.join(BOX_COLUMNS)}")
    return clip


def _frame(row: CsvRow, video: Path, count: int) -> int:
    frame = row.number("frame")
    if not (frame.is_integer() and 0 <= frame < count):
        raise row.error(
            f"frame is {row.text('frame')!r}, but {video.name} has frames 0 to {count - 1}"
        )
    return int(frame)


def _hidden(row: CsvRow) -> bool:
    text = row.value("nose_hidden")
    if (flag := _FLAGS.get(text.lower().removesuffix(".0"))) is None:
        raise row.error(f"nose_hidden is {text!r}; write 1, or 0 or nothing")
    return flag

"""A mark in the metadata of our drawings, so that they are never mistaken for originals."""

from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from nosepose.files import replacing

SIGNATURE = "Drawn by NosePose"
_REACH = 4096  # JPEG and PNG keep it in their first bytes, MP4 in its last


def is_drawing(path: Path) -> bool:
    try:
        if not path.is_file():  # opening a pipe would wait for ever
            return False
        with path.open("rb") as stream:
            head = stream.read(_REACH)
            stream.seek(max(path.stat().st_size - _REACH, 0))
            return SIGNATURE.encode() in head + stream.read()
    except OSError:  # whoever reads it next will say what is wrong
        return False


def save_drawing(rgb: np.ndarray, path: Path) -> None:
    """As JPEG or PNG, by the name."""
    text = PngInfo()
    text.add_text("Comment", SIGNATURE)
    with replacing(path) as scratch:
        Image.fromarray(rgb).save(scratch, quality=92, comment=SIGNATURE, pnginfo=text)

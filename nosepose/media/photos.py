"""Reading photos as upright RGB arrays."""

import os
from collections.abc import Collection
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from nosepose.errors import InputError

register_heif_opener()

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"}
    | {".heic", ".heif", ".avif", ".pgm", ".ppm"}
)
MAX_PIXELS = 120_000_000

Photo = str | Path | Image.Image | np.ndarray


def find_files(folder: Path, suffixes: Collection[str] = PHOTO_SUFFIXES) -> list[Path]:
    """Such files in a folder and below it, in name order, without hidden files and folders."""
    found, visited = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        if here.resolve() in visited:  # a link back up the tree
            folders.clear()
            continue
        visited.add(here.resolve())
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += [here / name for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in suffixes)


def read_photo(path: Path) -> np.ndarray:
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            ImageOps.exif_transpose(image, in_place=True)
            return _pixels(image)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except UnidentifiedImageError:
        raise InputError(f"{path}: not a photo in a known format, or an empty file") from None
    except Image.DecompressionBombError:
        raise InputError(f"{path}: over the limit of {MAX_PIXELS:,} pixels; shrink it") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise InputError(f"{path}: cannot read the photo: {error}") from error


def as_rgb(photo: Photo) -> np.ndarray:
    """An H×W×3 uint8 array from a path, a PIL image or such an array."""
    if isinstance(photo, str | Path):
        return read_photo(Path(photo))
    if isinstance(photo, Image.Image):
        photo = _pixels(ImageOps.exif_transpose(photo))
    if not isinstance(photo, np.ndarray):
        raise InputError(f"expected a path, a PIL image or an array, got {type(photo).__name__}")
    if photo.dtype != np.uint8 or photo.ndim != 3 or photo.shape[2] != 3 or not photo.size:
        raise InputError(f"expected an H×W×3 uint8 RGB array, got {photo.dtype} {photo.shape}")
    return photo


def _pixels(image: Image.Image) -> np.ndarray:
    if image.mode[0] in "IF":  # Pillow would clip deep grey at 255; its range may be anything
        values = np.nan_to_num(np.asarray(image, np.float32)).clip(0)
        image = Image.fromarray(np.rint(values * (255 / (values.max() or 1))).astype(np.uint8))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))

"""Reading photos as upright RGB arrays."""

import io
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile
from pillow_heif import register_heif_opener

from nosepose.errors import InputError
from nosepose.files import checked_size, identity
from nosepose.media import jpeg
from nosepose.media.pictures import Orientation, check_size, eight_bits, white_level

Image.preinit()  # the common formats; Pillow would otherwise import all of its own to find them
register_heif_opener()

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"}
    | {".heic", ".heif", ".hif", ".avif", ".pgm", ".ppm"}
)
MAX_PIXELS = 120_000_000
MAX_BYTES = 1_000_000_000
# Pillow goes by content, not by name, and would hand PostScript to Ghostscript to be run.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "HEIF", "WEBP", "TIFF", "AVIF")
_SYSTEM_FOLDERS = {"$RECYCLE.BIN", "System Volume Information", "@eaDir", "lost+found"}
_EXIF_ORIENTATIONS = {
    2: Orientation(flip_x=True),
    3: Orientation(flip_x=True, flip_y=True),
    4: Orientation(flip_y=True),
    5: Orientation(transpose=True),
    6: Orientation(transpose=True, flip_x=True),
    7: Orientation(transpose=True, flip_x=True, flip_y=True),
    8: Orientation(transpose=True, flip_y=True),
}

Encoded = bytes | bytearray | memoryview
Photo = str | os.PathLike[str] | Encoded | Image.Image | np.ndarray


def find_files(
    folder: Path,
    suffixes: Collection[str] = PHOTO_SUFFIXES,
    unreadable: Callable[[OSError], object] | None = None,
) -> list[Path]:
    """Such files in a folder and below it, in name order, without hidden files and folders.

    `unreadable` hears of each folder that cannot be listed.
    """
    found, visited = [], set()
    for parent, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        here = Path(parent)
        if (place := identity(here)) in visited:  # a link back up the tree
            folders.clear()
            continue
        visited.add(place)
        folders[:] = sorted(n for n in folders if n[0] != "." and n not in _SYSTEM_FOLDERS)
        paths = (here / name for name in names if name[0] != ".")
        found += [path for path in paths if path.suffix.lower() in suffixes]
    return sorted(found, key=lambda path: path.parts)  # Windows would sort paths without case


def check_photo_file(path: Path) -> None:
    _check_bytes(path, checked_size(path))


@contextmanager
def opened_photo(path: Path) -> Iterator[Image.Image]:
    """Within the limits, and not yet decoded. Any error in the block becomes an InputError."""
    check_photo_file(path)
    with _opened(path, path) as image:
        yield image


def read_photo(path: Path) -> np.ndarray:
    with opened_photo(path) as image:
        return _first_picture(path, image)


def as_rgb(photo: Photo) -> np.ndarray:
    """An H×W×3 uint8 array from a path, a file's bytes, a PIL image, or an RGB or grey array."""
    if isinstance(photo, str | os.PathLike):
        return read_photo(Path(photo))
    if isinstance(photo, np.ndarray) and photo.ndim == 1 and photo.dtype == np.uint8:
        photo = photo.data  # as from cv2.imencode
    if isinstance(photo, Encoded):
        _check_bytes(name := "the photo's bytes", memoryview(photo).nbytes)
        with _opened(name, io.BytesIO(bytes(photo))) as image:
            return _first_picture(name, image)
    if isinstance(photo, Image.Image):
        with _explained(name := getattr(photo, "filename", "") or "the image"):
            check_size(name, *photo.size, MAX_PIXELS)
            photo = _decoded(photo)
    if not isinstance(photo, np.ndarray):
        kind = type(photo).__name__
        raise InputError(f"expected a path, bytes, a PIL image or an array, got {kind}")
    return _from_array(photo)


def _from_array(array: np.ndarray) -> np.ndarray:
    """Floats are refused, since nothing tells their scale."""
    colour = array.shape[2:] == (3,) and array.dtype == np.uint8
    grey = array.ndim >= 2 and array.shape[2:] in ((), (1,)) and array.dtype.char in "BH"
    if not (colour or grey) or not array.size:
        raise InputError(
            "expected an H×W×3 uint8 RGB array, or an H×W grey one of uint8 or uint16, "
            f"got {array.dtype} {array.shape}"
        )
    check_size("the array", array.shape[1], array.shape[0], MAX_PIXELS)
    if colour:
        return array
    if array.dtype != np.uint8:
        deep = array.astype(np.uint16, copy=False)  # in this machine's byte order
        array = eight_bits(deep, white_level(deep))
    return cv2.cvtColor(array, cv2.COLOR_GRAY2RGB)


def _check_bytes(name: object, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name}: over the limit of {MAX_BYTES:,} bytes for a photo")


@contextmanager
def _opened(name: object, content: Path | io.BytesIO) -> Iterator[Image.Image]:
    with _explained(name), Image.open(content, formats=_FORMATS) as image:
        check_size(name, *image.size, MAX_PIXELS)
        yield image


def _first_picture(name: object, image: Image.Image) -> np.ndarray:
    if image.format == "TIFF" and image.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1:
        raise InputError(f"{name}: starts with a preview, as RAW files do; export it as JPEG")
    return _decoded(image)


@contextmanager
def _explained(name: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except UnidentifiedImageError:
        raise InputError(f"{name}: not a photo in a known format, or one cut short") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(f"{name}: over the limit of {MAX_PIXELS:,} pixels; shrink it") from None
    except MemoryError:
        raise InputError(f"{name}: too little memory to read the photo") from None
    except Exception as error:  # the decoders' errors share no base class
        raise InputError(f"{name}: cannot read the photo: {str(error).strip()}") from error


def _decoded(image: Image.Image) -> np.ndarray:
    rgb = None
    if content := _unread_jpeg(image):
        if image.mode == "CMYK" or getattr(image, "decoderconfig", None):  # which `draft` sets
            jpeg.check(content)
        else:
            rgb = jpeg.decode(content)
    if rgb is None:
        image.load()  # first, since a TIFF turns itself upright as it loads
        rgb = _pixels(image)
    return _orientation(image).upright(rgb)


def _unread_jpeg(image: Image.Image) -> bytes | None:
    """The file's bytes. Pillow hides damage, and once it has loaded them the pixels may change."""
    if not (isinstance(image, JpegImageFile) and image.tile and image.fp) or image.tell():
        return None
    image.fp.seek(0)
    return image.fp.read()


def _orientation(image: Image.Image) -> Orientation:
    # Pillow's own exif_transpose writes the other tags back, and fails on any that is malformed.
    try:
        return _EXIF_ORIENTATIONS[image.getexif()[ExifTags.Base.Orientation]]
    except Exception:  # viewers too show a photo as it is stored if they cannot read its EXIF
        return Orientation()


def _pixels(image: Image.Image) -> np.ndarray:
    if image.mode[0] in "IF":  # which Pillow would clip at 255
        grey = np.asarray(image)
        image = Image.fromarray(eight_bits(grey, white_level(grey)))
    elif image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        image = _as_printed(image, profile)
    elif image.has_transparency_data:
        # A cut-out often keeps what was erased. Nobody sees that, so no nose is to be found there.
        image = image.convert("RGBA")
        if (alpha := image.getchannel("A")).getbbox():  # else the channel is merely unused
            image.paste("white", mask=alpha.point([255] + [0] * 255))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _as_printed(image: Image.Image, profile: bytes) -> Image.Image:
    """Pillow's plain conversion ignores the inks' profile, and gets the tones far from right."""
    from PIL import ImageCms

    with suppress(ImageCms.PyCMSError):
        return (
            ImageCms.profileToProfile(
                image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
            or image
        )
    return image

"""What an image file says of itself. A header is read before any pixels, so a huge image costs nothing to refuse."""

import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import PIL.ExifTags
import PIL.Image
import PIL.PngImagePlugin

from imaging.errors import InputError
from imaging.pixels import Image

MAX_MEGAPIXELS = 160  # the largest area-scan sensors have 151
MAX_SIDE_PX = 1_000_000
MAX_FILE_MB = 1300  # that many pixels in 16-bit colour with alpha
_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "WEBP")  # TIFF has a module of its own
_DAMAGE = (SyntaxError, ValueError, LookupError, TypeError, ArithmeticError, struct.error, zlib.error, cv2.error)

PIL.PngImagePlugin.MAX_TEXT_CHUNK = 16 * 2**20  # editors' histories and colour profiles pass its own 1 MB


class Header(NamedTuple):
    width: int  # as stored
    height: int
    orientation: object = 1  # EXIF's
    several: bool = False  # pages or frames, with no telling which is meant

    @property
    def size(self) -> tuple[int, int]:
        """Width and height when upright."""
        return (self.height, self.width) if self.orientation in (5, 6, 7, 8) else (self.width, self.height)

    def upright(self, image: Image) -> Image:
        if self.orientation in (5, 6, 7, 8):
            image = cv2.transpose(image)
        flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(self.orientation if isinstance(self.orientation, int) else 1)
        return image if flip is None else cv2.flip(image, flip)

    def checked(self, path: Path) -> "Header":
        if self.width * self.height > MAX_MEGAPIXELS * 1e6 or max(self.size) > MAX_SIDE_PX:
            raise too_large(path)
        if self.several:
            raise InputError(f"{path} holds several pictures. Save each as a file of its own.")
        return self


def too_large(path: Path) -> InputError:
    return InputError(
        f"{path} has more than {MAX_MEGAPIXELS} megapixels, or {MAX_SIDE_PX:,} px a side. Crop or shrink it."
    )


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged or is not an image. Save it again as PNG, BMP, TIFF or JPEG.")


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Turn what the libraries raise for a bad file into our message."""
    try:
        if path.stat().st_size > MAX_FILE_MB * 2**20:
            raise InputError(f"{path} is over {MAX_FILE_MB} MB, too large for an image.")
        yield
    except InputError:
        raise
    except PIL.Image.DecompressionBombError:
        raise too_large(path) from None
    except OSError as error:
        raise (InputError(f"Cannot read {path}: {error.strerror}.") if error.errno else damaged(path)) from None
    except _DAMAGE:
        raise damaged(path) from None


@contextmanager
def opened(path: Path) -> Iterator[tuple[PIL.Image.Image, Header]]:
    """Any file but a TIFF, within the limits, and not yet decoded."""
    with decoding(path), warnings.catch_warnings(action="ignore"), PIL.Image.open(path, formats=_FORMATS) as picture:
        # Pillow's `getexif` would decode a whole PNG to look for it.
        exif = PIL.Image.Exif()
        with suppress(*_DAMAGE):  # the pixels are sound all the same
            exif.load(picture.info.get("exif", b""))
        # A JPEG's further pictures are previews and gain maps.
        several = picture.format != "MPO" and getattr(picture, "is_animated", False)
        yield picture, Header(*picture.size, exif.get(PIL.ExifTags.Base.Orientation), several).checked(path)

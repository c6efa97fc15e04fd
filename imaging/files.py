"""Reading and writing files: any path, clear errors, and never a half-written file."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from imaging.errors import InputError
from imaging.headers import MAX_MEGAPIXELS as MAX_MEGAPIXELS
from imaging.headers import damaged, decoding, opened
from imaging.pixels import Image, to_grey

IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
# Sensor noise leaves no runs to find, so looking for them only costs time.
_PNG_OPTIONS = (cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_HUFFMAN_ONLY)

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # a bad file gets our message alone


def is_image_name(path: Path) -> bool:
    """Hidden files are left out: macOS leaves a `._` one beside each image."""
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")


def read_image(path: Path, *, colour: bool = False) -> Image:
    """The file's pixels at their own depth, upright by EXIF. Grey, unless `colour` and the file has it (BGR)."""
    image = decode(path)
    return image if colour else to_grey(image)


def decode(path: Path, *, alpha: bool = False) -> Image:
    """Grey or BGR; with `alpha`, BGRA if the file has transparency."""
    flags = cv2.IMREAD_UNCHANGED if alpha else cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION
    if is_tiff(path):
        from imaging.tiffs import read_tiff  # tifffile is slow to load

        image = read_tiff(path, flags)
    else:
        with opened(path) as (picture, header):
            picture.verify()  # or libpng would print a message of its own
        with decoding(path):
            image = cv2.imdecode(np.fromfile(path, np.uint8), flags)
        # Turned here, so that the pixels and `image_size` go by one reading of the tag.
        image = None if image is None else header.upright(image)
    if image is None or not image.size:
        raise damaged(path)
    if image.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{path} holds {image.dtype} pixels. Save it with 8 or 16 bits.")
    return image


def image_size(path: Path) -> tuple[int, int]:
    """The width and height that `read_image` gives, from the header alone."""
    if is_tiff(path):
        from imaging.tiffs import opened_tiff

        with opened_tiff(path) as (_, header):
            return header.size
    with opened(path) as (_, header):
        return header.size


def is_tiff(path: Path) -> bool:
    with decoding(path), path.open("rb", buffering=0) as file:
        return file.read(2) in (b"II", b"MM")


def write_image(path: Path, image: Image) -> None:
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        raise InputError(f"Cannot tell what kind of image {path} should be. End its name in .png, .tif, .bmp or .jpg.")
    if image.dtype != np.uint8 and path.suffix.lower() not in (".png", ".tif", ".tiff", ".pgm", ".ppm"):
        raise InputError(f"{path} cannot hold 16-bit pixels. End its name in .png or .tif.")
    try:
        encoded, data = cv2.imencode(path.suffix, image, _PNG_OPTIONS if path.suffix.lower() == ".png" else ())
    except cv2.error:
        encoded = False
    if not encoded:
        raise InputError(f"{path} cannot hold an image of shape {image.shape}. End its name in .png or .tif.")
    with replacing(path) as draft:
        draft.write_bytes(data.data)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write. It takes `path`'s place in one step, on disk, and only if the block succeeds."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            flush(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        flush(path.parent)  # the rename itself must survive a power cut
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def flush(path: Path) -> None:
    """Put a file on disk, or a folder's list of names where the system allows it."""
    if os.name == "posix" or path.is_file():
        handle = os.open(path, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)

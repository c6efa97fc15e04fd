"""The files of a data set, and what has been found wrong with them."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import PIL.ExifTags
import PIL.Image

from imaging.errors import InputError
from imaging.files import MAX_MEGAPIXELS, is_image_name
from models.datasets.sample import Problem

MAX_FILES = 1_000_000
MAX_TEXT_MB = 1000
SHEET = "contact-sheet.jpg"  # a picture of a set, and no part of it
_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations that swap width and height


@dataclass
class Folder:
    root: Path
    files: list[Path]
    problems: list[Problem] = field(default_factory=list)

    @classmethod
    def scan(cls, root: Path) -> Self:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder. Give the folder that holds the images and their labels.")
        files: list[Path] = []
        above: dict[Path, tuple[Path, ...]] = {}
        for top, folders, names in os.walk(root, onerror=_refuse, followlinks=True):
            here, real = Path(top), Path(top).resolve()
            if real in above.get(here.parent, ()):  # a link back up
                folders.clear()
                continue
            above[here] = (*above.get(here.parent, ()), real)
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
            files += [here / name for name in sorted(names) if not name.startswith(".") and name != SHEET]
            if len(files) + len(above) > MAX_FILES:
                raise InputError(f"{root} holds over {MAX_FILES:,} files. Give the data set's own folder.")
        return cls(root, files)

    @cached_property
    def pictures(self) -> list[Path]:
        """Images and masks alike."""
        return [path for path in self.files if is_image_name(path)]

    @cached_property
    def stems(self) -> set[str]:
        """Of the pictures, in lower case."""
        return {picture.stem.casefold() for picture in self.pictures}

    def ending(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.name.lower().endswith(suffixes)]

    def between(self, path: Path) -> tuple[str, ...]:
        """The folders between the root and a file."""
        return path.parts[len(self.root.parts) : -1]


def image_size(image: Path) -> tuple[int, int]:
    """Width and height, upright by EXIF, from the header alone."""
    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(image) as header:
            # Pillow would decode a whole PNG to look for EXIF, and it turns a TIFF's size by itself.
            turn = header.getexif().get(PIL.ExifTags.Base.Orientation) if "exif" in header.info else None
            width, height = header.size
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError):
        raise InputError("It is damaged, too large or not an image.") from None
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise InputError(f"It has more than {MAX_MEGAPIXELS} megapixels.")
    return (height, width) if turn in _SIDEWAYS else (width, height)


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TEXT_MB * 2**20:
            raise InputError(f"{path} is over {MAX_TEXT_MB} MB. Divide it into several files.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from None


@contextmanager
def naming(file: Path) -> Iterator[None]:
    """Turn what a malformed file raises into an error that names it."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{file} cannot be read: {fault}.") from None


def _refuse(error: OSError) -> None:
    raise InputError(f"Cannot read the folder {error.filename}: {error.strerror}.")

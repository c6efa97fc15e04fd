"""The files of a data set, and what has been found wrong with them."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from imaging import text
from imaging.errors import InputError
from imaging.files import is_image_name
from models.datasets.sample import Problem

MAX_FILES = 1_000_000
MAX_TEXT_MB = 200  # a table, a list, or LabelMe's file with a copy of its image
MAX_SMALL_MB = 4  # one image's YOLO or VOC labels, or a list of classes
SHEET = "contact-sheet.jpg"  # a picture of a set, and no part of it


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


def read_text(path: Path, most_mb: int = MAX_TEXT_MB) -> str:
    return text.read_text(path, most_mb, "such a file of a data set")


@contextmanager
def naming(file: Path) -> Iterator[None]:
    """Turn what a malformed file raises into an error that names it."""
    try:
        yield
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(f"{file} cannot be read as JSON: {error}.") from None
    except RecursionError:
        raise InputError(f"{file} is nested too deeply.") from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(f"{file} cannot be read: {fault}.") from None


def _refuse(error: OSError) -> None:
    raise InputError(f"Cannot read the folder {error.filename}: {error.strerror}.")

"""Image files as a frame source. `p7@-2ev.png` is another exposure of `p7.png`, and `p7@side.png` another view.

`p7@side@-2ev.png` is another exposure of that view.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from imaging.clock import Deadline
from imaging.errors import InputError
from imaging.files import IMAGE_SUFFIXES, is_image_name, read_image
from recipes.schema import MAIN_VIEW
from station.pipeline.frames import Frame, Shot

_EXPOSURE = re.compile(r"([+-]?\d+(?:[.,]\d+)?) ?ev", re.IGNORECASE)


@dataclass(frozen=True)
class PartFiles:
    """The files of one part, each read only when the pipeline asks for it."""

    source: Path
    others: dict[Shot, Path] = field(default_factory=dict)

    def take(self, shot: Shot, deadline: Deadline) -> Frame | None:
        path = self.source if shot == Shot() else self.others.get(Shot(shot.view.casefold(), shot.ev))
        return Frame(read_image(path, colour=True)) if path else None


def find_parts(paths: Sequence[Path]) -> list[PartFiles]:
    """The parts in those files and folders (not their subfolders), a folder's in natural order."""
    parts: list[PartFiles] = []
    listings: dict[Path, dict[Path, PartFiles | None]] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        folder = path if path.is_dir() else path.parent
        if folder not in listings:
            listings[folder] = _list_folder(folder)
        if not path.is_dir():
            parts.append(listings[folder].get(path) or PartFiles(path))
        elif listings[folder]:
            parts += filter(None, listings[folder].values())
        else:
            raise InputError(f"{path} holds no images ({', '.join(IMAGE_SUFFIXES)}).")
    further = {path for part in parts for path in part.others.values()}  # a wildcard names these too
    return [part for part in parts if part.source not in further]


def _list_folder(folder: Path) -> dict[Path, PartFiles | None]:
    """Each image with its part, or with None if it is a further frame of another."""
    try:
        images = [p for p in folder.iterdir() if is_image_name(p)]
    except OSError as error:
        raise InputError(f"Cannot list {folder}: {error.strerror}.") from None
    images.sort(key=lambda p: [int(run) if run.isdecimal() else run for run in re.split(r"(\d+)", p.name.casefold())])
    others: dict[str, dict[Shot, Path]] = {path.stem: {} for path in images}
    listing: dict[Path, PartFiles | None] = {}
    for path in images:
        stem, shot = _split(path.stem)
        part, view = _split(stem)
        if shot.ev and part != stem and part in others and not view.ev:
            stem, shot = part, Shot(view.view, shot.ev)
        if stem != path.stem and stem in others:
            others[stem][shot], listing[path] = path, None
        else:
            listing[path] = PartFiles(path, others[path.stem])
    return listing


def _split(name: str) -> tuple[str, Shot]:
    stem, at, tag = name.rpartition("@")
    if not at:
        return name, Shot()
    if exposure := _EXPOSURE.fullmatch(tag):
        return stem, Shot(MAIN_VIEW, float(exposure[1].replace(",", ".")))
    return stem, Shot(tag.casefold())

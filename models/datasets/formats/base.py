"""What the readers share."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from imaging.errors import InputError
from imaging.geometry import Point
from models.datasets.folder import Folder
from models.datasets.sample import Mark, Problem, Split
from models.defects import Extent

DEFAULT_LABEL = "defect"


@dataclass(frozen=True)
class Source:
    """Where an image's labels are. `read` takes the image's size, and raises InputError for a bad label."""

    file: Path
    read: Callable[[tuple[int, int]], Sequence[Mark]]
    split: Split | None = None


def numbered(index: int) -> str:
    """The name of a class that has only a number."""
    return f"class{index}"


def outlined(label: str, points: Sequence[Point]) -> Mark:
    """The mark round two opposite corners, or round a polygon."""
    xs, ys = zip(*points, strict=True)
    if not all(map(math.isfinite, xs + ys)):
        raise InputError(f'A "{label}" has a coordinate that is not a number.')
    box = Extent(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))
    return Mark(label.strip(), box, tuple(points) if len(points) > 2 else ())


def require_size(stated: tuple[float, float], size: tuple[int, int]) -> None:
    """Labels in pixels fit only the image that they were drawn on. Tools write 0 for a size they do not know."""
    if all(stated) and stated != size:
        raise InputError(f"It was drawn on {stated[0]:g} x {stated[1]:g} px, but the image has {size[0]} x {size[1]}.")


def paired(folder: Folder, stems: Mapping[Path, str], images: Sequence[Path]) -> dict[Path, Path]:
    """Each image's label file. Those that no image answers to are reported."""
    pairs = folder.pair(stems, images)
    used = set(pairs.values())
    folder.problems += [Problem("no_image", file, "No one image has its name.") for file in stems if file not in used]
    return pairs

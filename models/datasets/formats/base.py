"""What the readers share."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from imaging.errors import InputError
from imaging.geometry import Point
from models.datasets.folder import Folder
from models.datasets.pairing import pair
from models.datasets.sample import Mark, Problem, Split
from models.datasets.words import tidy
from models.defects import Extent

DEFAULT_LABEL = "defect"


class NotLabelsError(InputError):
    """A file has an image's name but is something else, such as a camera's notes."""


@dataclass(frozen=True)
class Source:
    """Where an image's labels are. `read` takes the image's size, and raises InputError for a bad label."""

    file: Path
    read: Callable[[tuple[int, int]], Sequence[Mark]]
    split: Split | None = None


def numbered(index: int) -> str:
    """The name of a class that has only a number."""
    return f"class{index}"


def number_of(label: str) -> int | None:
    match = re.fullmatch(r"class([0-9]+)", label)
    return int(match[1]) if match else None


def outlined(label: str, points: Sequence[Point]) -> Mark:
    """The mark round two opposite corners, or round a polygon."""
    if not points or not all(math.isfinite(x + y) for x, y in points):
        raise InputError(f'A "{label}" has no points, or a coordinate that is not a number.')
    xs, ys = zip(*points, strict=True)
    box = Extent(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))
    is_box = len(points) < 3 or (len(set(points)) == 4 and len(set(xs)) == len(set(ys)) == 2)
    return Mark(tidy(label), box, () if is_box else tuple(points))


def require_size(stated: tuple[float, float], size: tuple[int, int]) -> None:
    """Labels in pixels fit only the image that they were drawn on. Tools write 0 for a size they do not know."""
    if all(stated) and stated != size:
        fault = f"It was drawn on {stated[0]:g} x {stated[1]:g} px, but the image has {size[0]} x {size[1]}."
        turned = " If the tool ignored the photograph's EXIF rotation, remove that tag from the image."
        raise InputError(fault + turned * (stated == size[::-1]))


def paired(folder: Folder, stems: Mapping[Path, str], images: Sequence[Path]) -> dict[Path, Path]:
    """Each image's label file. Those that no image answers to are reported."""
    pairs = pair(folder, stems, images)
    used = set(pairs.values())
    message = "No image, or more than one, goes with it."
    folder.problems += [Problem("no_image", file, message) for file in stems if file not in used]
    return pairs

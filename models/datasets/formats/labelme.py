"""LabelMe: a JSON file for each image, with shapes in pixels."""

import json
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from models.datasets.folder import Folder, read_text
from models.datasets.formats.base import NotLabelsError, Source, outlined, paired, require_size
from models.datasets.pairing import stem_of
from models.datasets.sample import Mark

THINNEST_PX = 3.0  # given to points and to level lines, which have no area


def find(folder: Folder, images: Sequence[Path]) -> dict[Path, Source]:
    """The other JSON files are left to the COCO reader."""
    stems = {file: stem_of(file) for file in folder.ending(".json") if stem_of(file).casefold() in folder.stems}
    return {image: Source(file, partial(_read, file)) for image, file in paired(folder, stems, images).items()}


def _read(file: Path, size: tuple[int, int]) -> list[Mark]:
    content = json.loads(read_text(file))
    if "shapes" not in content:
        raise NotLabelsError('It has no "shapes", so it is not a LabelMe file.')
    require_size((float(content.get("imageWidth") or 0), float(content.get("imageHeight") or 0)), size)
    return [_mark(shape) for shape in content["shapes"]]


def _mark(shape: dict[str, Any]) -> Mark:
    label, kind = str(shape["label"] or ""), shape.get("shape_type")
    points = [(float(x), float(y)) for x, y in shape["points"]]
    if kind == "circle":  # its centre, and a point on its rim
        (x, y), radius = points[0], math.dist(points[0], points[1])
        turns = [step * math.tau / 24 for step in range(24)]
        return outlined(label, [(x + radius * math.cos(turn), y + radius * math.sin(turn)) for turn in turns])
    if kind == "mask":  # two corners that lie on its outermost pixels
        points = [points[0], (points[1][0] + 1, points[1][1] + 1)]
    mark = outlined(label, points)
    if kind not in ("point", "points", "line", "linestrip"):
        return mark
    x, y, width, height = mark.box
    grow_x, grow_y = max(THINNEST_PX - width, 0) / 2, max(THINNEST_PX - height, 0) / 2
    return outlined(label, [(x - grow_x, y - grow_y), (x + width + grow_x, y + height + grow_y)])

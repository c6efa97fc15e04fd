"""YOLO: a text file for each image, with a box or a polygon on each line, in fractions of the image's size."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from imaging.errors import InputError
from models.datasets.folder import MAX_SMALL_MB, Folder, read_text
from models.datasets.formats.base import NotLabelsError, Source, numbered, outlined, paired
from models.datasets.manifest import class_names, is_list
from models.datasets.pairing import stem_of
from models.datasets.sample import Mark

MAX_FRACTION = 1.5  # rounding and careless boxes pass the edge a little; pixels pass it by far


def find(folder: Folder, images: Sequence[Path]) -> dict[Path, Source]:
    stems = {file: stem_of(file) for file in folder.ending(".txt") if not is_list(folder, file)}
    pairs = paired(folder, stems, images)
    names = class_names(folder, {file.parent for file in pairs.values()})
    return {image: Source(file, partial(_read, file, names[file.parent])) for image, file in pairs.items()}


def _read(file: Path, names: Mapping[int, str], size: tuple[int, int]) -> list[Mark]:
    marks = []
    for number, line in enumerate(read_text(file, MAX_SMALL_MB).splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                marks.append(_mark(line, names, size))
            except InputError as error:
                raise (InputError if marks else type(error))(f"Line {number}: {error}") from None
    return marks


def _mark(line: str, names: Mapping[int, str], size: tuple[int, int]) -> Mark:
    # Commas between digits are decimal commas where something else parts the numbers.
    fields = re.split(r"[\s;]+", re.sub(r",\s+", " ", line).strip(" \t;,"))
    fields = fields[0].split(",") if len(fields) == 1 else [field.replace(",", ".") for field in fields]
    try:
        index, *values = map(float, fields)
    except ValueError:
        raise NotLabelsError(f'"{line.strip()[:40]}" is not a row of numbers.') from None
    if not index.is_integer() or index < 0 or (names and index not in names):
        raise InputError(f"{fields[0]} is not the number of a class" + (" that the set lists." if names else "."))
    if len(values) < 4 or (len(values) % 2 and len(values) != 5):
        raise InputError(f"{len(values)} numbers after the class make neither a box nor a polygon.")
    if any(abs(value) > MAX_FRACTION for value in values):
        raise InputError("The coordinates must be fractions of the image's size, from 0 to 1.")
    if len(values) <= 5:  # a fifth is a detector's score
        x, y, width, height = values[:4]
        if width < 0 or height < 0:
            raise InputError("The box has a negative size.")
        values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    points = [(x * size[0], y * size[1]) for x, y in zip(values[::2], values[1::2], strict=True)]
    return outlined(names.get(int(index), numbered(int(index))), points)

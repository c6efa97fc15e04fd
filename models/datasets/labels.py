"""The marks of each image of a folder, from whichever format has them, checked."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from imaging.errors import InputError
from models.datasets.folder import Folder, naming
from models.datasets.formats import coco, labelme, masks, voc, yolo
from models.datasets.formats.base import NotLabelsError, Source, number_of
from models.datasets.sample import Mark, Problem
from models.defects import Extent

# Where an image has labels in several, the first is taken: those that name their classes come before YOLO.
_READERS = {"COCO": coco.find, "LabelMe": labelme.find, "VOC": voc.find, "YOLO": yolo.find, "masks": masks.find}


@dataclass(frozen=True)
class Labelled:
    format: str
    source: Source
    marks: tuple[Mark, ...]


def read_labels(
    folder: Folder, images: Sequence[Path], sizes: Mapping[Path, tuple[int, int]]
) -> dict[Path, Labelled | None]:
    """None for an image with a bad label: with only that mark dropped, its defect would be taught as good."""
    sources: dict[Path, dict[str, Source]] = defaultdict(dict)
    for name, find in _READERS.items():
        for image, source in find(folder, images).items():
            sources[image][name] = source
    read = {image: _first(folder, own, sizes[image]) for image, own in sources.items() if image in sizes}
    naming_formats = {one.format for one in read.values() if one and any(number_of(m.label) is None for m in one.marks)}
    for image, one in read.items():
        if one and one.marks and naming_formats and one.format not in naming_formats:
            _report(
                folder, one.source, "Its classes have only numbers, and the set's others have names. Add classes.txt."
            )
            read[image] = None
    return read


def _first(folder: Folder, sources: Mapping[str, Source], size: tuple[int, int]) -> Labelled | None:
    for left, (name, source) in zip(range(len(sources) - 1, -1, -1), sources.items(), strict=True):
        try:
            with naming(source.file):
                marks = [_inside(mark, size) for mark in source.read(size)]
        except InputError as error:
            if left and isinstance(error, NotLabelsError):
                continue
            _report(folder, source, str(error).replace(str(source.file), "It"))
            break
        if len(set(marks)) < len(marks):
            folder.problems.append(Problem("repeated_mark", source.file, "It has the same mark twice. One is kept."))
        return Labelled(name, source, tuple(dict.fromkeys(marks)))
    return None


def _report(folder: Folder, source: Source, fault: str) -> None:
    folder.problems.append(Problem("bad_label", source.file, f"{fault} Its image is left out."))


def _inside(mark: Mark, size: tuple[int, int]) -> Mark:
    x, y, width, height = mark.box
    left, top, right, bottom = max(x, 0.0), max(y, 0.0), min(x + width, size[0]), min(y + height, size[1])
    if not mark.label:
        raise InputError("A mark has no class name.")
    if right <= left or bottom <= top:
        raise InputError(f'A "{mark.label}" at ({x:.0f}, {y:.0f}) has no area inside the image.')
    return replace(mark, box=Extent(left, top, right - left, bottom - top))

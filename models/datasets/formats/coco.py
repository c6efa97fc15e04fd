"""COCO: one JSON file for a whole split, with boxes and polygons in pixels."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from imaging.errors import InputError
from models.datasets.folder import Folder, naming, read_text
from models.datasets.formats.base import Source, outlined, require_size
from models.datasets.pairing import Names, stem_of
from models.datasets.sample import SPLITS, Mark, Problem
from models.datasets.words import split_named

MAX_FILE_MB = 1000


def find(folder: Folder, images: Sequence[Path]) -> dict[Path, Source]:
    """A JSON file that is named after an image is LabelMe's."""
    sources: dict[Path, Source] = {}
    names = Names(images)
    for file in (file for file in folder.ending(".json") if stem_of(file).casefold() not in folder.stems):
        with naming(file):
            content = json.loads(read_text(file, MAX_FILE_MB))
            if isinstance(content, dict) and "shapes" in content:
                folder.problems.append(Problem("no_image", file, "No image goes with it."))
            elif isinstance(content, dict) and {"images", "annotations", "categories"} <= content.keys():
                for image, source in _sources(folder, file, content, names).items():
                    earlier = sources.get(image)
                    sources[image] = min(earlier, source, key=_precedence) if earlier else source
    return sources


def _precedence(source: Source) -> int:
    """An image that is listed twice is in the split that a model sees first."""
    return (*SPLITS, None).index(source.split)


def _sources(folder: Folder, file: Path, content: Mapping[str, Any], names: Names) -> dict[Path, Source]:
    labels = {str(category["id"]): str(category["name"] or "") for category in content["categories"]}
    entries = {str(entry["id"]): entry for entry in content["images"]}
    if len(entries) < len(content["images"]):
        raise InputError(f"{file} gives two images the same id, so their labels cannot be told apart.")
    annotations = defaultdict(list)
    for annotation in content["annotations"]:
        annotations[str(annotation["image_id"])].append(annotation)
    for stray in sorted(annotations.keys() - entries.keys()):
        folder.problems.append(Problem("no_image", file, f"It labels an image {stray}, which it does not list."))
    split = split_named([*reversed(folder.between(file)), *re.split(r"[-_. ]", file.stem)])
    found = names.find([entry["file_name"] for entry in entries.values()], file.parent, split)
    sources = {}
    for (number, entry), image in zip(entries.items(), found, strict=True):
        if image:
            sources[image] = Source(file, partial(_read, entry, annotations[number], labels), split)
        else:
            message = f'No image, or more than one, is called "{entry["file_name"]}".'
            folder.problems.append(Problem("no_image", file, message))
    return sources


def _read(
    entry: Mapping[str, Any], annotations: Sequence[Mapping[str, Any]], labels: Mapping[str, str], size: tuple[int, int]
) -> list[Mark]:
    require_size((float(entry.get("width") or 0), float(entry.get("height") or 0)), size)
    return [_mark(annotation, labels) for annotation in annotations]


def _mark(annotation: Mapping[str, Any], labels: Mapping[str, str]) -> Mark:
    if (label := labels.get(str(annotation["category_id"]))) is None:
        raise InputError(f"The category {annotation['category_id']} is not in its list of categories.")
    polygons = annotation.get("segmentation")
    polygons = polygons if isinstance(polygons, list) else []  # or else run lengths, whose box serves
    points = [(float(x), float(y)) for flat in polygons for x, y in zip(flat[::2], flat[1::2], strict=True)]
    outline = tuple(points) if len(polygons) == 1 and len(points) > 2 else ()
    if annotation.get("bbox") or not points:
        x, y, width, height = map(float, annotation["bbox"])
        if width < 0 or height < 0:
            raise InputError(f'A "{label}" has a negative size.')
        points = [(x, y), (x + width, y + height)]
    return replace(outlined(label, points), outline=outline)

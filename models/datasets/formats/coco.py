"""COCO: one JSON file for a whole split, with boxes and polygons in pixels."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from imaging.errors import InputError
from models.datasets.folder import Folder, Names, read_text
from models.datasets.formats.base import Source, outlined, require_size
from models.datasets.sample import Mark, Problem
from models.datasets.words import split_named


def find(folder: Folder, images: Sequence[Path]) -> dict[Path, Source]:
    """A JSON file that is named after an image is LabelMe's."""
    stems = {image.stem.casefold() for image in images}
    sources: dict[Path, Source] = {}
    names = Names(images)
    for file in (file for file in folder.ending(".json") if file.stem.casefold() not in stems):
        with folder.naming(file):
            content = json.loads(read_text(file))
            if isinstance(content, dict) and "shapes" in content:
                folder.problems.append(Problem("no_image", file, "No image has its name."))
            elif isinstance(content, dict) and {"images", "annotations", "categories"} <= content.keys():
                for image, source in _sources(folder, file, content, names).items():
                    if image not in sources or source.split == "train":  # listed twice, it has been trained on
                        sources[image] = source
    return sources


def _sources(folder: Folder, file: Path, content: Mapping[str, Any], names: Names) -> dict[Path, Source]:
    labels = {str(category["id"]): str(category["name"]) for category in content["categories"]}
    annotations = defaultdict(list)
    for annotation in content["annotations"]:
        annotations[str(annotation["image_id"])].append(annotation)
    split = split_named([file.stem, *folder.between(file)])
    sources = {}
    for entry in content["images"]:
        if image := names.find(entry["file_name"], file.parent, split):
            sources[image] = Source(file, partial(_read, entry, annotations[str(entry["id"])], labels), split)
        else:
            folder.problems.append(Problem("no_image", file, f'No one image is called "{entry["file_name"]}".'))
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
        points = [(x, y), (x + width, y + height)]
    return replace(outlined(label, points), outline=outline)

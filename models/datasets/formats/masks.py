"""Masks: a second picture for each image, bright where the defects are."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from os.path import commonprefix
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from imaging.errors import InputError
from imaging.files import read_image
from models.datasets.folder import Folder
from models.datasets.formats.base import DEFAULT_LABEL, Source, numbered, paired, require_size
from models.datasets.manifest import class_names
from models.datasets.sample import Mark
from models.datasets.words import LABEL_FOLDERS, MASK_FOLDERS, says_good, shape, telling, words
from models.defects import Extent

GAP_PX = 4  # pieces this close are one defect: a thin line breaks up at the threshold
SPECK_PX = 3  # beside a real defect, a piece this small is a slip of the brush
MAX_INDEX = 32  # a mask no brighter than this holds the numbers of classes
_ENDING = re.compile(r"[-_. ](mask|label|gt|seg)$", re.IGNORECASE)
_FOLDERS = MASK_FOLDERS | LABEL_FOLDERS


def mask_stems(folder: Folder) -> dict[Path, str]:
    """The pictures that are masks, each with the stem of its image."""
    pictures = folder.pictures()
    stems = {picture.stem.casefold() for picture in pictures}
    photos = {(picture.parent, picture.stem) for picture in pictures if picture.suffix.lower() in (".jpg", ".jpeg")}
    apart = {
        folders: any("".join(words(name)) in _FOLDERS or _ENDING.search(name.removesuffix("s")) for name in folders)
        for folders in {folder.between(picture) for picture in pictures}
    }
    if all(apart.values()):  # then that is where the images are
        apart = dict.fromkeys(apart, False)
    masks = {}
    for picture in pictures:
        bare = _ENDING.sub("", picture.stem)
        twin = picture.suffix.lower() not in (".jpg", ".jpeg") and (picture.parent, picture.stem) in photos
        if bare != picture.stem and bare.casefold() in stems:
            masks[picture] = bare
        elif twin or apart[folder.between(picture)]:
            masks[picture] = picture.stem
    return masks


def find(folder: Folder, images: Sequence[Path]) -> dict[Path, Source]:
    pairs = paired(folder, mask_stems(folder), images)
    homes = {image: "".join(telling(folder.between(image))[-1:]) for image in images}
    classes = _classes({homes[image] for image in pairs}, set(homes.values()))
    names = class_names(folder, {mask.parent for mask in pairs.values()})
    return {
        image: Source(mask, partial(_read, mask, classes.get(homes[image]), names[mask.parent]))
        for image, mask in pairs.items()
    }


def _classes(masked: Collection[str], everyone: Collection[str]) -> dict[str, str]:
    """The class that each folder stands for. Folders that are only numbered, or stand alone, stand for none."""
    if len({shape(name) for name in everyone}) < 2 or "" in everyone:
        return {}
    if all(re.search(r"\d", name) for name in masked) and not any(says_good(name) for name in everyone):
        return {}
    prefix = re.sub(r"[^-_ ]*$", "", commonprefix(list(everyone)))
    return {name: name.removeprefix(prefix) for name in masked if not says_good(name)}


def _read(file: Path, label: str | None, names: Mapping[int, str], size: tuple[int, int]) -> list[Mark]:
    mask = _levels(file)
    require_size((mask.shape[1], mask.shape[0]), size)
    top = int(mask.max())
    if top == 0:
        if label:
            raise InputError(f'The mask is empty, but its folder says "{label}".')
        return []
    if label or top > MAX_INDEX:
        return _pieces(mask > (top // 2 if top > MAX_INDEX else 0), label or DEFAULT_LABEL)
    first = 0 if says_good(names.get(0, "")) else 1  # a list of names may leave the background out
    return [
        mark
        for level in map(int, np.unique(mask[mask > 0]))
        for mark in _pieces(mask == level, names.get(level - first, DEFAULT_LABEL if level == 1 else numbered(level)))
    ]


def _levels(file: Path) -> NDArray[np.integer]:
    mask = read_image(file, colour=True)
    if mask.ndim == 2:
        return mask
    with PIL.Image.open(file) as picture:
        if picture.mode == "P" and not any((picture.getpalette() or [])[:3]):
            indices = np.asarray(picture)
            indices = np.where(indices == 255, 0, indices)  # Pascal VOC's rim round each object
            if 0 < indices.max() <= MAX_INDEX:
                return indices
    return np.asarray(mask.max(axis=2))


def _pieces(defective: NDArray[np.bool_], label: str) -> list[Mark]:
    left, top, width, height = cv2.boundingRect(defective.view(np.uint8))
    crop = defective[top : top + height, left : left + width].astype(np.uint8)
    _, groups = cv2.connectedComponents(cv2.dilate(crop, np.ones((GAP_PX, GAP_PX), np.uint8)))
    pieces: dict[int, list[NDArray[np.int32]]] = {}
    for contour in cv2.findContours(crop, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        points = np.asarray(contour, np.int32).reshape(-1, 2)
        pieces.setdefault(int(groups[points[0, 1], points[0, 0]]), []).append(points + np.array([left, top], np.int32))
    marks = []
    for _, group in sorted(pieces.items()):
        whole = len(group) == 1 and len(group[0]) > 2
        outline = tuple((x + 0.5, y + 0.5) for x, y in group[0].tolist()) if whole else ()
        marks.append(Mark(label, Extent(*map(float, cv2.boundingRect(np.concatenate(group)))), outline))
    return [mark for mark in marks if max(mark.box.width, mark.box.height) > SPECK_PX] or marks

"""Masks: a second picture for each image, bright where the defects are."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from imaging.errors import InputError
from imaging.masks import MAX_CLASSES, is_soft, read_class_numbers, read_mask
from models.datasets.folder import Folder
from models.datasets.formats.base import DEFAULT_LABEL, Source, numbered, paired, require_size
from models.datasets.manifest import class_names
from models.datasets.pairing import stem_of
from models.datasets.sample import Mark
from models.datasets.words import LABEL_FOLDERS, MASK_FOLDERS, says_good, shape, telling, words
from models.defects import Extent

GAP_PX = 4  # pieces this close are one defect: a thin line breaks up at the threshold
SPECK_PX = 3  # beside a real defect, a piece this small is a slip of the brush
_PHOTOS = (".jpg", ".jpeg")
_ENDING = re.compile(r"[-_. ](mask|label|gt|seg)$", re.IGNORECASE)
_FOLDERS = MASK_FOLDERS | LABEL_FOLDERS


def mask_stems(folder: Folder) -> dict[Path, str]:
    """The pictures that are masks, each with the stem of its image."""
    photos = {picture.with_suffix("") for picture in folder.pictures if picture.suffix.lower() in _PHOTOS}
    homes = {folder.between(picture) for picture in folder.pictures}
    apart = {home for home in homes if any(map(_holds_masks, home))}
    elsewhere = {picture.stem.casefold() for picture in folder.pictures if folder.between(picture) not in apart}
    # A folder called `annotations` may hold the images themselves, beside their label files.
    apart = {folder.between(picture) for picture in folder.pictures if _bare(picture).casefold() in elsewhere} & apart
    masks = {}
    for picture in folder.pictures:
        twin = picture.suffix.lower() not in _PHOTOS and picture.with_suffix("") in photos
        if _bare(picture) != picture.stem and _bare(picture).casefold() in folder.stems:
            masks[picture] = _bare(picture)
        elif twin or folder.between(picture) in apart:
            masks[picture] = picture.stem
    return masks


def _holds_masks(name: str) -> bool:
    return not _FOLDERS.isdisjoint(["".join(words(name)), *words(name)])


def _bare(picture: Path) -> str:
    return _ENDING.sub("", stem_of(picture))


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
    starts = {re.sub(r"(?<=[-_ ]).*", "", name) for name in everyone}  # `MT_` of `MT_Crack` and `MT_Free`
    prefix = starts.pop() if len(starts) == 1 else ""
    verdicts = {name: says_good(name) for name in masked}
    return {
        name: name.removeprefix(prefix) if good is None else DEFAULT_LABEL
        for name, good in verdicts.items()
        if not good
    }


def _read(file: Path, label: str | None, names: Mapping[int, str], size: tuple[int, int]) -> list[Mark]:
    numbers = read_class_numbers(file)
    mask = read_mask(file) if numbers is None else numbers
    require_size((mask.shape[1], mask.shape[0]), size)
    top = int(mask.max())
    if top == 0:
        if label:
            raise InputError(f'The mask is empty, but its folder says "{label}".')
        return []
    if top > MAX_CLASSES:
        defective = mask > (top // 2 if is_soft(mask) else 0)
        if defective[[0, -1]].all() and defective[:, [0, -1]].all() and not defective.all():
            raise InputError("It is white all round. Draw the defects white on black.")
        return _pieces(defective, label or DEFAULT_LABEL)
    if label:
        return _pieces(mask > 0, label)
    levels = np.flatnonzero(np.bincount(mask[mask > 0])).tolist()
    first = 0 if says_good(names.get(0, "")) else 1  # a list of names may leave the background out
    return [mark for level in levels for mark in _pieces(mask == level, names.get(level - first, numbered(level - 1)))]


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

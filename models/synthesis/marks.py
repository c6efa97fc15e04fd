"""The geometry of marks: from masks, to masks, and clear of them."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from imaging.pixels import Floats, Image
from models.datasets import Mark, Sample
from models.defects import Extent


def mark_of(label: str, mask: NDArray[np.bool_], corner: tuple[int, int] = (0, 0)) -> Mark:
    """One defect, from a mask that lies at `corner`. In several pieces, it has only a box."""
    pieces, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=corner)
    whole = len(pieces) == 1 and len(pieces[0]) > 2
    outline = tuple((x + 0.5, y + 0.5) for x, y in pieces[0].reshape(-1, 2).tolist()) if whole else ()
    return Mark(label, Extent(*map(float, cv2.boundingRect(np.concatenate(pieces)))), outline)


def polygon_of(mark: Mark) -> Floats:
    """Its outline, or else its box."""
    x, y, width, height = mark.box
    return np.array(mark.outline or ((x, y), (x + width, y), (x + width, y + height), (x, y + height)), np.float32)


def filled(shape: tuple[int, ...], polygons: Iterable[Floats]) -> Image:
    """1 inside any polygon, and 0 elsewhere."""
    mask = np.zeros(shape[:2], np.uint8)
    for polygon in polygons:
        cv2.fillPoly(mask, [np.round(polygon - 0.5).astype(np.int32)], (1,))
    return mask


def is_sound(host: Sample, low: ArrayLike, high: ArrayLike) -> bool:
    """Whether the box between those corners misses all of the host's own defects."""
    (left, top), (right, bottom), boxes = np.asarray(low), np.asarray(high), (mark.box for mark in host.marks)
    return not any(x < right and left < x + w and y < bottom and top < y + h for x, y, w, h in boxes)

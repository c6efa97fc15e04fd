"""Defects cut out of their images. Whole images would be judged by their backgrounds, which are real."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from imaging.files import read_image
from imaging.pixels import Image
from models.datasets import Mark, Sample
from models.detection.prepare import eight_bits

CROP_PX = 96
VIEW_BOXES, LEAST_VIEW_PX = 1.5, 32


@dataclass(frozen=True)
class Crop:
    sample: Sample
    mark: Mark
    pixels: Image  # square, BGR, with the defect in the middle


def crops_by_label(samples: Iterable[Sample]) -> defaultdict[str, list[Crop]]:
    """Of a synthetic image, only the first mark: the later ones may be its host's own, real defects."""
    crops: defaultdict[str, list[Crop]] = defaultdict(list)
    for sample in samples:
        if marks := sample.marks[:1] if sample.origin else sample.marks:
            image = eight_bits(read_image(sample.path, colour=True), 3)
            for mark in marks:
                crops[mark.label].append(Crop(sample, mark, _around(image, mark)))
    return crops


def _around(image: Image, mark: Mark) -> Image:
    x, y, width, height = mark.box
    step = max(LEAST_VIEW_PX, VIEW_BOXES * max(width, height)) / CROP_PX
    finer = math.ceil(step)  # a large defect is sampled finely, and then averaged down
    side, step = finer * CROP_PX, step / finer
    left, top = np.array([x + width / 2, y + height / 2]) - 0.5 - step * (side - 1) / 2
    warp, flags = np.array([(step, 0, left), (0, step, top)]), cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    view = cv2.warpAffine(image, warp, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    view = cv2.resize(view, (CROP_PX, CROP_PX), interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(np.broadcast_to(np.atleast_3d(view), (CROP_PX, CROP_PX, 3)))

"""How large a detector sees a data set's images, chosen from the sizes of its defects."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.datasets.sample import Sample
from models.detection.prepare import Size, round_up

STRIDE = 32
THIN_PX = 16  # a defect keeps two cells of the finest grid across its short side, where it had them
LEAST_SCALE = 0.5  # a hairline crack has a large box, so boxes alone justify no more than this
LONGEST_PX = 512  # one cell of the coarsest grid draws a box up to twice this
SMALL_IMAGE_PX = 384  # shrinking these would save little
CROP_RANGE_PX = (192, 256)
WIDEST_PX = 640


@dataclass(frozen=True)
class Framing:
    scale: float
    crop_px: int  # the side of a training crop, after scaling
    wide: Size | None = None  # a larger crop, if some defects need one: a network draws no box larger than it has seen


def choose_framing(samples: Sequence[Sample], scale: float | None = None) -> Framing:
    """Time goes with the pixels seen, so: as few as keep the thinnest class visible and most defects whole."""
    sides: defaultdict[str, list[list[float]]] = defaultdict(list)
    for mark in (mark for sample in samples for mark in sample.marks):
        sides[mark.label].append(sorted(mark.box[2:]))
    long_px = np.concatenate([np.array(each)[:, 1] for each in sides.values()])
    image_px = float(np.median([max(sample.size) for sample in samples]))
    if scale is None:
        thin_px = min(float(np.percentile(np.array(each)[:, 0], 25)) for each in sides.values())
        scale = min(1.0, max(LEAST_SCALE, THIN_PX / max(thin_px, 1), SMALL_IMAGE_PX / image_px))
        scale = min(scale, LONGEST_PX / float(np.percentile(long_px, 90)))
        if len({sample.size for sample in samples}) == 1:  # fill whole cells, so that none is padding
            scale = max(1, round(scale * image_px / STRIDE)) * STRIDE / image_px
    wanted_px = scale * min(1.25 * float(np.percentile(long_px, 75)), image_px)
    crop_px = int(np.clip(round_up(round(wanted_px), STRIDE), *CROP_RANGE_PX))
    boxes = scale * np.array([mark.box[2:] for sample in samples for mark in sample.marks])
    large = boxes[boxes.max(axis=1) > crop_px + STRIDE]
    if not len(large):
        return Framing(scale, crop_px)
    width, height = (round_up(int(side), STRIDE) for side in np.percentile(large, 90, axis=0).clip(crop_px, WIDEST_PX))
    return Framing(scale, crop_px, (width, height))

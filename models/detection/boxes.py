"""Arrays of boxes, whose last axis starts with left, top, right and bottom. They broadcast."""

import numpy as np

from imaging.pixels import Floats

OUTWARD = np.array([-1, -1, 1, 1], np.float32)  # times this, a side grows as the box does


def area(boxes: Floats) -> Floats:
    return np.asarray(np.maximum(boxes[..., 2] - boxes[..., 0], 0) * np.maximum(boxes[..., 3] - boxes[..., 1], 0))


def clipped(boxes: Floats, window: Floats) -> Floats:
    return np.asarray(np.minimum(boxes[..., :4] * OUTWARD, window[..., :4] * OUTWARD) * OUTWARD)


def common_area(a: Floats, b: Floats) -> Floats:
    width, height = (np.minimum(a[..., i + 2], b[..., i + 2]) - np.maximum(a[..., i], b[..., i]) for i in (0, 1))
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))


def iou(a: Floats, b: Floats) -> Floats:
    common = common_area(a, b)
    return np.asarray(common / np.maximum(area(a) + area(b) - common, 1e-9))

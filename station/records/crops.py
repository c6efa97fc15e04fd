"""The measured pixels around what a cycle found, which outlast its frames."""

from collections.abc import Sequence

import numpy as np

from imaging.geometry import Box
from imaging.pixels import Image
from recipes.schema import Recipe
from station.pipeline.result import Result
from station.records.tiff import Page

MAX_SIDE_PX = 512
MARGIN_PX = 16


def cut_crops(recipe: Recipe, result: Result, frames: Sequence[Image]) -> list[Page]:
    """From each frame, every level that is small enough, and the middle of the last level whatever its size."""
    boxes = {level.name: level.box for level in recipe.locating.levels}
    seen = [(level.name, level.pose) for level in result.levels if level.pose]
    pages: list[Page] = []
    for name, pose in seen:
        sides = np.ptp(pose.corners(boxes[name].width, boxes[name].height), axis=0) + 2 * MARGIN_PX
        if sides.max() <= MAX_SIDE_PX or name == seen[-1][0]:
            width, height = (min(MAX_SIDE_PX, round(side)) for side in sides)
            box = Box(max(0, round(pose.x - width / 2)), max(0, round(pose.y - height / 2)), width, height)
            crops = enumerate(frame[box.slices].copy() for frame in frames)
            pages += [(crop, {"name": name, "frame": n, "x": box.x, "y": box.y}) for n, crop in crops if crop.size]
    return pages

"""The measured pixels around what a cycle found, which outlast its frames."""

from collections.abc import Iterator

import numpy as np

from imaging.geometry import Box, Point
from recipes.schema import MAIN_VIEW, Recipe
from station.pipeline.result import Result
from station.records.tape import Tape
from station.records.tiff import Page

MAX_SIDE_PX = 512
MARGIN_PX = 16
MAX_DEFECTS = 16


def cut_crops(recipe: Recipe, result: Result, tape: Tape) -> list[Page]:
    """From each frame, what was found in its view."""
    pages: list[Page] = []
    for name, view, (x, y), sides in (*_levels(recipe, result), *_defects(result)):
        width, height = (min(MAX_SIDE_PX, round(side + 2 * MARGIN_PX)) for side in sides)
        box = Box(max(0, round(x - width / 2)), max(0, round(y - height / 2)), width, height)
        crops = (
            (t.frame, tape.frames[t.frame][box.slices]) for t in tape.takes if t.view == view and t.frame is not None
        )
        pages += [(crop.copy(), {"name": name, "frame": n, "x": box.x, "y": box.y}) for n, crop in crops if crop.size]
    return pages


def _levels(recipe: Recipe, result: Result) -> Iterator[tuple[str, str, Point, Point]]:
    """Every level that is small enough, and the middle of the last level whatever its size."""
    boxes = {level.name: level.box for level in recipe.levels_of(MAIN_VIEW)}
    seen = [(level.name, level.pose) for level in result.levels if level.pose]
    for name, pose in seen:
        width, height = np.ptp(pose.corners(boxes[name].width, boxes[name].height), axis=0)
        if max(width, height) + 2 * MARGIN_PX <= MAX_SIDE_PX or name == seen[-1][0]:
            yield name, MAIN_VIEW, (pose.x, pose.y), (width, height)


def _defects(result: Result) -> Iterator[tuple[str, str, Point, Point]]:
    for defect in result.defects[:MAX_DEFECTS]:
        x, y, width, height = defect.box
        yield defect.label, defect.view, (x + width / 2, y + height / 2), (width, height)

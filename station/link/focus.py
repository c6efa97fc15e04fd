"""Where to look closer at a result."""

import math
from typing import Any

from imaging.geometry import Box, Pose
from recipes.schema import MAIN_VIEW, Recipe

LEAST_PX = 256


def square_around(x: float, y: float, side: float) -> Box:
    return Box(round(x - side / 2), round(y - side / 2), math.ceil(side), math.ceil(side))


def focus_of(recipe: Recipe, result: dict[str, Any]) -> tuple[str, Box] | None:
    """The view and the square of the worst defect, or of a gauge that failed, or of the last level looked for."""
    if defects := result.get("defects"):
        worst = max(defects, key=lambda defect: (defect["rejects"], defect["score"]))
        x, y, width, height = worst["box"]
        return worst["view"], square_around(x + width / 2, y + height / 2, max(LEAST_PX, 2 * max(width, height)))
    for gauge in result.get("gauges", ()):
        if not gauge["passed"] and (points := [point for mark in gauge["marks"] for point in mark]):
            (left, right), (top, bottom) = ((min(each), max(each)) for each in zip(*points, strict=True))
            side = max(LEAST_PX, 1.5 * max(right - left, bottom - top))
            return gauge["view"], square_around((left + right) / 2, (top + bottom) / 2, side)
    focus, before = None, None
    for level, seen in zip(recipe.levels_of(MAIN_VIEW), result["levels"], strict=False):
        (x, y), side = level.box.centre, 1.3 * math.hypot(level.box.width, level.box.height)
        if seen["pose"]:
            before = Pose(**seen["pose"]).moved(-x, -y)  # which carries the reference into the frame
        if before:
            focus = MAIN_VIEW, square_around(*before.to_image(x, y), side)
    return focus

"""Where to look closer at a result."""

import math
from typing import Any

from imaging.geometry import Box
from recipes.schema import MAIN_VIEW, Recipe


def square_around(x: float, y: float, side: float) -> Box:
    return Box(round(x - side / 2), round(y - side / 2), math.ceil(side), math.ceil(side))


def focus_of(recipe: Recipe, result: dict[str, Any]) -> tuple[str, Box] | None:
    """The view and the square that show the last level that was seen."""
    boxes = {level.name: level.box for level in recipe.locate.levels} if recipe.locate else {}
    for level in reversed(result["levels"]):
        if (pose := level["pose"]) and (box := boxes.get(level["name"])):
            return MAIN_VIEW, square_around(pose["x"], pose["y"], 1.3 * math.hypot(box.width, box.height))
    return None

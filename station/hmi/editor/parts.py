"""Where a recipe's table keeps its levels, regions and the rest. Nothing here needs the draft to be valid."""

import math
from typing import Any

from recipes.schema import MAIN_VIEW
from recipes.snapshot import Key
from station.hmi.editor.document import Table, get

LOCATE: Key = ("locate",)
PICK: Key = ("locate", "pick")
TAUGHT: Key = ("robot", "taught")
MODELS: Key = ("inspect", "models")
REGIONS: Key = ("inspect", "regions")
GAUGES: Key = ("inspect", "gauges")
RULES: Key = ("inspect", "rules")


def members(table: Table, key: Key) -> list[Key]:
    """The keys of a list's items."""
    return [(*key, index) for index in range(len(get(table, key, ())))]


def names(table: Table, key: Key) -> list[str]:
    return [item.get("name", "") for item in get(table, key, ())]


def view_names(table: Table) -> list[str]:
    return list(dict.fromkeys([MAIN_VIEW, *table.get("views", ())]))


def leader(table: Table, view: str) -> str:
    """The view on whose reference this one's shapes are drawn."""
    keys = get(table, ("views", view), {})
    return view if "reference" in keys else str(keys.get("follows", MAIN_VIEW))


def reference_key(view: str) -> Key:
    return ("reference",) if view == MAIN_VIEW else ("views", view, "reference")


def levels_key(view: str) -> Key:
    return ("locate", "levels") if view == MAIN_VIEW else ("views", view, "levels")


def drawn_in(table: Table, key: Key) -> str | None:
    """The view to which that part belongs, if it belongs to one."""
    if key[:1] == ("views",):
        return str(key[1])
    if key[:2] == REGIONS:
        return str(get(table, (*key[:3], "views", 0), MAIN_VIEW))
    if key[:2] == GAUGES:
        return str(get(table, (*key[:3], "view"), MAIN_VIEW))
    return MAIN_VIEW if key[:1] == LOCATE else None


def drawn_on(table: Table, view: str) -> list[Key]:
    """The levels, regions and gauges on that view's reference."""
    shown = leader(table, view)
    others = [*members(table, REGIONS), *members(table, GAUGES)]
    here = [key for key in others if leader(table, drawn_in(table, key) or MAIN_VIEW) == shown]
    return [*members(table, levels_key(shown)), *here]


def numbers(value: Any, count: int) -> list[float] | None:
    """The value, if it is that many numbers."""
    sound = isinstance(value, list) and len(value) == count and all(map(is_number, value))
    return value if sound else None


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e6 and math.isfinite(value)


def extent(table: Table, key: Key) -> list[float] | None:
    """The upright box of a level, mask, region or gauge."""
    part = get(table, key)
    if not isinstance(part, dict):
        return numbers(part, 4)
    if (corners := part.get("polygon")) and all(numbers(corner, 2) for corner in corners):
        xs, ys = zip(*corners, strict=True)
        return [min(xs), min(ys), max(xs) - min(xs) + 1, max(ys) - min(ys) + 1]
    return numbers(part.get("box"), 4)

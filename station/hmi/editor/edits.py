"""The changes that an engineer makes to a recipe's table, each with whatever else must change to keep it whole."""

import itertools
import math
from collections.abc import Collection
from typing import Any

from imaging.errors import InputError
from imaging.geometry import Box, Pose
from recipes.schema import MAIN_VIEW
from recipes.snapshot import Key
from station.hmi.editor import parts
from station.hmi.editor.document import Table, get, put
from station.hmi.editor.parts import GAUGES, LOCATE, MODELS, REGIONS, RULES

TWO_CALIPERS = ("distance", "angle")


def set_value(table: Table, key: Key, value: Any) -> None:
    """None goes back to the default."""
    owner, before = key[:-1], get(table, key)
    if key[-1] == "name" and owner[:2] == REGIONS and before:
        if not value or value in parts.names(table, REGIONS):
            raise InputError("Each region needs a name of its own.")
        _follow_name(table, before, value, "region", (MODELS, RULES))
    if key[-1] == "name" and "levels" in owner:
        anchor = ("views", parts.drawn_in(table, owner) or MAIN_VIEW, "anchor")
        put(table, anchor, value if get(table, anchor) == before else get(table, anchor))
    put(table, key, value)
    if key[-1] == "kind" and owner[:2] == GAUGES:
        _fit_calipers(get(table, owner))
    _prune(table, owner)


def set_reference(table: Table, view: str, name: str) -> None:
    """A taught pick holds the heading of the old reference, so with a new one it would send the robot astray."""
    put(table, parts.reference_key(view), name)
    for key in [parts.TAUGHT] if view == MAIN_VIEW else [("views", view, "follows"), ("views", view, "relocate")]:
        set_value(table, key, None)


def append(table: Table, key: Key, item: Any) -> Key:
    added = (*key, len(get(table, key, ())))
    put(table, added, item)
    return added


def remove(table: Table, key: Key) -> None:
    put(table, key, None)
    _prune(table, key[:-1])
    if "inspect" in table and "levels" not in table.get("locate", ()):
        table.pop("locate", None)


def swap(table: Table, key: Key, step: int) -> Key:
    items, here = get(table, key[:-1]), int(key[-1])
    there = min(max(here + step, 0), len(items) - 1)
    items[here], items[there] = items[there], items[here]
    return (*key[:-1], there)


def add_level(table: Table, view: str, box: Box) -> Key:
    key = parts.levels_key(parts.leader(table, view))
    if key[:1] == LOCATE and "locate" not in table and "inspect" in table:
        table["locate"] = {"guides_robot": False}  # the PLC of an inspection expects no pose
    taken = parts.names(table, key)
    return append(table, key, {"name": _unused("feature", taken) if taken else "part", "box": list(box)})


def add_mask(table: Table, view: str, box: Box, selected: Key | None) -> Key:
    """On the chosen level or region if it lies there, and else on the smallest that it lies on."""
    areas = {}
    for key in parts.drawn_on(table, view):
        if key[:2] != GAUGES and (under := parts.extent(table, key)):
            x, y, width, height = under
            if x < box.x + box.width and box.x < x + width and y < box.y + box.height and box.y < y + height:
                covered = (
                    box.x <= x and box.y <= y and x + width <= box.x + box.width and y + height <= box.y + box.height
                )
                areas[key] = math.inf if covered else 0 if selected and selected[: len(key)] == key else width * height
    if not areas:
        raise InputError("Draw a mask over part of a level or a region.")
    return append(table, (*min(areas, key=areas.__getitem__), "ignore"), list(box))


def add_region(table: Table, view: str, box: Box) -> Key:
    region: Table = {"name": _unused("region", parts.names(table, REGIONS)), "box": list(box)}
    return append(table, REGIONS, region if view == MAIN_VIEW else {**region, "views": [view]})


def add_gauge(table: Table, view: str, box: Box, *, in_mm: bool) -> Key:
    """A caliper scans along the longer side of what was drawn."""
    gauge: Table = {"name": _unused("gauge", parts.names(table, GAUGES)), "kind": "width", "box": list(box)}
    if box.height > box.width:
        shift = (box.height - box.width) // 2
        gauge |= {"box": [box.x - shift, box.y + shift, box.height, box.width], "angle_deg": -90}
    gauge |= {} if view == MAIN_VIEW else {"view": view}
    return append(table, GAUGES, gauge if in_mm else {**gauge, "unit": "px"})


def add_view(table: Table) -> Key:
    key = ("views", _unused("view", parts.view_names(table)))
    put(table, key, {})
    return key


def rename_view(table: Table, old: str, new: str) -> Key:
    if not new or new in parts.view_names(table):
        raise InputError("Each view needs a name of its own.")
    table["views"] = {new if name == old else name: view for name, view in table["views"].items()}
    for view in table["views"].values():
        if view.get("follows") == old:
            view["follows"] = new
    _follow_name(table, old, new, "view", (MODELS, REGIONS, GAUGES))
    return "views", new


def set_outline(table: Table, key: Key, outline: str) -> None:
    """A region becomes a box, an ellipse or a polygon, in the same place."""
    region, box = get(table, key), Box(*map(round, parts.extent(table, key) or (0, 0, 100, 100)))
    if outline != "polygon":
        region.pop("polygon", None)
        region |= {"box": list(box), "shape": outline}
    elif "polygon" not in region:
        turn = region.get("angle_deg")
        corners = Pose(*box.centre, turn if parts.is_number(turn) else 0).corners(box.width - 1, box.height - 1)
        region["polygon"] = [[round(x), round(y)] for x, y in corners]
        for name in ("box", "shape", "angle_deg", "hole"):
            region.pop(name, None)


def _fit_calipers(gauge: Table) -> None:
    if gauge.get("kind") != "distance":
        for caliper in (gauge, gauge.get("to", {})):
            caliper.pop("shape", None)
    if gauge.get("kind") not in TWO_CALIPERS:
        gauge.pop("to", None)
    elif "to" not in gauge and (box := parts.numbers(gauge.get("box"), 4)):
        x, y, width, height = box
        gauge["to"] = {"box": [x + width // 2, y + height // 2, width, height]}
        gauge["to"] |= {"angle_deg": gauge["angle_deg"]} if "angle_deg" in gauge else {}


def _follow_name(table: Table, old: str, new: str, word: str, lists: Collection[Key]) -> None:
    """In the keys `word` and `words` of those lists' items."""
    for item in itertools.chain.from_iterable(get(table, key, ()) for key in lists):
        if item.get(word) == old:
            item[word] = new
        if old in item.get(f"{word}s", ()):
            item[f"{word}s"] = [new if name == old else name for name in item[f"{word}s"]]


def _prune(table: Table, key: Key) -> None:
    """An empty table is not the same as none: a view with `lights = {}` would inherit no lights."""
    while key and not get(table, key) and isinstance(key[-1], str) and key[:-1] != ("views",):
        put(table, key, None)
        key = key[:-1]


def _unused(stem: str, taken: Collection[str]) -> str:
    return next(name for number in itertools.count(1) if (name := f"{stem}{number}") not in taken)

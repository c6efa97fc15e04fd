"""A draft's levels, masks, regions, gauges and pick point as shapes to edit, and an edited shape back in the draft."""

import math
from collections.abc import Iterator
from dataclasses import replace

from imaging.geometry import Pose
from imaging.settings import key_text
from recipes.locating import default_margin_px
from recipes.schema import MAIN_VIEW
from recipes.snapshot import Key
from station.hmi.editor import parts
from station.hmi.editor.document import Table, get, put
from station.hmi.editor.parts import GAUGES, PICK, REGIONS
from station.hmi.picture import Shape, Tone
from station.hmi.words import t

SAME_CORNER_PX = 3
_SCANNED = ("width", "distance", "angle")


def editable(table: Table, view: str) -> dict[Key, Shape]:
    shapes: dict[Key, Shape] = {}
    for key in parts.drawn_on(table, view):
        part = get(table, key)
        name = part.get("name", "")
        if corners := part.get("polygon"):
            shapes[key] = Shape.outline(corners, label=name)
        for place, label in ((key, name), ((*key, "to"), f"{name} ②")):
            if box := parts.numbers(get(table, (*place, "box")), 4):
                turn, hole = (get(table, (*place, word), 0) for word in ("angle_deg", "hole"))
                shapes[place] = Shape.box(
                    box,
                    label=label,
                    angle_deg=turn if key[:2] in (REGIONS, GAUGES) and parts.is_number(turn) else None,
                    ellipse=get(table, (*place, "shape")) in ("ellipse", "circle") or part.get("kind") == "diameter",
                    hole=hole if parts.is_number(hole) else 0,
                )
        for mask in parts.members(table, (*key, "ignore")) if key[:2] != GAUGES else ():
            if box := parts.extent(table, mask):
                shapes[mask] = Shape.box(box, tone=Tone.MASK)
    if parts.leader(table, view) == MAIN_VIEW and (pick := parts.numbers(get(table, PICK), 2)):
        shapes[PICK] = Shape.point(pick, label=t("Pick point"))
    return {key: replace(shape, key=key_text(key)) for key, shape in shapes.items()}


def guides(table: Table, shapes: dict[Key, Shape], selected: Key | None) -> Iterator[Shape]:
    """Which way calipers scan, where the chosen level is sought, and the pick point that applies if none is set."""
    for key, shape in shapes.items():
        if key[:2] == GAUGES and get(table, (*key[:3], "kind")) in _SCANNED and not shape.ellipse:
            middle, reach = Pose(*shape.as_box.centre, shape.angle_deg or 0), 0.4 * shape.as_box.width
            yield Shape.arrow(middle.to_image(-reach, 0), middle.to_image(reach, 0), tone=Tone.FAINT)
        if key == selected and key[-2] == "levels":
            x, y, width, height = box = shape.as_box
            margin = get(table, (*key, "search_margin"), default_margin_px(box) if key[-1] else None)
            if parts.is_number(margin):
                yield Shape.box((x - margin, y - margin, width + 2 * margin, height + 2 * margin), tone=Tone.FAINT)
    last = parts.members(table, parts.levels_key(MAIN_VIEW))[-1:]
    if last and last[0] in shapes and PICK not in shapes:
        yield Shape.point(shapes[last[0]].as_box.centre, tone=Tone.FAINT)


def reshape(table: Table, key: Key, shape: Shape) -> None:
    if key == PICK:
        put(table, key, list(shape.points[0]))
    elif shape.kind == "outline":  # a corner that is dropped on its neighbour goes
        points = shape.points
        apart = [point for index, point in enumerate(points) if math.dist(point, points[index - 1]) > SAME_CORNER_PX]
        put(table, (*key, "polygon"), [list(point) for point in (apart if len(apart) >= 3 else points)])
    elif key[-2] == "ignore":
        put(table, key, list(shape.as_box))
    else:
        put(table, (*key, "box"), list(shape.as_box))
        if shape.angle_deg is not None and shape.angle_deg != get(table, (*key, "angle_deg"), 0):
            put(table, (*key, "angle_deg"), shape.angle_deg)

"""What a recipe asks for and what a cycle found, as plain shapes for any picture to draw.

They come from the recipe and the result's JSON alone, so a stored cycle needs no teaching and no models.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from imaging.geometry import Point, Pose
from recipes.schema import MAIN_VIEW, Recipe
from station.pipeline.inspection.areas import Area, corners, pairs, to_image

Json = Mapping[str, Any]
Kind = Literal["level", "pick", "region", "hole", "caliper", "gauge", "defect"]
State = Literal["plain", "good", "allowed", "bad"]

_PICK_ARMS = (np.array([-1, 2]), np.array([-1j, 1j]))


@dataclass(frozen=True)
class Shape:
    """A line through pixels of the frame. A caliper is where a gauge looks, and a gauge what it measured there."""

    kind: Kind
    name: str
    state: State
    points: tuple[Point, ...]
    closed: bool = True
    text: str = ""  # on one shape of each thing


def shapes(recipe: Recipe, result: Json, view: str = MAIN_VIEW) -> list[Shape]:
    """All that belongs on one view's frame, in the order to draw it."""
    found = list(_located(recipe, result)) if view == MAIN_VIEW else []
    placement = next((each["placement"] for each in result.get("views", ()) if each["name"] == view), None)
    readings = {gauge["name"]: gauge for gauge in result.get("gauges", ())}
    if placement:
        found += _drawn(recipe, view, Pose(**placement), readings)
    for defect in reversed(result.get("defects", ())):
        for glimpse in (glimpse for glimpse in defect["seen"] if glimpse["view"] == view):
            text, state = defect_text({**defect, "score": glimpse["score"]}), defect["rejects"]
            found.append(
                Shape("defect", defect["label"], "bad" if state else "allowed", _box(glimpse["box"]), True, text)
            )
    return found


def defect_text(defect: Json) -> str:
    size = f"{defect['size_px']:.0f} px" if defect["size_mm"] is None else f"{defect['size_mm']:.2f} mm"
    return f"{defect['label']} {defect['score']:.2f}, {size}"


def gauge_text(gauge: Json) -> str:
    if gauge["value"] is None:
        return f"{gauge['name']}: no edge"
    decimals = {"px": 2, "deg": 2, "px2": 0}.get(gauge["unit"], 3)
    return f"{gauge['name']} {gauge['value']:.{decimals}f} {gauge['unit'].replace('2', '²')}".strip()


def _box(box: list[float]) -> tuple[Point, ...]:
    return pairs(corners(box))


def _located(recipe: Recipe, result: Json) -> Iterator[Shape]:
    boxes = {level.name: level.box for level in recipe.levels_of(MAIN_VIEW)}
    for level in (level for level in result["levels"] if level["pose"]):
        name, outline = level["name"], tuple(Pose(**level["pose"]).corners(*boxes[level["name"]][2:]))
        yield Shape(
            "level",
            name,
            "good" if level["found"] else "bad",
            outline,
            True,
            name + " (refused)" * (not level["found"]),
        )
    if result["x_px"] is not None and recipe.gives_pose:
        arm_px = float(np.hypot(*recipe.locating.levels[-1].box[2:])) / 10
        for arm in _PICK_ARMS:
            pick = Pose(result["x_px"], result["y_px"], result["angle_deg"])
            yield Shape("pick", "pick", "good", pairs(to_image(pick, arm_px * arm)), closed=False)


def _drawn(recipe: Recipe, view: str, placement: Pose, readings: Mapping[str, Json]) -> Iterator[Shape]:
    if recipe.inspect is None:
        return
    for region in (region for region in recipe.inspect.regions if view in recipe.views_of(region)):
        area = Area.of_region(region).placed(placement)
        yield Shape("region", region.name, "plain", pairs(area.outline), True, region.name)
        yield from (Shape("hole", region.name, "plain", pairs(hole)) for hole in area.holes)
    for gauge in (gauge for gauge in recipe.inspect.gauges if gauge.view == view):
        reading = readings.get(gauge.name)
        state: State = "plain" if reading is None else "good" if reading["passed"] else "bad"
        text, marks = (gauge_text(reading), reading["marks"]) if reading else (gauge.name, ())
        areas = [Area.of_caliper(caliper).placed(placement) for caliper in gauge.calipers]
        for number, outline in enumerate(line for area in areas for line in (area.outline, *area.holes)):
            first = number == 0 and not marks
            yield Shape("caliper", gauge.name, "plain" if marks else state, pairs(outline), True, text * first)
        for number, mark in enumerate(marks, 1):
            yield Shape(
                "gauge", gauge.name, state, tuple((x, y) for x, y in mark), False, text * (number == len(marks))
            )

"""The example recipe for the simulated steel plate: locate it, gauge it, and look for flaws from three angles."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from drivers.sim import plate as drawing
from drivers.sim.cell import SimCell
from drivers.sim.plate import Plate
from imaging.errors import InputError
from imaging.geometry import Box, Point
from recipes.folder import RECIPE_FILE, save_recipe
from recipes.schema import MAIN_VIEW, Recipe
from station.control.library import find_recipes
from station.wiring import Wiring

RECIPE_ID, NAME = 2, "plate"
TOLERANCE_MM = 0.2
STAGE_DEG = {MAIN_VIEW: 0, "turned_60": 60, "turned_120": 120}  # the dome looks the same after half a turn
MODEL_MM_PER_PX = 130 / 1824  # makes the plate's flaws the size that the shipped classifier knows


def write_recipe(folder: Path, cell: SimCell) -> None:
    """Photograph a good plate, and draw on it as an engineer would."""
    view = cell.view
    plate, px_per_mm = Plate(view.aim), 1 / view.mm_per_px

    def box(centre_mm: Point, width_mm: float, height_mm: float) -> Box:
        x, y = view.project(plate.place.to_outer(centre_mm))
        width, height = round(width_mm * px_per_mm), round(height_mm * px_per_mm)
        return Box(round(x - (width - 1) / 2), round(y - (height - 1) / 2), width, height)

    def limits(nominal_mm: float, tolerance_mm: float) -> dict[str, float]:
        return {"min": nominal_mm - tolerance_mm, "max": nominal_mm + tolerance_mm}

    middle = view.project(view.aim[:2]).round(3).tolist()
    views: dict[str, dict[str, Any]] = {name: {"stage_deg": angle} for name, angle in STAGE_DEG.items()}
    views[MAIN_VIEW] |= {"stage_centre": middle, "stage_clockwise": not view.mirrored}
    # With the bore, and 3 mm of table: a thinner rim is lost at the top of the pyramid.
    end = box((-drawing.LENGTH_MM / 2 + 7, 0), 20, drawing.WIDTH_MM + 6)
    locate = {
        "pick": middle,
        "tolerance_px": round(TOLERANCE_MM * px_per_mm, 1),
        "levels": [{"name": "bore end", "box": end, "angle_range": (-15, 15)}],
        "recovery": {"steps": []},  # the dome leaves no bad light to recover from
    }
    left, top, right, bottom = drawing.FACE
    bore = {"name": "bore", "kind": "diameter", "box": box(drawing.BORE_AT, drawing.BORE_MM, drawing.BORE_MM)}
    width = {"name": "width", "kind": "width", "box": box((0, 0), drawing.WIDTH_MM + 3, 4), "angle_deg": 90}
    inspect = {
        "models": [{"shipped": "classifier", "scale": round(view.mm_per_px / MODEL_MM_PER_PX, 4)}],
        "regions": [{"name": "face", "box": box(((left + right) / 2, (top + bottom) / 2), right - left, bottom - top)}],
        "gauges": [
            bore | limits(drawing.BORE_MM, drawing.BORE_TOLERANCE_MM),
            width | limits(drawing.WIDTH_MM, drawing.WIDTH_TOLERANCE_MM),
            {"name": "pin hole", "kind": "brightness", "box": box(drawing.PIN_HOLE_AT, 1.6, 1.6), "max": 0.45},
        ],
    }
    table = {"format": 1, "id": RECIPE_ID, "name": NAME, "reference": "reference.png", "deadline_s": 10}
    recipe = Recipe.parse({**table, "views": views, "locate": locate, "inspect": inspect}, "the example recipe")
    save_recipe(folder, recipe, replace(cell, part=plate, stage_deg=0.0, light_levels={}).photograph())


def commission(wiring: Wiring, cell: SimCell) -> None:
    """Write the recipe, unless it is there or a user's own has its number."""
    folder = wiring.recipes_path / NAME
    try:
        missing = not (folder / RECIPE_FILE).exists() and RECIPE_ID not in find_recipes(wiring.recipes_path)
    except InputError:
        return  # a draft is half edited, which the station reports when it starts
    if missing:
        write_recipe(folder, cell)

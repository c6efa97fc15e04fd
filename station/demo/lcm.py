"""The example recipe for the simulated display module, and the wiring of its cell."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from calibration import Calibration
from drivers.sim import artwork
from drivers.sim.cell import SimCell
from drivers.sim.optics import Placement
from drivers.sim.part import Part, centred
from imaging.geometry import Box
from recipes.folder import save_recipe
from recipes.schema import Recipe
from station.control.calibrator import Calibrator, CalibratorSettings
from station.pipeline.frames import Frame
from station.wiring import Wiring

RECIPE_ID, NAME = 1, "lcm"
TOLERANCE_MM = 0.08
DEMO_RECORDS = {"max_image_gb": 2.0, "max_records": 100_000, "min_free_gb": 2.0}  # a demo may be left running


def sim_wiring(data: Path, **tables: Any) -> Wiring:
    """A simulated camera and dome light, with everything that the station writes under `data`."""
    paths = {"recipes": data / "recipes", "calibration": data / "calibration.json", "data": data}
    devices = {"cameras": {"top": {"driver": "sim"}}, "lights": {"dome": {"driver": "sim", "settle_s": 0}}}
    return Wiring.parse(
        {"format": 1, **paths, **devices, "records": DEMO_RECORDS, **tables}, "the simulated cell's wiring"
    )


def reference_part(cell: SimCell, height_mm: float = 0.0) -> Part:
    """A good part, square to the camera in the middle of its view."""
    return Part(centred(cell.view.aim), height_mm=height_mm)


def write_recipe(folder: Path, cell: SimCell, height_mm: float = 0.0, **keys: Any) -> None:
    """Photograph a good part, and draw the boxes and the pick point on it as an engineer would."""
    view, part = cell.view, reference_part(cell, height_mm)

    def box(extent: artwork.Extent, border_mm: float = 0.0) -> Box:
        corners = view.project(part.place.to_outer([extent[:2], extent[2:]]), height_mm)
        border_px = border_mm / view.mm_per_px
        (left, top), (right, bottom) = corners.min(axis=0) - border_px, corners.max(axis=0) + border_px
        return Box(round(left), round(top), round(right - left), round(bottom - top))

    margin_px = math.ceil(1.2 / view.mm_per_px)
    levels = [
        {"name": "module", "box": box(artwork.MODULE, 0.8), "angle_range": (-180, 180)},
        {"name": "cable", "box": box(artwork.ISLAND), "angle_range": (-5, 5), "search_margin": margin_px},
        {"name": "fingers", "box": box(artwork.TIP), "angle_range": (-5, 5), "search_margin": margin_px},
    ]
    pick = view.project(part.pick[:2], height_mm).round(3).tolist()
    table = {"format": 1, "id": RECIPE_ID, "name": NAME, "reference": "reference.png"}
    locate = {"pick": pick, "tolerance_px": round(TOLERANCE_MM / view.mm_per_px, 2), "levels": levels}
    reference = replace(cell, part=part, light_levels={}).photograph()
    save_recipe(folder, Recipe.parse({**table, "locate": locate, **keys}, "the example recipe"), reference)


def calibrate(cell: SimCell, camera_serial: str) -> Calibration:
    """The robot shows its mark to the fixed camera. Only the frames and the robot's own poses reach the fit."""
    robot = replace(cell.robot, holds_mark=True)
    empty = replace(cell, robot=robot, part=None, light_levels={})
    calibrator = Calibrator(CalibratorSettings(columns=6, rows=4))
    step = calibrator.begin(robot.flange_for(Placement(*cell.optics.aim[:2])))
    while step.next_pose:
        robot.flange = Placement(*step.next_pose)
        step = calibrator.add_point(Frame(empty.photograph(), camera_serial, robot.flange))
    return calibrator.fit()


def commission(wiring: Wiring, cell: SimCell, camera_serial: str) -> None:
    """Write whatever is missing of the recipe and the calibration."""
    if not (wiring.recipes_path / NAME / "recipe.toml").exists():
        write_recipe(wiring.recipes_path / NAME, cell)
    if wiring.calibration_path and not wiring.calibration_path.exists():
        calibrate(cell, camera_serial).save(wiring.calibration_path)

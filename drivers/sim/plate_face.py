"""What a plate looks like: a height map, shaded by the cell's lights as they stand to the turned plate.

The dome has two opposite openings through which plates are loaded. A flaw is dark only while one of its steep walls
mirrors an opening, so each shows at some angles of the stage and hides at others.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, lru_cache

import cv2
import numpy as np

from drivers.sim import plate as drawing
from drivers.sim.artwork import Artwork
from drivers.sim.optics import Placement
from drivers.sim.plate import Plate
from imaging.geometry import Point
from imaging.pixels import Floats, Image
from imaging.surface.flaws import Flaw, Scratch, Surface, carve
from imaging.surface.lights import Dome, Finish, Ring, reflectance, shade
from imaging.surface.textures import brushed, grain, swell

PER_MM = 20
HALF_MM = drawing.LENGTH_MM / 2 + 1, drawing.WIDTH_MM / 2 + 1
SHAPE = round(2 * HALF_MM[1] * PER_MM), round(2 * HALF_MM[0] * PER_MM)
SPARE = 200  # the stock is this many samples larger than a plate
DOME, RING = Dome(port_deg=2.5, dimmed=0.9, sector_deg=70, sector_from_deg=24), Ring(elevation_deg=55)
STEEL, STEEL_GREY = Finish(gloss=0.9, roughness=0.06), 195.0
COUNTERSINK_SLOPE = 0.5


def lit_plate(plate: Plate, light_levels: Mapping[str, float], blur_mm: float) -> Artwork:
    """A light with "ring" in its name is one, and any other is the dome. Their mean level is left to the exposure."""
    ring = sum(level for name, level in light_levels.items() if "ring" in name.lower())
    ring_share = ring / sum(light_levels.values()) if ring else 0.0
    table = sum(
        share * reflectance(light, STEEL, -plate.place.rz_deg)
        for light, share in ((DOME, 1 - ring_share), (RING, ring_share))
        if share
    )
    surface, coverage = _pressed(replace(plate, place=Placement()))
    grey = cv2.convertScaleAbs(shade(surface, np.asarray(table, np.float32)), alpha=STEEL_GREY)
    texels = cv2.GaussianBlur(cv2.merge([grey, coverage]), (0, 0), max(0.6, blur_mm * PER_MM))
    return Artwork(texels, (-HALF_MM[0], -HALF_MM[1]), PER_MM)


@cache
def _stock() -> Surface:
    """The brushed sheet that plates are cut from, each at its own place. A fresh one would take longer than a view."""
    rng, shape = np.random.default_rng(0), (SHAPE[0] + SPARE, SHAPE[1] + SPARE)
    grooves = brushed(rng, shape, 1.8, 0.035)
    albedo = 1 + 0.015 * swell(rng, shape, 40) + 0.015 * swell(rng, shape, 2.5) + grooves * (0.025 / grooves.std())
    return Surface(grooves + grain(rng, shape, 2.5, 0.02) + grain(rng, shape, 120, 0.008), albedo)


@lru_cache(maxsize=1)
def _pressed(plate: Plate) -> tuple[Surface, Image]:
    """The plate's surface, which is black where there is no steel, and how much of each sample is steel."""
    rng = np.random.default_rng(plate.seed)
    (top, left), (down, across) = rng.integers(SPARE, size=2), rng.choice((-1, 1), 2)
    surface = Surface(*(each[top:, left:][: SHAPE[0], : SHAPE[1]][::down, ::across].copy() for each in _stock()))
    for flaw in plate.flaws:
        carve(surface, _in_samples(flaw))
    window, from_screw_mm = _around(drawing.SCREW_HOLE_AT, drawing.COUNTERSINK_MM)
    surface.height[window] -= COUNTERSINK_SLOPE * PER_MM * np.maximum(drawing.COUNTERSINK_MM / 2 - from_screw_mm, 0)
    coverage = _outline(plate)
    surface.albedo[:] *= coverage
    return surface, cv2.convertScaleAbs(coverage, alpha=255)


def _outline(plate: Plate) -> Floats:
    """Each edge is placed to a small fraction of a sample, so that a gauge can be held to the truth."""
    u_mm, v_mm = _axes_mm()
    coverage: Floats = _inside(drawing.LENGTH_MM / 2 - np.abs(u_mm)) * _inside(plate.width_mm / 2 - np.abs(v_mm))
    rows, columns = corner = np.s_[-10 * PER_MM :, -10 * PER_MM :]
    diagonal_mm = (drawing.LENGTH_MM + drawing.WIDTH_MM) / 2 - drawing.KEYED_CORNER_MM
    coverage[corner] *= _inside((diagonal_mm - u_mm[:, columns] - v_mm[rows]) * 0.5**0.5)
    holes = [(drawing.BORE_AT, plate.bore_mm), (drawing.SCREW_HOLE_AT, drawing.SCREW_HOLE_MM)]
    for centre, diameter_mm in holes + [(drawing.PIN_HOLE_AT, drawing.PIN_HOLE_MM)] * plate.has_pin_hole:
        window, distance_mm = _around(centre, diameter_mm)
        coverage[window] *= _inside(distance_mm - diameter_mm / 2)
    return coverage


def _axes_mm() -> tuple[Image, Image]:
    v_mm, u_mm = (
        np.arange(count, dtype=np.float32) / PER_MM - half for count, half in zip(SHAPE, HALF_MM[::-1], strict=True)
    )
    return u_mm[None, :], v_mm[:, None]


def _around(centre: Point, diameter_mm: float) -> tuple[tuple[slice, slice], Floats]:
    """The samples about a circle, and their distances from its centre."""
    (u_mm, v_mm), (x, y), reach = _axes_mm(), _sample(centre), diameter_mm / 2 * PER_MM + 3
    rows, columns = slice(int(y - reach), int(y + reach)), slice(int(x - reach), int(x + reach))
    return (rows, columns), np.hypot(u_mm[:, columns] - centre[0], v_mm[rows] - centre[1])


def _inside(inward_mm: Image) -> Image:
    return np.asarray(np.clip(inward_mm * PER_MM + 0.5, 0, 1))


def _sample(point_mm: Point) -> Point:
    return (point_mm[0] + HALF_MM[0]) * PER_MM, (point_mm[1] + HALF_MM[1]) * PER_MM


def _in_samples(flaw: Flaw) -> Flaw:
    if isinstance(flaw, Scratch):
        return replace(flaw, centre=_sample(flaw.centre), length=flaw.length * PER_MM, width=flaw.width * PER_MM)
    return replace(flaw, centre=_sample(flaw.centre), radius=flaw.radius * PER_MM)

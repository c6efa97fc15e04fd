"""Random pictures of surfaces with exact masks: training data for which no real defect is needed."""

import itertools
import math
from collections.abc import Collection
from dataclasses import dataclass

import cv2
import numpy as np

from imaging.badlight import expose
from imaging.pixels import Floats, Image
from imaging.surface.flaws import Flaw, Floor, Hollow, Kind, Mask, Scratch, Surface, carve
from imaging.surface.lights import Dome, Finish, Light, Ring, reflectance, shade
from imaging.surface.textures import Shape, brushed, grain, swell

FINER = 1.5  # samples of the height map to a pixel, as a scratch's wall is only a pixel wide
SHOWS = 3.0  # a flaw shows where it changes the picture by this many times the texture's own contrast
EDGE_SHARE = 0.4  # of pictures hold the part's edge or a hole


@dataclass(frozen=True)
class Scene:
    """`mask` is 0 on a sound surface and n on `flaws[n - 1]`. `shown` is as much of it as this light reveals."""

    image: Image
    flaws: tuple[Flaw, ...]
    mask: Image
    shown: Mask


def random_scene(
    rng: np.random.Generator,
    shape: Shape,
    flaws: int,
    light: Light | None = None,
    *,
    metal: bool | None = None,
    kinds: Collection[Kind] = (),
    level: float | None = None,
) -> Scene:
    """An 8-bit grey picture of shiny metal or grained plastic, at about that grey level. What is left out is random."""
    fine = round(shape[0] * FINER), round(shape[1] * FINER)
    metal = rng.random() < 0.65 if metal is None else metal
    surface, finish = _metal(rng, fine) if metal else _plastic(rng, fine)
    light = light or (random_dome(rng) if rng.random() < (0.85 if metal else 0.25) else random_ring(rng))
    table = reflectance(light, finish, rng.uniform(0, 360))
    inward = _cut_outline(rng, surface) if rng.random() < EDGE_SHARE else np.full(fine, 1e3, np.float32)
    blur_px = rng.uniform(0.4, 0.9)

    def through_lens(picture: Floats) -> Floats:
        pixels = cv2.resize(picture, shape[::-1], interpolation=cv2.INTER_LINEAR)
        return np.asarray(cv2.GaussianBlur(pixels, (0, 0), blur_px), np.float32)

    sound = through_lens(shade(surface, table))
    candidates = (random_flaw(rng, fine) for _ in itertools.count())
    drawn = tuple(itertools.islice((flaw for flaw in candidates if not kinds or flaw.kind in kinds), flaws))
    mask: Image = np.zeros(fine, np.uint8)
    for number, flaw in enumerate(drawn, 1):
        box, inside = carve(surface, flaw)
        mask[box.slices][inside & (inward[box.slices] > 0)] = number
    flawed = through_lens(shade(surface, table)) if flaws else sound
    usual = float(np.median(sound[::4, ::4]))
    gain = (level or rng.uniform(70, 215)) / max(usual, 0.6 * float(np.quantile(sound[::4, ::4], 0.98)))
    on_part = through_lens(np.clip(inward + 0.5, 0, 1))
    ground = rng.uniform(0.05, 0.6) * usual if rng.random() < 0.85 else rng.uniform(1.2, 2) * usual
    uneven = 1 + rng.uniform(0, 0.08) * swell(rng, shape, 120)
    picture: Image = gain * uneven * (on_part * flawed + (1 - on_part) * ground)
    averaged = rng.uniform(1, 9)  # a frame that is shrunk for the model has less noise
    image = cv2.addWeighted(expose(picture, rng), averaged**-0.5, picture, 1 - averaged**-0.5, 0, dtype=cv2.CV_8U)
    sound, flawed = (np.minimum(each, 255 / gain) for each in (sound, flawed))
    # Taken from the tail, as a texture's glints are what a flaw is mistaken for.
    contrast = float(np.quantile(np.abs(sound - cv2.blur(sound, (15, 15)))[::2, ::2], 0.98)) / 2.3 + 1.5 / gain
    mask = cv2.resize(mask, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return Scene(image, drawn, mask, (mask > 0) & (np.abs(flawed - sound) * on_part > SHOWS * contrast))


def random_dome(rng: np.random.Generator) -> Dome:
    dimmed = rng.uniform(0.5, 1) if rng.random() < 0.8 else 0.0
    return Dome(rng.uniform(2, 7 if dimmed else 14), dimmed, rng.uniform(50, 110), rng.uniform(15, 28))


def random_ring(rng: np.random.Generator) -> Ring:
    coaxial = rng.uniform(0.2, 1) if rng.random() < 0.5 else 0.0
    return Ring(rng.uniform(15, 65), rng.uniform(12, 30), int(rng.choice((0, 0, 4, 1))), coaxial)


def random_flaw(rng: np.random.Generator, shape: Shape) -> Flaw:
    """Anywhere on such a height map. In pixels, a scratch is 2 to 7 wide, a pit 4 to 28 and a dent 9 to 68."""
    centre, heading_deg = (rng.uniform(0, shape[1]), rng.uniform(0, shape[0])), rng.uniform(0, 360)
    slope, draw = _spread(rng, 0.16, 0.55), rng.random()
    tint = 1.0 if rng.random() < 0.65 else rng.uniform(0.3, 0.8) if rng.random() < 0.7 else rng.uniform(1.2, 1.7)
    if draw < 0.4:
        length, width = FINER * _spread(rng, 20, 160), FINER * _spread(rng, 2, 7)
        floor = list(Floor)[rng.integers(len(Floor))]
        return Scratch(centre, heading_deg, length, width, slope, floor, rng.normal(0, 0.05), tint)
    if draw < 0.7:
        radius = _spread(rng, 4.5, 14)
        return Hollow(Kind.DENT, centre, heading_deg, FINER * radius, slope, rng.uniform(1, min(4, 34 / radius)))
    return Hollow(Kind.PIT, centre, heading_deg, FINER * rng.uniform(1.8, 3.5), slope, rng.uniform(1, 4), tint)


def _metal(rng: np.random.Generator, shape: Shape) -> tuple[Surface, Finish]:
    height = grain(rng, shape, _spread(rng, 1.5, 5), _spread(rng, 0.008, 0.05))
    height += grain(rng, shape, _spread(rng, 40, 150), rng.uniform(0, 0.015))
    albedo = 1 + rng.uniform(0, 0.03) * swell(rng, shape, _spread(rng, 8, 60))
    albedo += rng.uniform(0, 0.03) * swell(rng, shape, _spread(rng, 1.5, 4))
    if rng.random() < 0.8:
        size, slope = _spread(rng, 1.3, 3), _spread(rng, 0.02, 0.11)
        grooves = brushed(rng, shape, size, slope, rng.uniform(0, 180))
        height += grooves
        albedo += grooves * (rng.uniform(0, 0.04) / float(grooves.std()))
    return Surface(height, albedo), Finish(rng.uniform(0.7, 1), rng.uniform(0.04, 0.1))


def _plastic(rng: np.random.Generator, shape: Shape) -> tuple[Surface, Finish]:
    height = grain(rng, shape, _spread(rng, 1.5, 7), _spread(rng, 0.03, 0.16))
    albedo = 1 + rng.uniform(0, 0.06) * swell(rng, shape, _spread(rng, 2, 40))
    return Surface(height, albedo), Finish(rng.uniform(0.1, 0.7), rng.uniform(0.08, 0.2))


def _cut_outline(rng: np.random.Generator, surface: Surface) -> Floats:
    """Give the part an edge, a corner or a hole, which are no defects. Returns how far inside each sample lies."""
    rows, columns = surface.height.shape
    x = np.arange(columns, dtype=np.float32)[None, :] - rng.uniform(0.1, 0.9) * columns
    y = np.arange(rows, dtype=np.float32)[:, None] - rng.uniform(0.1, 0.9) * rows
    if rng.random() < 0.5:
        inward = np.hypot(x, y) - FINER * _spread(rng, 16, 90)
    else:
        first = rng.uniform(0, 2 * math.pi)
        second = first + math.radians(rng.choice((0, 45, 90)))
        one, other = (x * math.cos(heading) + y * math.sin(heading) for heading in (first, second))
        rounding = rng.uniform(0, 80)
        rounded = rounding - np.hypot(rounding - one, rounding - other)
        inward = np.where(np.maximum(one, other) < rounding, rounded, np.minimum(one, other))
    if rng.random() < 0.45:
        chamfer = FINER * rng.uniform(3, 22)
        surface.height[:] -= rng.uniform(0.2, 0.8) * np.clip(chamfer - inward, 0, chamfer + 3)
    return np.asarray(inward, np.float32)


def _spread(rng: np.random.Generator, least: float, greatest: float) -> float:
    return math.exp(rng.uniform(math.log(least), math.log(greatest)))

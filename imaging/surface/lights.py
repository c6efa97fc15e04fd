"""Lights, and the shading of a height map that is seen from straight above.

Light comes from far away, so brightness depends on the slope alone, and shading is one look-up in a table of slopes.
Nothing casts a shadow or is mirrored twice.
"""

import math
from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np

from imaging.pixels import Floats, Image
from imaging.surface.flaws import Surface

MAX_SLOPE = 1.2
STEPS_PER_SLOPE = 50
FLAT = round(MAX_SLOPE * STEPS_PER_SLOPE)  # the table's middle
MATTE_ROUGHNESS = 0.45
STRAY = 0.12  # the radiance of what is not lit


@dataclass(frozen=True)
class Dome:
    """It is even but for the camera's port, and for two opposite sectors that are dimmed by `dimmed`."""

    port_deg: float = 4.0  # half its angle
    dimmed: float = 0.0
    sector_deg: float = 70.0
    sector_from_deg: float = 22.0  # from the zenith

    def radiance(self, polar_deg: Image, azimuth_deg: Image) -> Image:
        sector = _ramp(self.sector_deg / 2 - np.abs((azimuth_deg + 90) % 180 - 90), 8)
        dim = self.dimmed * sector * _ramp(polar_deg - self.sector_from_deg, 6)
        return np.asarray(_ramp(polar_deg - self.port_deg, 2) * _ramp(90 - polar_deg, 10) * (1 - dim))


@dataclass(frozen=True)
class Ring:
    """A ring, or as many `bars` around the part, with a `coaxial` light from above. A low one is a dark field."""

    elevation_deg: float = 30.0
    width_deg: float = 16.0
    bars: int = 0
    coaxial: float = 0.0

    def radiance(self, polar_deg: Image, azimuth_deg: Image) -> Image:
        ring = _ramp(self.width_deg / 2 - np.abs(90 - polar_deg - self.elevation_deg), 4)
        if self.bars:
            ring *= _ramp(np.cos(np.radians(azimuth_deg * self.bars)), 0.4)
        return 4 * (ring + self.coaxial * _ramp(12 - polar_deg, 4))


Light = Dome | Ring


@dataclass(frozen=True)
class Finish:
    gloss: float = 0.9  # the share of light that is mirrored, not scattered
    roughness: float = 0.06  # the rms slope of what is too fine for the height map


@lru_cache(maxsize=32)
def reflectance(light: Light, finish: Finish, turn_deg: float = 0.0) -> Floats:
    """The brightness of each slope, with the light turned from +x towards +y. A mirror under an even dome has 1."""
    polar_deg, azimuth_deg = _mirrored()
    seen = STRAY + (1 - STRAY) * light.radiance(polar_deg, azimuth_deg - turn_deg)
    glossy, matte = (
        cv2.GaussianBlur(seen, (0, 0), max(0.3, spread * STEPS_PER_SLOPE), borderType=cv2.BORDER_REPLICATE)
        for spread in (finish.roughness, MATTE_ROUGHNESS)
    )
    return np.asarray(finish.gloss * glossy + (1 - finish.gloss) * matte, np.float32)


def shade(surface: Surface, table: Floats) -> Floats:
    """The light from each sample, by a table from `reflectance`."""
    x, y = (
        cv2.Sobel(surface.height, cv2.CV_32F, dx, 1 - dx, ksize=1, scale=STEPS_PER_SLOPE / 2, delta=FLAT)
        for dx in (1, 0)
    )
    light = np.asarray(cv2.remap(table, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.float32)
    light *= surface.albedo
    return light


@cache
def _mirrored() -> tuple[Image, Image]:
    """The direction that each slope of the table mirrors into the camera: from the zenith, and around it."""
    slopes = np.linspace(-MAX_SLOPE, MAX_SLOPE, 2 * FLAT + 1, dtype=np.float32)
    x, y = np.meshgrid(slopes, slopes)
    return np.arctan(np.hypot(x, y)) * (360 / math.pi), np.degrees(np.arctan2(-y, -x))


def _ramp(value: Image, width: float) -> Image:
    return np.clip(value / width + 0.5, 0, 1)

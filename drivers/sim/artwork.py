"""What the simulated things look like: flat drawings in millimetres, in the grey levels of a good exposure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from imaging.geometry import Point
from imaging.pixels import Image

TEXELS_PER_MM = 40
MARGIN_MM = 1.5  # room for the blur

Extent = tuple[float, float, float, float]  # least u, least v, greatest u, greatest v

# The cable leaves the module along +u. It flexes on either side of a stiffened island, and ends in gold fingers.
MODULE: Extent = (-34.0, -12.5, 0.0, 12.5)
ISLAND: Extent = (5.6, -4.6, 13.4, 4.6)
TIP: Extent = (19.6, -2.5, 23.8, 2.5)
FLEX_ZONES_MM = ((0.5, 5.0), (14.0, 18.8))
PICK_MM: Point = (22.0, 0.0)
MARK: Extent = (-3.0, -3.0, 3.0, 3.0)


@dataclass(frozen=True)
class Artwork:
    """Texels of (grey x coverage, coverage), as the lens blurs them. The first texel lies at `origin_mm`."""

    texels: Image
    origin_mm: Point
    per_mm: float = TEXELS_PER_MM

    @property
    def corners_mm(self) -> list[Point]:
        (u, v), (height, width) = self.origin_mm, self.texels.shape[:2]
        return [(u + i * width / self.per_mm, v + j * height / self.per_mm) for i in (0, 1) for j in (0, 1)]


class Canvas:
    def __init__(self, extent: Extent) -> None:
        self.origin_mm = (extent[0] - MARGIN_MM, extent[1] - MARGIN_MM)
        width, height = self._texel((extent[2] + MARGIN_MM, extent[3] + MARGIN_MM))
        self.texels = np.zeros((height + 1, width + 1, 2), np.uint8)

    def box(self, extent: Extent, grey: int) -> None:
        cv2.rectangle(self.texels, self._texel(extent[:2]), self._texel(extent[2:]), (grey, 255), cv2.FILLED)

    def disc(self, centre: Point, radius_mm: float, grey: int) -> None:
        cv2.circle(self.texels, self._texel(centre), round(radius_mm * TEXELS_PER_MM), (grey, 255), cv2.FILLED)

    def polygon(self, corners: Sequence[Point], grey: int, coverage: int = 255) -> None:
        cv2.fillPoly(self.texels, [np.array([self._texel(corner) for corner in corners])], (grey, coverage))

    def trace(self, path: Sequence[Point], width_mm: float, grey: int) -> None:
        points = np.array([self._texel(point) for point in path])
        cv2.polylines(self.texels, [points], False, (grey, 255), round(width_mm * TEXELS_PER_MM))

    def _texel(self, point: Point) -> tuple[int, int]:
        u, v = (round((value - origin) * TEXELS_PER_MM) for value, origin in zip(point, self.origin_mm, strict=True))
        return u, v


@lru_cache(maxsize=16)
def through_lens(draw: Callable[[], Canvas], blur_mm: float) -> Artwork:
    canvas = draw()
    return Artwork(cv2.GaussianBlur(canvas.texels, (0, 0), max(0.8, blur_mm * TEXELS_PER_MM)), canvas.origin_mm)


def module() -> Canvas:
    canvas = Canvas(MODULE)
    canvas.box(MODULE, 176)  # the steel bezel
    canvas.polygon([(-34.1, -12.6), (-31.0, -12.6), (-34.1, -9.5)], 0, coverage=0)  # its keyed corner
    canvas.box((-32.0, -10.2, -6.4, 11.0), 22)  # the polariser
    canvas.box((-30.8, -9.0, -7.6, 9.8), 36)
    canvas.box((-5.6, -11.2, -0.6, 11.2), 104)  # the glass ledge, with the driver chip and its fan-out
    for line in range(-9, 10):
        canvas.trace([(-5.5, line * 1.1), (-4.0, line * 0.55), (-0.8, line * 0.45)], 0.1, 138)
    canvas.box((-3.9, -6.0, -2.5, 6.0), 30)
    canvas.box((-29.5, 3.2, -17.0, 8.6), 205)  # the bar code on the protective film
    for start, width in ((0, 2), (3, 1), (6, 3), (10, 1), (12, 1), (16, 2), (19, 4), (25, 1), (27, 2), (32, 1)):
        canvas.box((-28.5 + 0.3 * start, 4.2, -28.5 + 0.3 * (start + width), 7.6), 40)
    canvas.polygon([(-13.0, -9.6), (-7.0, -9.6), (-7.0, -3.6)], 150)  # the film's pull tab
    for u in (-27.0, -19.0, -11.0):
        canvas.box((u, -12.0, u + 2.4, -11.2), 70)
    canvas.disc((-33.0, 11.6), 0.5, 48)
    return canvas


def cable() -> Canvas:
    canvas = Canvas((-1.5, -6.0, 24.5, 6.0))  # wider than the cable, which swings
    half = [(-1.0, 4.6), (13.6, 4.6), (17.6, 2.0), (23.2, 2.0)]
    canvas.polygon([*half, *((u, -v) for u, v in reversed(half))], 112)
    for pin in range(-5, 6):
        canvas.trace([(-1.0, pin * 0.76), (13.4, pin * 0.76), (17.4, pin * 0.32), (21.0, pin * 0.32)], 0.1, 134)
    canvas.box((6.2, -4.0, 12.8, 4.0), 88)  # the island
    canvas.box((6.9, -3.3, 10.1, -0.1), 26)
    canvas.disc((7.5, -2.7), 0.25, 150)
    for u, v in ((7.0, 0.9), (7.0, 2.4), (9.4, 1.7), (10.7, -3.0), (10.7, -1.2)):
        canvas.box((u, v, u + 1.6, v + 0.8), 208)
        canvas.box((u + 0.35, v, u + 1.25, v + 0.8), 58)
    canvas.disc((12.0, 3.1), 0.45, 196)
    canvas.box((19.9, -2.0, 20.2, 2.0), 186)  # the printed insertion line
    canvas.box((20.9, -2.0, 23.2, 2.0), 78)
    for pin in range(-5, 6):
        canvas.box((20.9, pin * 0.325 - 0.075, 23.0, pin * 0.325 + 0.075), 198)
    canvas.disc((20.55, 1.4), 0.2, 30)  # pin 1
    return canvas


def torn_cable() -> Canvas:
    canvas = cable()
    tear = [(17.2 + 0.7 * (step % 2) + 0.1 * step, float(step)) for step in range(-4, 5)]
    canvas.polygon([*tear, (25.0, 4.0), (25.0, -4.0)], 0, coverage=0)
    return canvas


def mark() -> Canvas:
    """Concentric rings on a white plate."""
    canvas = Canvas(MARK)
    for radius_mm, grey in ((3.0, 200), (2.2, 28), (1.4, 200), (0.7, 28)):
        canvas.disc((0.0, 0.0), radius_mm, grey)
    return canvas


def fiducial() -> Canvas:
    """A cross on a square plate, screwed to the table."""
    canvas = Canvas(MARK)
    canvas.box((-2.5, -2.5, 2.5, 2.5), 190)
    canvas.box((-1.8, -0.3, 1.8, 0.3), 28)
    canvas.box((-0.3, -1.8, 0.3, 1.8), 28)
    canvas.disc((1.4, 1.4), 0.5, 28)
    return canvas

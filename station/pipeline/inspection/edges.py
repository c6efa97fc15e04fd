"""Sub-pixel edges along many scans at once, and the line or circle that most of them agree on."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from imaging.pixels import Image
from station.pipeline.inspection.areas import Points

AGREEING = 0.7  # the share of scans that must find the same edge
_SIGMA_PX, _STEP_PX = 1.0, 3  # an edge's contrast is taken this far either side of it
_LOBE = 0.15  # of the steepest slope: what stands above it is averaged, squared so that samples fade in smoothly
_TAPS = np.arange(-4.0, 5.0)
_BELL = np.exp(-0.5 * (_TAPS / _SIGMA_PX) ** 2)
_SLOPE = _TAPS * _BELL / (_TAPS**2 * _BELL).sum()


class Crossings(NamedTuple):
    """For each scan, how far along it the edge lies (NaN if nowhere), and its contrast."""

    at: Image
    contrast: Image


def sample(grey: Image, points: Points) -> Image:
    """Bilinear, without the rounding to 1/32 px and to whole grey levels that `cv2.remap` has."""
    height, width = grey.shape
    x, y = np.clip(points.real, 0, width - 1.000001), np.clip(points.imag, 0, height - 1.000001)
    left, top = x.astype(np.intp), y.astype(np.intp)
    x, y = x - left, y - top
    upper = grey[top, left] * (1 - x) + grey[top, left + 1] * x
    lower = grey[top + 1, left] * (1 - x) + grey[top + 1, left + 1] * x
    return np.asarray(upper * (1 - y) + lower * y)


def slopes_of(scans: Image) -> Image:
    """One scan a row, in steps of a pixel."""
    return cv2.filter2D(scans, -1, _SLOPE[None], borderType=cv2.BORDER_REPLICATE)


def cross(slopes: Image, least: float, choose: str, allowed: Image | bool = True) -> Crossings:
    """The chosen rise of each scan, among those of at least that contrast."""
    steps = cv2.boxFilter(slopes, -1, (2 * _STEP_PX + 1, 1), normalize=False, borderType=cv2.BORDER_CONSTANT)
    crests = (slopes >= cv2.dilate(slopes, np.ones((1, 3), np.uint8))) & (steps >= least) & allowed
    rows, places = np.arange(len(slopes)), np.arange(slopes.shape[1])
    merit = {"strongest": slopes, "first": -places, "last": places}[choose]
    peaks = np.where(crests, merit, -np.inf).argmax(axis=1)
    # A centroid of the slope's lobe adapts to the blur, where a parabola through its top would only follow the noise.
    excess = slopes - _LOBE * slopes[rows, peaks, None]
    lobes = np.cumsum(excess <= 0, axis=1)
    weights = np.where(lobes == lobes[rows, peaks, None], np.maximum(excess, 0) ** 2, 0)
    whole = crests[rows, peaks] & (weights[:, 0] == 0) & (weights[:, -1] == 0)  # else the box cuts the edge
    at = weights @ places / np.maximum(weights.sum(axis=1), 1e-12)
    return Crossings(np.where(whole, at, np.nan), steps[rows, peaks])


class Line(NamedTuple):
    middle: complex
    way: complex  # of length 1

    @classmethod
    def through(cls, points: Points) -> "Line":
        middle = complex(points.mean())
        way = complex(np.sqrt(((points - middle) ** 2).sum()))
        return cls(middle, way / abs(way) * (1 if ((points[-1] - points[0]) / way).real > 0 else -1))

    def foot(self, point: complex) -> complex:
        return self.middle + self.way * ((point - self.middle) / self.way).real


class Circle(NamedTuple):
    middle: complex
    radius: float

    @classmethod
    def through(cls, points: Points) -> "Circle":
        near = points - points.mean()
        known = np.stack([near.real, near.imag, np.ones(len(near))], axis=1)
        x, y, _ = np.linalg.lstsq(known, abs(near) ** 2)[0] / 2
        return cls(complex(points.mean() + complex(x, y)), float(abs(near - complex(x, y)).mean()))


def off_lines(points: Points) -> Image:
    """How far each point lies from the line through each of several pairs of them."""
    other = np.roll(points, len(points) // 2)
    ways = (other - points) / abs(other - points)
    return np.asarray(abs(((points - points[:, None]) / ways[:, None]).imag))


def off_circles(points: Points) -> Image:
    """Likewise for the circle through each of several triples."""
    b, c = (np.roll(points, len(points) // share) - points for share in (4, 2))
    with np.errstate(all="ignore"):
        middles = (abs(b) ** 2 * c - abs(c) ** 2 * b) / (b.conj() * c - b * c.conj())
        return np.asarray(abs(abs(points - (points + middles)[:, None]) - abs(middles)[:, None]))


def agreeing(points: Points, scans: int, off: Callable[[Points], Image], within: float) -> Image | None:
    """Which of the points lie on one edge, if enough of the scans found it. A burr or a speck is left out."""
    if len(points) < AGREEING * scans:
        return None
    near = off(points) <= within
    best: Image = near[near.sum(axis=1).argmax()]
    return best if best.sum() >= AGREEING * scans else None

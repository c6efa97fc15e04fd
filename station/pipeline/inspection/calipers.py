"""Finding the edges that a recipe's calipers ask for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from imaging.geometry import Pose
from imaging.pixels import Image
from recipes.gauges import Caliper
from station.pipeline.inspection.areas import Points, circle_of, to_image
from station.pipeline.inspection.edges import Circle, agreeing, cross, off_circles, off_lines, sample, slopes_of
from station.pipeline.inspection.ruler import Ruler

_STRIP_PX, _MOST_STRIPS, _MOST_ROWS = 6, 24, 8  # rows of a strip are averaged into one scan
_ROUGH_PX, _ROUGH_SHARE = 1.5, 0.01  # how far a point may stray from its edge, or that share of the edge's size
_SIGNS = {"any": (1, -1), "rising": (1,), "falling": (-1,)}


class Edge(NamedTuple):
    points: Points  # in the frame
    at: Image  # along each scan
    contrast: float


@dataclass(frozen=True)
class Scanner:
    """Calipers on one frame. Each method gives None where there is no such edge."""

    grey: Image
    white: int
    placement: Pose
    ruler: Ruler

    def edge(self, caliper: Caliper) -> Edge | None:
        if caliper.shape == "circle":
            first = self._circle(caliper, 0j)
            # Scans from off the centre meet the edge at a slant, which smears it.
            off = Circle.through(first.points).middle - self._middle(caliper) if first else 0j
            return self._circle(caliper, off) if abs(off) > 1 else first
        scans = self._across(caliper)
        return _chosen([scans.edge(sign, caliper.choose) for sign in _SIGNS[caliper.edge]], caliper.choose)

    def pair(self, caliper: Caliper) -> tuple[Edge, Edge] | None:
        """An edge of the caliper's kind, and an opposite one further on."""
        scans, choose, found = self._across(caliper), caliper.choose, []
        places = np.arange(scans.slopes.shape[1])
        for sign in _SIGNS[caliper.edge]:
            if choose == "last":
                second = scans.edge(-sign, choose)
                first = second and scans.edge(sign, choose, ~(places > second.at[:, None]))
            else:
                first = scans.edge(sign, choose)
                second = first and scans.edge(-sign, choose, ~(places < first.at[:, None]))
            if first and second:
                found.append((first, second))
        return max(found, key=lambda pair: sum(_merit(edge, choose) for edge in pair), default=None)

    def _middle(self, caliper: Caliper) -> complex:
        return complex(*self.placement.to_image(*caliper.box.centre))

    def _across(self, caliper: Caliper) -> "_Scans":
        _, _, width, height = caliper.box
        strips = min(max(4, height // _STRIP_PX), _MOST_STRIPS)
        down = np.linspace(0, height - 1, strips * min(height // strips, _MOST_ROWS)) - (height - 1) / 2
        local = np.arange(width) - (width - 1) / 2 + 1j * down.reshape(strips, -1, 1)
        points = to_image(self.placement.moved(*caliper.box.centre, caliper.angle_deg), local)
        return self._scans(caliper, points, points.mean(axis=1), height)

    def _circle(self, caliper: Caliper, off: complex) -> Edge | None:
        radius, reach = (length * self.placement.scale for length in circle_of(caliper))
        sectors = min(max(12, round(2 * np.pi * radius / _STRIP_PX)), 3 * _MOST_STRIPS)
        # Rays of one sector stay close, so that a circle that is off centre still gives them one edge.
        spread = np.arange(-2, 3) * min(1 / radius, 2 * np.pi / sectors / 5)
        ways = np.exp(1j * (2 * np.pi * np.arange(sectors)[:, None] / sectors + spread))
        points = self._middle(caliper) + off + ways[..., None] * np.arange(radius - reach, radius + reach + 0.5)
        scans = self._scans(caliper, points, points[:, 2], radius)
        return _chosen([scans.edge(sign, caliper.choose) for sign in _SIGNS[caliper.edge]], caliper.choose)

    def _scans(self, caliper: Caliper, points: Points, paths: Points, size_px: float) -> "_Scans":
        slopes = slopes_of(sample(self.grey, points).mean(axis=1) / self.white)
        within = max(_ROUGH_PX, _ROUGH_SHARE * size_px) * self.ruler.scale(self._middle(caliper))
        return _Scans(caliper, slopes, paths, self.ruler, within)


@dataclass(frozen=True)
class _Scans:
    caliper: Caliper
    slopes: Image
    paths: Points
    ruler: Ruler
    within: float

    def edge(self, sign: int, choose: str, allowed: Image | bool = True) -> Edge | None:
        at, contrast = cross(sign * self.slopes, self.caliper.min_contrast, choose, allowed)
        points, found = self.paths[:, 0] + at * (self.paths[:, 1] - self.paths[:, 0]), np.flatnonzero(~np.isnan(at))
        off = off_circles if self.caliper.shape == "circle" else off_lines
        if (kept := agreeing(self.ruler.lay(points[found]), len(at), off, self.within)) is None:
            return None
        return Edge(points[found[kept]], at, float(contrast[found[kept]].mean()))


def _merit(edge: Edge, choose: str) -> float:
    return edge.contrast if choose == "strongest" else float(np.nanmean(edge.at)) * (1 if choose == "last" else -1)


def _chosen(edges: list[Edge | None], choose: str) -> Edge | None:
    return max(filter(None, edges), key=lambda edge: _merit(edge, choose), default=None)

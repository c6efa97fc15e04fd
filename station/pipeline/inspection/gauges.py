"""Reading a gauge, and holding the reading against its limits."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from recipes.gauges import Gauge, GaugeKind
from station.pipeline.findings import GaugeReading
from station.pipeline.inspection.areas import Area, Points, pairs
from station.pipeline.inspection.calipers import Edge, Scanner
from station.pipeline.inspection.edges import Circle, Line
from station.pipeline.inspection.ruler import PIXELS, Ruler

Measured = tuple[float, list[Points]] | None  # a value, and lines to draw for it

_RING = np.exp(2j * np.pi * np.arange(37) / 36)


def needs_scale(gauge: Gauge) -> bool:
    return gauge.symbol.startswith("mm")


def read_gauge(gauge: Gauge, scanner: Scanner) -> GaugeReading:
    if gauge.symbol.startswith("px"):
        scanner = replace(scanner, ruler=PIXELS)
    measured = _MEASURES[gauge.kind](gauge, scanner)
    reading = GaugeReading(gauge.name, gauge.kind.value, gauge.view, None, gauge.symbol, gauge.min, gauge.max, False)
    if measured is None or not math.isfinite(value := round(measured[0], 5)):
        return reading
    passed = (gauge.min is None or value >= gauge.min) and (gauge.max is None or value <= gauge.max)
    return replace(reading, value=value, passed=passed, marks=tuple(map(pairs, measured[1])))


def _width(gauge: Gauge, scanner: Scanner) -> Measured:
    if (edges := scanner.pair(gauge)) is None:
        return None
    one, other = (Line.through(scanner.ruler.lay(edge.points)) for edge in edges)
    # Across the caliper's middle, wherever the points that were kept lie: the edges may taper.
    [middle] = scanner.ruler.lay(np.array([complex(*scanner.placement.to_image(*gauge.box.centre))]))
    way = (one.way + other.way) / abs(one.way + other.way)
    width = abs(_meeting(one, middle, way) - _meeting(other, middle, way))
    return width, _marks(edges, ("line", "line"))


def _meeting(line: Line, point: complex, way: complex) -> complex:
    """Where a line crosses the perpendicular to `way` through the point."""
    return complex(line.middle + line.way * ((point - line.middle) / way).real / (line.way / way).real)


def _distance(gauge: Gauge, scanner: Scanner) -> Measured:
    edges, shapes = [scanner.edge(caliper) for caliper in gauge.calipers], [each.shape for each in gauge.calipers]
    if not (edges[0] and edges[1]):
        return None
    start, end = _span((edges[0], edges[1]), shapes, scanner.ruler)
    return abs(end - start), _marks((edges[0], edges[1]), shapes)


def _angle(gauge: Gauge, scanner: Scanner) -> Measured:
    first, second = gauge.calipers
    if not ((one := scanner.edge(first)) and (other := scanner.edge(second))):
        return None
    ways = [Line.through(scanner.ruler.lay(edge.points)).way for edge in (one, other)]
    # Near the angle between the calipers, so that parallel edges read about 0 and never about 180.
    drawn = (second.angle_deg - first.angle_deg) % 180
    angle = drawn + math.remainder(math.degrees(cmath.phase(ways[0] / ways[1])) - drawn, 180)
    return angle, _marks((one, other), ("line", "line"))[:2]


def _diameter(gauge: Gauge, scanner: Scanner) -> Measured:
    if (edge := scanner.edge(gauge.calipers[0])) is None:
        return None
    return 2 * Circle.through(scanner.ruler.lay(edge.points)).radius, [_trace(edge, "circle")]


def _brightness(gauge: Gauge, scanner: Scanner) -> Measured:
    area = Area.of_caliper(gauge).placed(scanner.placement)
    box = area.bounds(scanner.grey.shape[1::-1])
    return cv2.mean(scanner.grey[box.slices], area.mask(box))[0] / scanner.white, []


def _area(gauge: Gauge, scanner: Scanner) -> Measured:
    area = Area.of_caliper(gauge).placed(scanner.placement)
    box = area.bounds(scanner.grey.shape[1::-1])
    inside = (scanner.grey[box.slices] < gauge.threshold * scanner.white) == (gauge.blob == "dark")
    count, labels, stats, middles = cv2.connectedComponentsWithStats(area.mask(box) & inside)
    if count == 1:
        return 0.0, []
    largest, corner = 1 + int(stats[1:, cv2.CC_STAT_AREA].argmax()), complex(box.x, box.y)
    [contour], _ = cv2.findContours((labels == largest).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = corner + cv2.approxPolyDP(contour, max(1.0, cv2.arcLength(contour, True) / 200), True)[:, 0] @ (1, 1j)
    scale = scanner.ruler.scale(corner + complex(*middles[largest]))
    return int(stats[largest, cv2.CC_STAT_AREA]) * scale**2, [np.append(outline, outline[0])]


def _span(edges: tuple[Edge, Edge], shapes: Sequence[str], ruler: Ruler) -> tuple[complex, complex]:
    """From a line it runs square to that line, and from a circle it starts at the centre."""
    one, other = (
        (Circle if shape == "circle" else Line).through(ruler.lay(edge.points))
        for edge, shape in zip(edges, shapes, strict=True)
    )
    if isinstance(one, Line):
        return one.foot(other.middle), other.middle
    return one.middle, other.foot(one.middle) if isinstance(other, Line) else other.middle


def _marks(edges: tuple[Edge, Edge], shapes: Sequence[str]) -> list[Points]:
    return [*map(_trace, edges, shapes), np.array(_span(edges, shapes, PIXELS))]


def _trace(edge: Edge, shape: str) -> Points:
    if shape == "circle":
        circle = Circle.through(edge.points)
        return circle.middle + circle.radius * _RING
    line = Line.through(edge.points)
    return np.array([line.foot(edge.points[0]), line.foot(edge.points[-1])])


_MEASURES = {
    GaugeKind.WIDTH: _width,
    GaugeKind.DISTANCE: _distance,
    GaugeKind.ANGLE: _angle,
    GaugeKind.DIAMETER: _diameter,
    GaugeKind.BRIGHTNESS: _brightness,
    GaugeKind.AREA: _area,
}

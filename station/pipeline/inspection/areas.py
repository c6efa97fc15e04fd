"""Regions and calipers as outlines that move with the part. A point is the complex number x + iy."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from imaging.geometry import Box, Point, Pose
from imaging.pixels import Image
from recipes.gauges import Caliper
from recipes.inspection import Region

Points = NDArray[Any]

UNMOVED = Pose(0.0, 0.0)
SLACK_PX = 1.0  # so that an outline drawn up to the frame's edge survives the noise of locating
_CIRCLE = np.exp(2j * np.pi * np.arange(96) / 96)
_CORNERS = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
_SHIFT = 4  # bits of sub-pixel precision in a mask


def axis(pose: Pose) -> complex:
    """One step along the pose's own x, in the image."""
    return pose.scale * complex(math.cos(turn := math.radians(pose.angle_deg)), -math.sin(turn))


def to_image(pose: Pose, local: Points) -> Points:
    return complex(pose.x, pose.y) + axis(pose) * local


def to_local(pose: Pose, points: Points) -> Points:
    return (points - complex(pose.x, pose.y)) / axis(pose)


def pairs(points: Iterable[complex]) -> tuple[Point, ...]:
    return tuple((round(float(point.real), 2), round(float(point.imag), 2)) for point in points)


def corners(box: Sequence[float]) -> Points:
    """Of the pixels that a box covers."""
    x, y, width, height = box
    return complex(x + (width - 1) / 2, y + (height - 1) / 2) + _stretched(_CORNERS, width, height)


def _stretched(unit: Points, width: float, height: float) -> Points:
    return np.asarray((unit.real * width + 1j * unit.imag * height) / 2)


def circle_of(caliper: Caliper) -> tuple[float, float]:
    """The radius that is expected, and how far either side of it the edge is sought."""
    radius = (caliper.box.width + caliper.box.height) / 4
    return radius, min(caliper.search_px or max(8.0, radius / 5), radius)


@dataclass(frozen=True, eq=False)
class Area:
    outline: Points
    holes: tuple[Points, ...] = ()

    @classmethod
    def of_region(cls, region: Region) -> Self:
        holes = [corners(box) for box in region.ignore]
        if region.box is None:
            return cls(np.array([complex(*corner) for corner in region.polygon]), tuple(holes))
        middle = Pose(*region.box.centre, region.angle_deg)
        shape = _stretched(_CIRCLE if region.shape == "ellipse" else _CORNERS, *region.box[2:])
        holes += [to_image(middle, region.hole * shape)] if region.hole else []
        return cls(to_image(middle, shape), tuple(holes))

    @classmethod
    def of_caliper(cls, caliper: Caliper) -> Self:
        middle = Pose(*caliper.box.centre, caliper.angle_deg)
        if caliper.shape == "line":
            return cls(to_image(middle, _stretched(_CORNERS, *caliper.box[2:])))
        radius, reach = circle_of(caliper)
        return cls(to_image(middle, (radius + reach) * _CIRCLE), (to_image(middle, (radius - reach) * _CIRCLE),))

    def placed(self, pose: Pose) -> "Area":
        return Area(to_image(pose, self.outline), tuple(to_image(pose, hole) for hole in self.holes))

    def fits(self, size: tuple[int, int]) -> bool:
        x, y, reach = self.outline.real, self.outline.imag, 0.5 + SLACK_PX
        return bool(min(x.min(), y.min()) >= -reach and max(x.max() - size[0], y.max() - size[1]) <= reach - 1)

    def bounds(self, size: tuple[int, int], margin_px: int = 0) -> Box:
        """The pixels under it that a frame of that size has; at least one."""
        ends = []
        for values, length in zip((self.outline.real, self.outline.imag), size, strict=True):
            first = min(max(0, math.floor(values.min() + 0.501) - margin_px), length - 1)
            ends.append((first, max(1, min(length, math.ceil(values.max() + 0.499) + margin_px) - first)))
        return Box(ends[0][0], ends[1][0], ends[0][1], ends[1][1])

    def mask(self, box: Box, step: int = 1) -> Image:
        """1 for the pixels that it covers, among every `step`th of the box."""
        canvas = np.zeros((-(-box.height // step), -(-box.width // step)), np.uint8)
        for points, value in ((self.outline, 1), *((hole, 0) for hole in self.holes)):
            fixed = (points - complex(box.x, box.y)) * (2**_SHIFT / step)
            cv2.fillPoly(canvas, [np.rint([fixed.real, fixed.imag]).T.astype(np.int32)], (value,), cv2.LINE_8, _SHIFT)
        return canvas

    def overlap_px(self, box: Box, size: tuple[int, int]) -> int:
        """About how many pixels of the box it covers."""
        own = self.bounds(size)
        left, top = max(own.x, box.x), max(own.y, box.y)
        width = min(own.x + own.width, box.x + box.width) - left
        height = min(own.y + own.height, box.y + box.height) - top
        return int(np.count_nonzero(self.mask(Box(left, top, width, height)))) if min(width, height) > 0 else 0

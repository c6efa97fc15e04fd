"""Poses and boxes. x is right, y is down, integers are pixel centres, angles turn counter-clockwise on screen."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from imaging.errors import InputError

Point = tuple[float, float]


def wrap_deg(angle_deg: float) -> float:
    """The same direction in (-180, 180]."""
    wrapped = math.remainder(angle_deg, 360.0)
    return 180.0 if wrapped == -180.0 else wrapped + 0.0


@dataclass(frozen=True)
class Pose:
    """A frame of reference in an image: where its origin lies, and how it is turned and scaled."""

    x: float
    y: float
    angle_deg: float = 0.0
    scale: float = 1.0

    def to_image(self, u: float, v: float) -> Point:
        cos, sin = self._axis()
        return self.x + self.scale * (cos * u + sin * v), self.y + self.scale * (cos * v - sin * u)

    def to_local(self, x: float, y: float) -> Point:
        cos, sin = self._axis()
        dx, dy = (x - self.x) / self.scale, (y - self.y) / self.scale
        return cos * dx - sin * dy, sin * dx + cos * dy

    def moved(self, u: float, v: float, turn_deg: float = 0.0) -> "Pose":
        """The pose whose origin is this one's local (u, v)."""
        return Pose(*self.to_image(u, v), wrap_deg(self.angle_deg + turn_deg), self.scale)

    def corners(self, width: float, height: float) -> list[Point]:
        """The outline of a rectangle centred here, clockwise from its top left."""
        return [self.to_image(i * width / 2, j * height / 2) for i, j in ((-1, -1), (1, -1), (1, 1), (-1, 1))]

    def share_inside(self, width: float, height: float, size: tuple[int, int]) -> float:
        """How much of a rectangle centred here lies in a frame of that width and height."""
        corners = self.corners(width, height)
        if all(-0.5 <= x <= size[0] - 0.5 and -0.5 <= y <= size[1] - 0.5 for x, y in corners):
            return 1.0
        frame = Pose((size[0] - 1) / 2, (size[1] - 1) / 2).corners(*size)
        area, _ = cv2.intersectConvexConvex(np.array(corners, np.float32), np.array(frame, np.float32))
        return min(1.0, max(0.0, area) / (width * height * self.scale**2))

    def _axis(self) -> Point:
        radians = math.radians(self.angle_deg)
        return math.cos(radians), math.sin(radians)


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def centre(self) -> Point:
        return self.x + (self.width - 1) / 2, self.y + (self.height - 1) / 2

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows and columns, to index an image with."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def fits(self, width: int, height: int) -> bool:
        return self.x >= 0 and self.y >= 0 and self.x + self.width <= width and self.y + self.height <= height

    def inside(self, width: int, height: int) -> "Box":
        """As much of this region as an image holds. None is an error: to find nothing would read as a good part."""
        left, top = max(self.x, 0), max(self.y, 0)
        right, bottom = min(self.x + self.width, width), min(self.y + self.height, height)
        if right <= left or bottom <= top:
            raise InputError(f"The region {list(self)} lies outside the image of {width} x {height} px.")
        return Box(left, top, right - left, bottom - top)

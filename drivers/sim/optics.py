"""Where things are in the robot's frame, and where a camera sees them.

The robot's frame is right-handed, in millimetres, with z up from the table.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from imaging.geometry import Point, wrap_deg

Points = NDArray[np.float64]  # x and y along the last axis
FULL_SIZE = (5472, 3648)


class Placement(NamedTuple):
    """A frame of reference on the table, or the robot's pose."""

    x_mm: float = 0.0
    y_mm: float = 0.0
    rz_deg: float = 0.0

    def to_outer(self, local_mm: ArrayLike) -> Points:
        return np.asarray(local_mm, np.float64) @ self._rotation().T + self[:2]

    def to_local(self, outer_mm: ArrayLike) -> Points:
        return (np.asarray(outer_mm, np.float64) - self[:2]) @ self._rotation()

    def moved(self, u_mm: float, v_mm: float, turn_deg: float = 0.0) -> "Placement":
        """The placement whose origin is this one's local (u, v)."""
        x_mm, y_mm = self.to_outer((u_mm, v_mm)).tolist()
        return Placement(x_mm, y_mm, wrap_deg(self.rz_deg + turn_deg))

    def turned_about(self, pivot: Point, turn_deg: float) -> "Placement":
        return Placement(*pivot, turn_deg).moved(self.x_mm - pivot[0], self.y_mm - pivot[1], self.rz_deg)

    def _rotation(self) -> Points:
        cos, sin = math.cos(math.radians(self.rz_deg)), math.sin(math.radians(self.rz_deg))
        return np.array([[cos, -sin], [sin, cos]])


@dataclass(frozen=True)
class Optics:
    """A pinhole camera with radial distortion, looking down at the table.

    `aim` is where its axis meets the table, and how it is turned about that axis. Unturned, it shows the robot's
    x to the right. It shows y downwards, like the pixels' own, unless `mirrored`.
    """

    size: tuple[int, int] = FULL_SIZE
    field_width_mm: float = 130.0
    distance_mm: float = 700.0
    aim: Placement = Placement()  # noqa: RUF009 (a tuple)
    mirrored: bool = False
    tilt_deg: Point = (0.0, 0.0)
    distortion: float = 0.0  # how far the frame's corners move outwards, as a share of their radius

    @property
    def mm_per_px(self) -> float:
        return self.field_width_mm / self.size[0]

    def bumped(self, u_mm: float, v_mm: float, turn_deg: float = 0.0) -> "Optics":
        return replace(self, aim=self.aim.moved(u_mm, v_mm, turn_deg))

    def carried_by(self, flange: Placement) -> "Optics":
        """This camera on the arm, with `aim` taken as relative to the flange."""
        return replace(self, aim=flange.moved(*self.aim))

    def project(self, points_mm: ArrayLike, z_mm: float = 0.0) -> Points:
        """The pixels at which points of that height appear."""
        local = self.aim.to_local(points_mm)
        axes, eye = self._view()
        rays = (np.concatenate([local, np.full_like(local[..., :1], z_mm)], axis=-1) - eye) @ axes
        ideal = rays[..., :2] / rays[..., 2:] * (self.distance_mm / self.mm_per_px)
        return ideal * self._stretch(ideal) * self._flip() + self._centre_px()

    def unproject(self, points_px: ArrayLike, z_mm: float = 0.0) -> Points:
        """The points of that height which appear at these pixels."""
        ideal = seen = (np.asarray(points_px, np.float64) - self._centre_px()) * self._flip()
        for _ in range(8 if self.distortion else 0):
            ideal = seen / self._stretch(ideal)
        axes, eye = self._view()
        rays = ideal * (self.mm_per_px / self.distance_mm) @ axes[:, :2].T + axes[:, 2]
        return self.aim.to_outer(eye[:2] + rays[..., :2] * ((z_mm - eye[2]) / rays[..., 2:]))

    def _view(self) -> tuple[Points, Points]:
        """The camera's axes (as columns) and its position, relative to `aim`."""
        axes = np.asarray(cv2.Rodrigues(np.radians([*self.tilt_deg, 0.0]))[0], np.float64) * (1, -1, -1)
        return axes, -self.distance_mm * axes[:, 2]

    def _stretch(self, ideal_px: Points) -> Points:
        radius_squared = ideal_px[..., :1] ** 2 + ideal_px[..., 1:] ** 2
        return 1 + radius_squared * (self.distortion / float((self._centre_px() ** 2).sum()))

    def _centre_px(self) -> Points:
        return (np.array(self.size, np.float64) - 1) / 2

    def _flip(self) -> Point:
        return 1.0, (1.0 if self.mirrored else -1.0)

"""Scratches, dents and pits, cut into a surface."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from imaging.geometry import Box, Point
from imaging.pixels import Image

Mask = NDArray[np.bool_]
MASK_DEPTH = 0.1  # a flaw's mask holds all that is sunk by more than this share of its depth


class Kind(StrEnum):
    SCRATCH = "scratch"
    DENT = "dent"
    PIT = "pit"


class Floor(StrEnum):
    """The three kinds of scratch."""

    FLAT = "flat"
    MICRO_TEXTURE = "micro_texture"
    GRADIENT = "gradient"  # it runs out, from deep to shallow


class Surface(NamedTuple):
    height: Image
    albedo: Image


@dataclass(frozen=True)
class Scratch:
    """A groove. Its ends lie `bow` times its length to one side of its middle."""

    centre: Point
    heading_deg: float
    length: float
    width: float
    slope: float  # of its walls
    floor: Floor = Floor.FLAT
    bow: float = 0.0
    tint: float = 1.0  # the albedo's factor inside: dirt is below 1, and fresh metal above
    kind: Kind = Kind.SCRATCH

    @property
    def reach(self) -> float:
        return self.length * math.hypot(0.5, self.bow) + self.width

    def hollow(self, along: Image, across: Image) -> tuple[Image, Image]:
        """How far each point is sunk, and the share of its texture that is wiped out."""
        run = along / (self.length / 2)
        wall = self.width * (0.35 if self.floor is Floor.FLAT else 0.5)
        inside = _eased((self.width / 2 - np.abs(across - self.bow * self.length * run**2)) / wall)
        inside *= _eased((1 - np.abs(run)) * self.length / (4 * self.width))
        sunk = inside * (self.slope * wall)
        if self.floor is Floor.GRADIENT:
            sunk *= 1 - 0.45 * run
        elif self.floor is Floor.MICRO_TEXTURE:  # the marks of a point that chatters
            sunk *= 1 + 0.15 * np.sin(along * (4.1 / self.width)) + 0.15 * np.sin(along * (1.7 / self.width))
        return sunk, inside * (0.5 if self.floor is Floor.MICRO_TEXTURE else 1.0)


@dataclass(frozen=True)
class Hollow:
    """A dent or a pit. A glancing blow leaves one steep wall ahead, and the others `stretch` times as long."""

    kind: Kind
    centre: Point
    heading_deg: float
    radius: float  # the length of the steep wall
    slope: float
    stretch: float = 1.0
    tint: float = 1.0

    @property
    def reach(self) -> float:
        return self.radius * self.stretch

    def hollow(self, along: Image, across: Image) -> tuple[Image, Image]:
        ahead = along / self.radius / np.where(along > 0, np.float32(1), np.float32(self.stretch))
        inside = _eased(1 - np.hypot(ahead, across / self.reach))
        return inside * (self.slope * self.radius), inside * float(self.kind is Kind.PIT)


Flaw = Scratch | Hollow


def carve(surface: Surface, flaw: Flaw) -> tuple[Box, Mask]:
    """Cut the flaw in place. Its mask is returned for the box, which is empty if the flaw misses the surface."""
    (x, y), reach, (rows, columns) = flaw.centre, flaw.reach + 1, surface.height.shape
    left, top = max(0, int(x - reach)), max(0, int(y - reach))
    box = Box(left, top, min(columns, int(x + reach) + 1) - left, min(rows, int(y + reach) + 1) - top)
    if min(box.width, box.height) <= 0:
        return Box(0, 0, 0, 0), np.zeros((0, 0), bool)
    dx = np.arange(box.width, dtype=np.float32)[None, :] + float(left - x)
    dy = np.arange(box.height, dtype=np.float32)[:, None] + float(top - y)
    cos, sin = math.cos(math.radians(flaw.heading_deg)), math.sin(math.radians(flaw.heading_deg))
    sunk, wiped = flaw.hollow(cos * dx + sin * dy, cos * dy - sin * dx)
    height, albedo = surface.height[box.slices], surface.albedo[box.slices]
    height += wiped * (cv2.blur(height, (9, 9)) - height) - sunk
    share = sunk / max(float(sunk.max()), 1e-6)
    albedo *= 1 + (flaw.tint - 1) * share
    return box, share > MASK_DEPTH


def _eased(share: Image) -> Image:
    share = np.clip(share, 0, 1)
    return np.asarray(share * share * (3 - 2 * share))

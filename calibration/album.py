"""The views of a board, gathered one photograph at a time. Only the board's points are kept."""

import math
import zlib
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.points import Size
from imaging.errors import InputError
from imaging.pixels import Image, to_grey

MAX_VIEWS = 200

Rows = NDArray[np.float32]


class Sighting(NamedTuple):
    pixels: Rows  # n x 2
    board_mm: Rows  # n x 3, with z = 0


class Board(Protocol):
    def find(self, grey: Image) -> Sighting | None:
        """The board's points in an 8-bit image."""


@dataclass(frozen=True)
class View:
    name: str
    sighting: Sighting | None
    dropped: str | None = None  # why
    errors_px: Rows | None = None  # from each point to where the lens puts it
    checksum: int = 0  # of its pixels

    @property
    def rms_px(self) -> float | None:
        return None if self.errors_px is None else math.sqrt((self.errors_px**2).sum(axis=1).mean())


@dataclass
class Album:
    size: Size = (0, 0)
    views: list[View] = field(default_factory=list)

    def add(self, name: str, image: Image, board: Board) -> None:
        grey, (width, height) = to_grey(image), self.size
        if len(self.views) == MAX_VIEWS:
            raise InputError(f"There are more than {MAX_VIEWS} images. Fifteen to thirty are enough.")
        if self.views and grey.shape != (height, width):
            raise InputError(
                f"{name} is {grey.shape[1]}x{grey.shape[0]}, and {self.views[0].name} is {width}x{height}. "
                "Give images of one size, from one camera."
            )
        if min(grey.shape) < 64:
            raise InputError(f"{name} is {grey.shape[1]}x{grey.shape[0]}, too small to hold a board.")
        self.size, checksum = (grey.shape[1], grey.shape[0]), zlib.crc32(np.ascontiguousarray(grey).data)
        if twin := next((view for view in self.views if view.checksum == checksum), None):
            self.views.append(View(name, None, f"it is a copy of {twin.name}", checksum=checksum))
        else:
            sighting = board.find(eight_bits(grey))
            self.views.append(View(name, sighting, None if sighting else "the board was not found", checksum=checksum))


def coverage(sightings: list[Sighting], size: Size) -> float:
    """The share of the image inside the points' outline."""
    if not sightings:
        return 0.0
    return cv2.contourArea(cv2.convexHull(np.concatenate([s.pixels for s in sightings]))) / (size[0] * size[1])


def eight_bits(grey: Image) -> Image:
    """A deeper image scaled by its brightest pixel, since a 16-bit file may hold 10 or 12."""
    return grey if grey.dtype == np.uint8 else cv2.convertScaleAbs(grey, alpha=255 / max(1, int(grey.max())))

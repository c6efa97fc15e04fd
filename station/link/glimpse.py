"""What crosses the link of a cycle: its answer with small pictures, and running totals."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from imaging.geometry import Box
from imaging.pixels import Image
from recipes.schema import Recipe

LARGE_PX, SMALL_PX = 1900, 640  # twice what a panel shows, so that the HMI has pixels to average
MOST_VIEWS = 4
BUCKETS_S = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, math.inf)


@dataclass(frozen=True)
class Cutout:
    """Pixels that cover `box` of a frame."""

    pixels: Image
    box: Box

    @classmethod
    def of(cls, frame: Image, box: Box | None, most_px: int) -> "Cutout":
        """Every nth pixel of a box, which is moved into the frame if it sticks out. That costs the line least."""
        height, width = frame.shape[:2]
        x, y, wide, high = box or (0, 0, width, height)
        wide, high = max(1, min(wide, width)), max(1, min(high, height))
        box = Box(min(max(0, x), width - wide), min(max(0, y), height - high), wide, high)
        step = min(math.ceil(max(wide, high) / most_px), wide, high)
        return cls(frame[box.slices][step // 2 :: step, step // 2 :: step].copy(), box)


@dataclass(frozen=True)
class Glimpse:
    row: dict[str, Any]
    time_us: int
    recipe: Recipe | None  # None if the cycle never began
    views: dict[str, Cutout]  # the first is large
    close_up: tuple[str, Cutout] | None  # with its view


@dataclass
class Tallies:
    """Since the controller started."""

    cycles: Counter[tuple[int, str, str, str]] = field(default_factory=Counter)  # recipe, verdict, reason, pose source
    alarms: Counter[str] = field(default_factory=Counter)
    buckets: Counter[float] = field(default_factory=Counter)
    cycle_s: float = 0.0

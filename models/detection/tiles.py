"""Where a detector looks: overlapping windows that cover the regions of a frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from imaging.errors import InputError
from imaging.geometry import Box
from models.detection.prepare import Size, round_up

Mode = Literal["auto", "tiles", "whole"]

TILE_PX = 640
MIN_TILE_PX, MAX_TILE_PX = 64, 4096
MAX_OVERLAP = 0.75
CONTEXT_PX = 32  # seen around a region, so that a defect on its edge is not cut off


@dataclass(frozen=True)
class Tiling:
    mode: Mode = "auto"
    tile_px: int | None = None  # by default the size that the model was exported for, or else 640
    overlap: float = 0.25

    def __post_init__(self) -> None:
        if self.tile_px is not None and not MIN_TILE_PX <= self.tile_px <= MAX_TILE_PX:
            raise InputError(f"A tile must have {MIN_TILE_PX} to {MAX_TILE_PX} px a side, not {self.tile_px}.")
        if not 0 <= self.overlap <= MAX_OVERLAP:
            raise InputError(f"The tiles' overlap is a share from 0 to {MAX_OVERLAP}, not {self.overlap}.")


def cover(regions: Sequence[Box], frame: Size, tile: Size, overlap: float, step_px: Size) -> list[Box]:
    """Windows inside the frame, no larger than `tile`, and multiples of `step_px` where the frame has room."""

    def grid(area: Box) -> list[list[tuple[int, int]]]:
        return [_spans(area[i], area[i + 2], frame[i], tile[i], overlap, step_px[i]) for i in (0, 1)]

    def cost(area: Box) -> int:
        return math.prod(len(spans) * spans[0][1] for spans in grid(area))

    costs: dict[Box, int] = {}
    for area in regions:  # those that lie close together are cheaper to cover as one
        own = cost(area)
        while near := next((other for other in costs if cost(_hull(area, other)) <= own + costs[other]), None):
            del costs[near]
            own = cost(area := _hull(area, near))
        costs[area] = own
    windows = (Box(x, y, w, h) for columns, rows in map(grid, costs) for y, h in rows for x, w in columns)
    return list(dict.fromkeys(windows))


def _spans(start: int, length: int, limit: int, tile: int, overlap: float, step: int) -> list[tuple[int, int]]:
    """Starts and lengths along one axis: the fewest tiles that overlap enough, each as short as that allows."""
    shared = round(tile * overlap)
    count = max(1, math.ceil((length - shared) / (tile - shared)))
    side = math.ceil((length + (count - 1) * shared) / count) if count > 1 else length + 2 * CONTEXT_PX
    side = min(round_up(side, step), tile, limit)
    if count == 1:
        return [(min(max(start + (length - side) // 2, 0), limit - side), side)]
    return [(start + round(index * (length - side) / (count - 1)), side) for index in range(count)]


def _hull(a: Box, b: Box) -> Box:
    x, y = min(a.x, b.x), min(a.y, b.y)
    return Box(x, y, max(a.x + a.width, b.x + b.width) - x, max(a.y + a.height, b.y + b.height) - y)

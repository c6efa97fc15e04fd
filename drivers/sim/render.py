"""From drawings on the table to a sensor's frame, a band of rows at a time so that only the frame is ever large."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numba import njit

from drivers.sim.artwork import Artwork
from drivers.sim.optics import Optics, Placement, Points
from imaging.badlight import REACH, BadLight, noise_sigma, spoil
from imaging.geometry import Box, Pose
from imaging.pixels import Floats, Image

CELL_PX = 16  # the mapping from pixel to drawing is exact on a grid this fine, and interpolated between
BAND_ROWS = 64
TABLE_GREY = 62.0
FALL_OFF = 0.06  # the share of light lost at the middle of each edge


@dataclass(frozen=True)
class Sheet:
    """A drawing that lies at `place`. `unbend` replaces the rigid mapping from the table to the drawing."""

    artwork: Artwork
    place: Placement
    z_mm: float = 0.0
    unbend: Callable[[Points], Points] | None = None


@dataclass(frozen=True)
class Spoiler:
    fault: BadLight
    target: Pose
    size_px: float
    seed: int  # every exposure of one part gets the same bad light


def render(
    optics: Optics, sheets: Sequence[Sheet], gain: float, rng: np.random.Generator, spoiler: Spoiler | None = None
) -> Image:
    """A frame of the sheets, the last on top, with `gain` times the light of a good exposure."""
    width, height = optics.size
    layers = [(sheet.artwork.texels, *grid) for sheet in sheets if (grid := _texel_grid(optics, sheet))]
    across, down = ((1 - FALL_OFF * np.linspace(-1, 1, count) ** 2).astype(np.float32) for count in optics.size)
    read_variance, variance_at_one = noise_sigma(np.array([0, 1], np.float32)) ** 2
    noise = _noise()
    noise_starts = rng.integers(len(noise) - width, size=height)
    frame = np.empty((height, width), np.uint8)

    def expose(box: Box, bad: Spoiler | None = None) -> None:
        light = np.full((box.height, box.width), TABLE_GREY, np.float32)
        for texels, grid, left, top in layers:
            _paint(light, texels, grid, left - box.x, top - box.y)
        if bad:
            target = Pose(bad.target.x - box.x, bad.target.y - box.y)
            spoil(light, bad.fault, target, bad.size_px, np.random.default_rng(bad.seed))
        variances = read_variance, variance_at_one - read_variance
        _sense(frame, light, box.x, box.y, across, down * np.float32(gain), noise, noise_starts, *variances)

    for top in range(0, height, BAND_ROWS):
        expose(Box(0, top, width, min(BAND_ROWS, height - top)))
    if spoiler:
        centre, reach = np.array([spoiler.target.x, spoiler.target.y]), REACH * spoiler.size_px
        if box := _within(optics, centre - reach, centre + reach):
            expose(box, spoiler)
    return frame


def _within(optics: Optics, least: Points, greatest: Points) -> Box | None:
    left, top = np.maximum(np.floor(least), 0).astype(int).tolist()
    right, bottom = np.minimum(np.ceil(greatest), optics.size).astype(int).tolist()
    return Box(left, top, right - left, bottom - top) if right > left and bottom > top else None


def _texel_grid(optics: Optics, sheet: Sheet) -> tuple[Floats, int, int] | None:
    """The texel seen at each node of a grid over the sheet, and the pixel of the grid's first node."""
    corners = optics.project(sheet.place.to_outer(sheet.artwork.corners_mm), sheet.z_mm)
    if not (box := _within(optics, corners.min(axis=0), corners.max(axis=0))):
        return None
    columns = np.arange(box.x, box.x + box.width + CELL_PX, CELL_PX)
    rows = np.arange(box.y, box.y + box.height + CELL_PX, CELL_PX)
    on_table = optics.unproject(np.stack(np.meshgrid(columns, rows), axis=-1), sheet.z_mm)
    on_sheet = (sheet.unbend or sheet.place.to_local)(on_table)
    return ((on_sheet - sheet.artwork.origin_mm) * sheet.artwork.per_mm).astype(np.float32), box.x, box.y


@cache
def _noise() -> Floats:
    """Each row of a frame reads this from a random start: drawing 20 million fresh values takes ten times as long."""
    return np.random.default_rng(0).standard_normal(2**18, np.float32)


@njit(nogil=True, cache=True, fastmath=True)  # type: ignore[untyped-decorator]
def _paint(light: Floats, texels: Image, grid: Floats, left: int, top: int) -> None:
    last_v, last_u = texels.shape[0] - 1, texels.shape[1] - 1
    step = np.float32(1 / CELL_PX)
    for y in range(max(0, top), min(light.shape[0], top + (grid.shape[0] - 1) * CELL_PX)):
        row, down = (y - top) // CELL_PX, np.float32((y - top) % CELL_PX) * step
        for column in range(grid.shape[1] - 1):
            u0 = grid[row, column, 0] + down * (grid[row + 1, column, 0] - grid[row, column, 0])
            v0 = grid[row, column, 1] + down * (grid[row + 1, column, 1] - grid[row, column, 1])
            u1 = grid[row, column + 1, 0] + down * (grid[row + 1, column + 1, 0] - grid[row, column + 1, 0])
            v1 = grid[row, column + 1, 1] + down * (grid[row + 1, column + 1, 1] - grid[row, column + 1, 1])
            if max(u0, u1) < 0 or max(v0, v1) < 0 or min(u0, u1) >= last_u or min(v0, v1) >= last_v:
                continue
            first = left + column * CELL_PX
            for x in range(max(0, first), min(light.shape[1], first + CELL_PX)):
                along = np.float32(x - first) * step
                u, v = u0 + along * (u1 - u0), v0 + along * (v1 - v0)
                if u >= 0 and v >= 0 and u < last_u and v < last_v:
                    i, j = np.uint32(v), np.uint32(u)
                    a, b = u - np.float32(j), v - np.float32(i)
                    clear = np.float32(1) - _blend(texels, i, j, 1, a, b) * np.float32(1 / 255)
                    light[y, np.uint32(x)] = _blend(texels, i, j, 0, a, b) + clear * light[y, np.uint32(x)]


@njit(inline="always")  # type: ignore[untyped-decorator]
def _blend(texels: Image, i: np.uint32, j: np.uint32, channel: int, a: np.float32, b: np.float32) -> np.float32:
    below, right = i + np.uint32(1), j + np.uint32(1)  # unsigned, which spares numba a test for negative indices
    p, q = np.float32(texels[i, j, channel]), np.float32(texels[i, right, channel])
    r, s = np.float32(texels[below, j, channel]), np.float32(texels[below, right, channel])
    upper, lower = p + a * (q - p), r + a * (s - r)
    return upper + b * (lower - upper)


@njit(nogil=True, cache=True, fastmath=True)  # type: ignore[untyped-decorator]
def _sense(
    frame: Image,
    light: Floats,
    left: int,
    top: int,
    gain_across: Floats,
    gain_down: Floats,
    noise: Floats,
    noise_starts: Image,
    read_variance: np.float32,
    shot_variance: np.float32,
) -> None:
    across = gain_across[left:]
    for y in range(light.shape[0]):
        pixels, draws, gain = frame[top + y, left:], noise[noise_starts[top + y] + left :], gain_down[top + y]
        for x in range(light.shape[1]):
            signal = light[y, x] * across[x] * gain
            signal += np.sqrt(read_variance + shot_variance * signal) * draws[x] + np.float32(0.5)
            pixels[x] = np.int32(min(max(signal, np.float32(0)), np.float32(255)))

"""What measured pixels say about a proposed pose, whatever proposed it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from imaging.geometry import Point, Pose, wrap_deg
from imaging.pixels import Image, white_level
from station.matching import tiles as t
from station.matching.pattern import Pattern
from station.matching.planes import Plane, borrow, readable
from station.matching.score import Doubles, Placement
from station.matching.shrink import INTENSITY, shrink
from station.matching.tilefit import CONFIRMED, INFORMATION, LACKING, SCATTER, SHOWN, fit_step
from station.matching.tiles import PATCH_SIDE, SIDE, ZOOM, Tiles

_MOST_TILES, _MOST_STEPS = 100, 8
_FAINTEST = 0.12  # of a bold edge's energy: anything fainter may be background, which need not repeat
_UNBIASED_SHARE = 0.8  # of the detail; with less of it left by clipping, errors outgrow the covariance in step
_MOST_BIAS = 2.0  # more would refuse large boxes, whose errors stay small
_FLOOR_CELLS = 0.025  # what interpolation leaves, however many tiles agree


@dataclass(frozen=True)
class Evidence:
    """The pose that the pixels favour, and the shares of the template's detail that confirm it or tell against it.

    The rest is hidden: clipped, or outside the frame.
    """

    pose: Pose
    confirmed: float
    contradicted: float
    missing: float  # the part of that where the frame is blank, and not just different
    agreement: Doubles  # of each tile, from 0 to 1
    plain: Image  # which tiles are in view and not clipped
    judged: Image  # which are at least not mostly clipped
    shown: Doubles  # 2 x 2: along any unit direction, how many tiles show an edge across it where it should be
    lacking: Doubles  # the same for edges that would be plain to see, and are not there
    covariance: Doubles  # of x, y, angle in radians and relative scale

    def edges_to_spare(self, lacking_weight: float) -> float:
        """Tiles whose edges are shown, less those whose edges are lacking, in the direction where that is least."""
        (a, b), (_, c) = (self.shown - lacking_weight * self.lacking).tolist()
        return float((a + c) / 2 - math.hypot((a - c) / 2, b))

    def sigma_px(self, point: Point) -> float:
        """The standard deviation, in its worst direction, of an image point that moves with the pose."""
        dx, dy = point[0] - self.pose.x, point[1] - self.pose.y
        motion = np.array([[1, 0, dy, dx], [0, 1, -dx, dy]])
        (a, b), (_, c) = (motion @ self.covariance @ motion.T).tolist()
        return math.sqrt((a + c) / 2 + math.hypot((a - c) / 2, b))

    @property
    def sigma_deg(self) -> float:
        return math.degrees(math.sqrt(self.covariance[2, 2]))

    def lead_over(self, rival: "Evidence") -> float:
        """In tiles: those that clearly prefer this pose, less twice those that clearly prefer the rival."""
        gap = self.agreement - rival.agreement
        return float(gap[(gap > 0.15) & rival.judged].sum() + 2 * gap[(gap < -0.15) & self.judged].sum())


@dataclass(frozen=True, eq=False)
class Witness:
    """A template as small tiles, each of which is judged under its own light."""

    tiles: Tiles
    shares: Doubles  # of the template's detail
    factor: int
    rim_px: float
    free: tuple[bool, bool]

    @classmethod
    def teach(cls, image: Image, mask: Image | None, factor: int, free: tuple[bool, bool]) -> Self:
        """Shrunk by a `factor`, it forgives parts that differ in fine detail. `free` is for angle and scale."""
        pattern = Pattern.prepare(image, mask, INTENSITY)
        values, weights, u, v = pattern.level(factor)
        values = values * np.float32(255 / white_level(pattern.image))
        cared = weights > 0.9
        corners, contrast, faintest = _choose_tiles(values, cared)
        half = PATCH_SIDE // 2
        values, cared = np.pad(values, half, "edge"), np.pad(cared, half)
        patches = []
        for x, y in corners:
            window = slice(y, y + PATCH_SIDE), slice(x, x + PATCH_SIDE)
            patch = cv2.resize(values[window], None, fx=ZOOM, fy=ZOOM, interpolation=cv2.INTER_LANCZOS4)
            patch[~cared[window].repeat(ZOOM, axis=0).repeat(ZOOM, axis=1)] = t.IGNORED
            patches.append(patch)
        centres = np.array([(u[x] - factor / 2, v[y] - factor / 2) for x, y in corners], np.float64)
        return cls(
            Tiles(np.vstack(patches), centres, faintest), contrast / contrast.sum(), factor, pattern.rim_px, free
        )

    def examine(self, frames: Sequence[Image], pose: Pose, *, fit: bool = True) -> Evidence:
        """Judge a pose on one or more exposures of the same scene, after moving it to where they put it."""
        pixels = [readable(frame) for frame in frames]
        at: Placement = float(pose.x), float(pose.y), math.radians(pose.angle_deg), float(pose.scale)
        reach = self.rim_px * pose.scale + 2 * SIDE * self.factor
        window = at[0] - reach, at[1] - reach, at[0] + reach, at[1] + reach
        planes: list[Plane] = [shrink(borrow(frame), self.factor, INTENSITY, *window) for frame in pixels]
        near = (
            slice(max(0, int(window[1])), max(1, int(window[3]))),
            slice(max(0, int(window[0])), max(1, int(window[2]))),
        )
        white = float(max(white_level(frame[near]) for frame in pixels))
        measures, step = np.empty((len(planes), len(self.shares), t.MEASURES)), math.inf
        for _ in range(_MOST_STEPS if fit else 1):
            sums = np.zeros((4, 4, 4))
            for plane, rows in zip(planes, measures, strict=True):
                t.measure_tiles(plane, white, self.tiles, at, rows)
            ahead, step = fit_step(measures, self.tiles, at, self.factor, self.rim_px, self.free, step, sums)
            at = ahead if fit else at
            if step < (0.03 if self.factor == 1 else 0.15):
                break
        agreement = measures[:, :, t.AGREEMENT].max(axis=0)
        clipped = np.where(measures[:, :, t.SEEN], measures[:, :, t.CLIPPED], 1).min(axis=0)
        plain, judged, confirmed = clipped < 0.1, clipped < 0.8, agreement >= CONFIRMED
        spread, gains = measures[:, :, t.SPREAD].max(axis=0), measures[0, confirmed, t.GAIN]
        usual_gain = gains.mean() if len(gains) else math.inf
        return Evidence(
            Pose(at[0], at[1], wrap_deg(math.degrees(at[2])), at[3]),
            float(self.shares @ confirmed),
            float(self.shares @ (plain & (agreement < CONFIRMED / 2))),
            float(self.shares @ (plain & (agreement < CONFIRMED / 2) & (spread < 0.4 * usual_gain))),
            agreement,
            plain,
            judged,
            sums[SHOWN, :2, :2],
            sums[LACKING, :2, :2],
            self._covariance(sums, step) * self._clipping_bias(confirmed, plain) ** 2,
        )

    def _clipping_bias(self, confirmed: Image, plain: Image) -> float:
        """Clipped tiles show only the foot of each edge. They all err alike, so their scatter does not tell of it."""
        left = max(1 - float(self.shares @ (~confirmed & ~plain)), _UNBIASED_SHARE / _MOST_BIAS)
        by_foot = float(self.shares @ (confirmed & ~plain)) / max(float(self.shares @ confirmed), 1e-3)
        return 1 + by_foot * max(0.0, _UNBIASED_SHARE / left - 1)

    def _covariance(self, sums: Doubles, last_step: float) -> Doubles:
        """What noise allows, plus what the tiles' disagreement shows, plus what the fit left undone."""
        free = np.array([1.0, 1.0, *self.free])
        inverse = np.linalg.inv(sums[INFORMATION] + np.diag(np.where(free, 1e-6, 1e20)))
        cells = inverse + inverse @ sums[SCATTER] @ inverse + np.diag(free * (_FLOOR_CELLS**2 + (last_step / 3) ** 2))
        units = self.factor / np.array([1, 1, self.rim_px, self.rim_px])
        covariance: Doubles = cells * units * units[:, None]
        return covariance


def _choose_tiles(values: Image, cared: Image) -> tuple[list[tuple[int, int]], Doubles, float]:
    """The cells whose top left corners are the tiles' middles, each tile's contrast, and the faintest edge."""
    inner, weight = SIDE - 2, cared.astype(np.float32)
    by_x, by_y = (cv2.Sobel(values, -1, dx, 1 - dx, ksize=1, scale=0.5) * weight for dx in (1, 0))
    rows, columns = (
        np.linspace(min(7, side // 3), side - min(7, side // 3), max(3, -(-side // (inner - 2)))).round().astype(int)
        for side in values.shape
    )
    xx, xy, yy = (
        cv2.boxFilter(term, -1, (inner, inner), normalize=False, borderType=cv2.BORDER_CONSTANT)[np.ix_(rows, columns)]
        .ravel()
        .astype(np.float64)
        for term in (by_x * by_x, by_x * by_y, by_y * by_y)
    )
    _, directions = np.linalg.eigh([[xx.sum(), xy.sum()], [xy.sum(), yy.sum()]])
    weak, strong = (np.maximum(x * x * xx + 2 * x * y * xy + y * y * yy, 1e-6) for x, y in directions.T)
    bold_weak, bold_strong = (float(np.sum(edges**2) / np.sum(edges)) for edges in (weak, strong))
    faintest = max(_FAINTEST * bold_weak, _FAINTEST**2 * bold_strong / 2)
    (chosen,) = np.nonzero(weak + strong >= faintest)
    if len(chosen) > _MOST_TILES:  # as many for edges one way as for the other
        interest = np.cumsum(sum(term / term.sum() for term in (np.sqrt(weak[chosen]), np.sqrt(strong[chosen]))))
        marks = (np.arange(_MOST_TILES) + 0.5) / _MOST_TILES * interest[-1]
        chosen = chosen[np.unique(np.searchsorted(interest, marks))]
    corners = [(int(columns[index % len(columns)]), int(rows[index // len(columns)])) for index in chosen]
    return corners, np.sqrt(weak + strong)[chosen], faintest

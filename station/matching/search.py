"""One search, from the frame to ranked matches."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from station.matching import scan
from station.matching.cores import in_bands
from station.matching.overlap import suppress
from station.matching.pattern import Pattern
from station.matching.planes import Plane
from station.matching.pursuit import Wish, least_score, pursue
from station.matching.pyramid import patch_around
from station.matching.refine import Ladder, Limits
from station.matching.score import Doubles, Placement, correlation, dense_sums
from station.matching.shrink import INTENSITY, REACH_CELLS, apply_feature, fill_cells, plane_around, row_step_for
from station.matching.simd import BYTE_SHUFFLE

# Rough costs on one core, to decide whether a step is worth sharing out.
_READ_PX_PER_US, _SCAN_TAPS_PER_US, _SCORE_PX_PER_US = 20_000, 12_000, 2500
_PEAK_US = 5
_SCORE_ROWS = 32


@dataclass(frozen=True)
class Model:
    """All that teaching produces. `lookalikes` are offsets (u, v) at which the template resembles itself."""

    pattern: Pattern
    bank: scan.Bank
    ladder: Ladder
    angle_step: float
    lookalikes: Doubles = field(default_factory=lambda: np.empty((0, 2)))

    @property
    def top_factor(self) -> int:
        return int(self.ladder.factors[0])

    def down_to(self, cell_px: int) -> Self:
        """Without the levels below the first whose cells are that small. It can give no exact score."""
        count = np.count_nonzero(self.ladder.factors > cell_px) + 1
        return replace(self, ladder=self.ladder._replace(factors=self.ladder.factors[:count]))


def _scan_us(model: Model, cell_count: int) -> float:
    return cell_count * len(model.bank.tap_cells) / _SCAN_TAPS_PER_US


def coarse_peaks(model: Model, frame: Plane, limits: Limits, wish: Wish) -> tuple[Plane, Doubles]:
    """The coarsest level, and its most promising poses with their scores and contrast bonuses."""
    bank, factor, feature = model.bank, model.top_factor, model.ladder.feature
    left, top, right, bottom = wish.window
    slack = (bank.radius + 2 + REACH_CELLS[feature]) * factor
    plane = plane_around(frame, factor, left - slack, top - slack, right + slack, bottom + slack)
    row_step = row_step_for(factor)
    read_us = plane.width * plane.height * factor**2 / row_step / _READ_PX_PER_US
    in_bands(lambda first, stop: fill_cells(frame, plane, first, stop, row_step), 0, plane.height, read_us)
    apply_feature(plane, feature)

    cells = (
        max(plane.left, int(left // factor)),
        max(plane.top, int(top // factor)),
        min(plane.left + plane.width, int(right // factor) + 1),
        min(plane.top + plane.height, int(bottom // factor) + 1),
    )
    if cells[0] >= cells[2] or cells[1] >= cells[3]:
        return plane, np.empty((0, 6))
    angles, scales = bank.poses.T
    wanted = (
        np.cos(angles - limits.angle_middle) >= math.cos(min(math.pi, limits.angle_reach + model.angle_step / 2))
    ) & (scales > 0)
    floor, max_peaks = max(0.1, least_score(model.ladder, 0, wish.min_score)), wish.max_peaks
    scan_us = _scan_us(model, (cells[2] - cells[0]) * (cells[3] - cells[1]))
    bands = in_bands(
        lambda *band: scan.scan(plane, bank, wanted, cells, band, floor, limits.min_visible - 0.15, max_peaks),
        cells[1],
        cells[3],
        scan_us,
    )
    peaks = bands[0] if len(bands) == 1 else scan.strongest(np.concatenate(bands), max_peaks)
    starts = np.empty((len(peaks), 6))
    starts[:, :2] = (peaks[:, scan.CELL_X : scan.CELL_Y + 1] + 0.5) * factor - 0.5
    starts[:, 2:4], starts[:, 4] = bank.poses[peaks[:, scan.POSE].astype(np.intp)], peaks[:, scan.SCORE]
    starts[:, 5] = peaks[:, scan.PRIORITY] - peaks[:, scan.SCORE]
    return plane, starts


def finalists(model: Model, frame: Plane, limits: Limits, wish: Wish) -> Doubles:
    """Rows of x, y, angle, scale, estimated score and visible share, in no order."""
    if min(frame.width, frame.height) < 2 * model.top_factor:
        return np.empty((0, 6))
    top, starts = coarse_peaks(model, frame, limits, wish)
    # Clutter makes chance peaks, so a dear scan is worth as long again in following them.
    patience = 256 + 16 * wish.max_count + int(_scan_us(model, top.width * top.height) / _PEAK_US)
    return pursue(frame, top, model.ladder, model.lookalikes, starts, limits, wish, patience)


def exact_score(model: Model, frame: Plane, pose: Placement) -> float:
    if model.ladder.feature != INTENSITY:
        frame = patch_around(frame, model.ladder, len(model.ladder.factors) - 1, pose)
    dense = model.pattern.dense(4 if BYTE_SHUFFLE and frame.pixel_bytes == 1 else 1)
    rows, cost_us = dense.values.height, model.pattern.image.size / _SCORE_PX_PER_US
    if rows <= _SCORE_ROWS * 4:
        return correlation(*dense_sums(frame, dense, pose, 0, rows).tolist())

    def sums(first: int, stop: int) -> list[Doubles]:
        # The same pieces on any number of cores, so that they add up to the same last bit.
        starts = range(first * _SCORE_ROWS, stop * _SCORE_ROWS, _SCORE_ROWS)
        return [dense_sums(frame, dense, pose, start, min(start + _SCORE_ROWS, rows)) for start in starts]

    bands = in_bands(sums, 0, -(-rows // _SCORE_ROWS), cost_us)
    return correlation(*np.sum([piece for band in bands for piece in band], axis=0).tolist())


def search(model: Model, frame: Plane, limits: Limits, wish: Wish) -> Doubles:
    """The matches, best first, as rows of x, y, angle, scale, exact score and visible share."""
    rows = finalists(model, frame, limits, wish)
    rows[:, 4] = [exact_score(model, frame, (x, y, angle, scale)) for x, y, angle, scale, _, _ in rows.tolist()]
    rows = rows[rows[:, 4] >= wish.min_score]
    ranked = rows[np.argsort(-rows[:, 4], kind="stable")]
    return suppress(ranked, model.pattern.half_size, wish.max_overlap, wish.max_count)

"""Choosing the pyramid's depth by trial: the coarsest level from which the template still finds itself."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

import cv2
import numpy as np

from imaging.errors import InputError
from imaging.pixels import Floats, Image
from station.matching.bank import bank_cells, build_bank, pose_steps
from station.matching.ladder import build_ladder, factors_below, level_points
from station.matching.pattern import Pattern
from station.matching.planes import borrow
from station.matching.pursuit import Wish, pursue
from station.matching.pyramid import patch_around
from station.matching.refine import Limits, refine, turn_between
from station.matching.score import Doubles, Placement
from station.matching.search import Model, coarse_peaks
from station.matching.shrink import CONTRAST, GRADIENT, INTENSITY

_FACTORS = sorted({odd << power for odd in (1, 3, 5) for power in range(10)}, reverse=True)
_MOST_CELLS, _NARROWEST_CELLS = 1600, 2.5
_LEAST_RETENTION = {INTENSITY: 0.72, GRADIENT: 0.55, CONTRAST: 0.6}  # edges lose more between cells, and vary more
_LEAST_DETAIL = 0.1
_MOST_BANK_CELLS = 12e6  # about 700 MB while it is built
_TAPS_A_CELL = 2.5  # scanned, for each cell that was asked for
_LEAST_TRIAL_PX = 40_000
_MOSTLY = 0.8
_SAFETY = 0.96  # a few trials will not have met the worst case
_PHASES = ((0.0, 0.5), (0.5, 0.0), (0.3, 0.7))  # of a cell, added to each trial's own offset


@dataclass(frozen=True)
class Trial:
    scene: Image
    truth: Placement


@dataclass(frozen=True)
class Showing:
    found: float  # the share of trials
    model: Model

    @property
    def retention(self) -> float:
        return float(self.model.ladder.retention[0])

    @property
    def retains(self) -> bool:
        return self.retention >= _LEAST_RETENTION[self.model.pattern.feature]


def choose_model(pattern: Pattern, limits: Limits, fewest_cells: int) -> tuple[Model, bool]:
    """The model to search with, and whether it passed."""
    points = cache(partial(level_points, pattern))
    factors, taps = _candidate_factors(pattern, limits, fewest_cells), round(_TAPS_A_CELL * fewest_cells)
    # A level that keeps little of the template's variance would be ruled by shading.
    least_variance = _LEAST_DETAIL * points(1)[1]
    first = next((index for index, factor in enumerate(factors) if points(factor)[1] >= least_variance), -1)
    shrink = _trial_shrink(pattern, factors[-1]) if first >= 0 else 1
    small = pattern.shrunk(shrink)
    small_points = points if shrink == 1 else cache(partial(level_points, small))

    def model_at(factor: int) -> Model | None:
        below = [level // shrink for level in factors_below(factor, pattern) if level > shrink] + [1]
        return _model(small, limits, below, small_points, taps)

    trials = list(_trials(small, limits, margin_px=3 * factors[0] // shrink))
    model, passed = _coarsest_to_pass(model_at, factors[first:], factors[0], trials, limits)
    if shrink == 1:
        return model, passed
    below = factors_below(model.top_factor * shrink, pattern)
    tried = model.ladder.retention[:-1]
    retention = np.append(np.pad(tried, (0, len(below) - len(tried)), "edge"), 1)
    steps = pose_steps(small, model.top_factor, limits)
    ladder = build_ladder(pattern, below, [points(level) for level in below])._replace(retention=retention)
    return Model(pattern, build_bank(pattern, below[0], limits, steps, taps), ladder, steps[0]), passed


def _trial_shrink(pattern: Pattern, finest_factor: int) -> int:
    """The trials judge coarse levels, so a large template takes them shrunk, by a factor that all share."""
    shrink = 1
    while pattern.image.size / (2 * shrink) ** 2 >= _LEAST_TRIAL_PX and 12 * shrink <= finest_factor:
        shrink *= 2
    return shrink


def _model(
    pattern: Pattern, limits: Limits, factors: list[int], points: Callable[[int], tuple[Floats, float]], taps: int
) -> Model | None:
    """None if its coarse poses would not fit in memory."""
    steps = pose_steps(pattern, factors[0], limits)
    if bank_cells(pattern, factors[0], limits, steps) > _MOST_BANK_CELLS:
        return None
    ladder = build_ladder(pattern, factors, [points(factor) for factor in factors])
    return Model(pattern, build_bank(pattern, factors[0], limits, steps, taps), ladder, steps[0])


def _coarsest_to_pass(
    model_at: Callable[[int], Model | None], factors: list[int], coarsest: int, trials: list[Trial], limits: Limits
) -> tuple[Model, bool]:
    """Or else the one that came nearest. Its ladder has the retention that the trials showed."""
    failures = list[Showing]()
    for factor in factors:
        # Half the cell costs many times as much, which only a level that fails often is worth.
        if 2 * factor < coarsest and any(failure.found >= _MOSTLY and failure.retains for failure in failures):
            break
        if (model := model_at(factor)) is None:
            break
        ladder = model.ladder
        kept = np.array([_attempt(model, limits, trial, phase) for trial in trials for phase in _PHASES])
        found = kept[kept[:, 0] > 0]
        retention = np.minimum(found.min(axis=0, initial=1), 1) * _SAFETY if len(found) else ladder.retention
        retention[-1] = 1
        outcome = Showing(len(found) / len(kept), replace(model, ladder=ladder._replace(retention=retention)))
        if outcome.found == 1 and outcome.retains:
            return outcome.model, True
        failures.append(outcome)
    if not failures:
        raise InputError(
            "The template is too long and thin to search over these ranges. Widen or shorten it, or narrow the ranges."
        )
    best = max(failures, key=lambda failure: (failure.found, failure.retention))
    return best.model, best.found == 1


def _candidate_factors(pattern: Pattern, limits: Limits, fewest_cells: int) -> list[int]:
    area = cv2.countNonZero(pattern.care) * limits.min_scale**2
    narrow = min(cv2.boundingRect(pattern.care)[2:]) * limits.min_scale
    fitting = [f for f in _FACTORS if area / f**2 >= fewest_cells and narrow / f >= _NARROWEST_CELLS] or [1]
    return [factor for factor in fitting if area / factor**2 <= max(_MOST_CELLS, 2 * fewest_cells)] or fitting[:1]


def _trials(pattern: Pattern, limits: Limits, margin_px: int) -> Iterator[Trial]:
    """The template at awkward poses, on its own background and on darker and brighter ones."""
    rng = np.random.default_rng(0)
    mean, deviation = (value.item() for value in cv2.meanStdDev(pattern.image, mask=pattern.care))
    side = 2 * (math.ceil(pattern.rim_px * limits.max_scale) + margin_px)
    for index, place in enumerate((0.0, 0.5, -0.29, 0.13, -0.81, 0.96)):
        angle, scale = limits.angle_middle + place * limits.angle_reach, rng.uniform(limits.min_scale, limits.max_scale)
        x, y = side / 2 + rng.uniform(-1, 1, 2) * margin_px / 6
        warp = cv2.getRotationMatrix2D((0, 0), math.degrees(angle), scale)
        warp[:, 2] = (x, y) - warp[:, :2] @ (np.array(pattern.half_size) - 0.5)
        scene = cv2.warpAffine(pattern.image, warp, (side, side), borderMode=cv2.BORDER_REPLICATE)
        if index % 3:
            background = mean + deviation * (-1) ** index
            outside = cv2.warpAffine(pattern.care, warp, (side, side)) == 0
            scene[outside] = np.clip(background, 0, np.iinfo(pattern.image.dtype).max)
        yield Trial(scene, (float(x), float(y), angle, scale))


def _attempt(model: Model, limits: Limits, trial: Trial, phase: tuple[float, float]) -> Doubles:
    """The share of the final score that the scan and each level showed, or zeros if the search went astray."""
    ladder, factor = model.ladder, model.top_factor
    left, top = (round(share * factor) for share in phase)
    frame = borrow(trial.scene[top:, left:])
    x, y, angle, _ = truth = trial.truth[0] - left, trial.truth[1] - top, *trial.truth[2:]
    scores = [
        refine(patch_around(frame, ladder, level, truth), ladder, level, truth, limits, 0.0).score
        for level in range(len(ladder.factors))
    ]
    wish = Wish(0.5, 1, 0.0, 1.0, 64, (x - 4 * factor, y - 4 * factor, x + 4 * factor, y + 4 * factor))
    plane, starts = coarse_peaks(model, frame, limits, wish)

    def is_near(pose: Doubles, reach_px: float) -> bool:
        return math.dist(pose[:2], (x, y)) <= reach_px and abs(turn_between(pose[2], angle)) <= 1.5 * model.angle_step

    # A peak must lie at the truth, and stand out: one that a shifted pose tops may be no peak in a real frame.
    # But where the template leaves the pose open, as a stripe does, any equally good answer will do.
    near = [start for start in starts if is_near(start, 1.5 * factor)]
    shifted = [start for start in starts if is_near(start, math.inf) and not is_near(start, 1.5 * factor)]
    stands_out = bool(near) and all(start[4] < near[0][4] for start in shifted)
    for start in (near if stands_out else shifted or list(starts))[:4]:
        rows = pursue(frame, plane, ladder, model.lookalikes, start[None].copy(), limits, wish, 1)
        for row in rows[(rows[:, 4] >= scores[-1] - 0.02) & (scores[-1] > 0)]:
            if stands_out or not is_near(row, 1.0):
                return np.array([score / scores[-1] for score in (start[4], *scores)])
    return np.zeros(len(scores) + 1)

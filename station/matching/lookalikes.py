"""Poses at which a template resembles itself: turns, repeats, and directions in which it can slide."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from imaging.geometry import wrap_deg
from station.matching.pattern import Pattern, features
from station.matching.planes import Plane, borrow
from station.matching.refine import BY_X, BY_Y, WEIGHT, Ladder, Limits, refine
from station.matching.score import Placement
from station.matching.shrink import shrink

Levels = Callable[[int], Plane]

LIKE = 0.7  # the least self-match that counts as a resemblance
_MOST_REPEATS = 4


@dataclass(frozen=True)
class Lookalike:
    """Moved by (u, v) pixels and turned by `turn_deg`, the template matches itself with this score."""

    u: float
    v: float
    turn_deg: float
    score: float


def _own_levels(pattern: Pattern, ladder: Ladder) -> Levels:
    """The template as a frame, at each level that is asked for."""
    frame, (width, height) = borrow(pattern.image), (2 * half for half in pattern.half_size)
    return cache(lambda level: shrink(frame, int(ladder.factors[level]), ladder.feature, 0.0, 0.0, width, height))


def _self_match(levels: Levels, ladder: Ladder, start: Placement, reach: float, first_level: int) -> Lookalike | None:
    limits, pose = Limits(start[2], reach, 1.0, 1.0, 0.0), start
    for level in range(first_level, len(ladder.factors)):
        pose, score, visible = refine(levels(level), ladder, level, pose, limits, LIKE - 0.1)
        if score < LIKE - 0.1 or visible < 0.5:
            return None
    u, v = pose[0] + 0.5 - ladder.half_width, pose[1] + 0.5 - ladder.half_height
    return Lookalike(u, v, wrap_deg(math.degrees(pose[2])), score) if score >= LIKE else None


def _distinct(found: list[Lookalike], rim_px: float) -> list[Lookalike]:
    kept = [Lookalike(0, 0, 0, 1)]
    for like in sorted(found, key=lambda like: -like.score):
        if all(
            math.hypot(
                like.u - other.u, like.v - other.v, math.radians(wrap_deg(like.turn_deg - other.turn_deg)) * rim_px
            )
            > 2
            for other in kept
        ):
            kept.append(like)
    return kept[1:]


def find_turns(pattern: Pattern, ladder: Ladder, angle_step: float) -> list[Lookalike]:
    """Rotational symmetries, about the template's middle or the middle of its edges, best first."""
    levels, middle = _own_levels(pattern, ladder), np.array(pattern.half_size) - 0.5
    points = ladder.points[:, ladder.starts[-2] :]
    strength = points[WEIGHT] * (points[BY_X] ** 2 + points[BY_Y] ** 2)
    pivot = points[:2] @ strength / strength.sum()
    count = 12 * math.ceil(2 * math.pi / angle_step / 12)
    found = []
    for angle in np.arange(1, count) * 2 * math.pi / count:
        cos, sin = math.cos(angle), math.sin(angle)
        for shift in (np.zeros(2), pivot - np.array([[cos, sin], [-sin, cos]]) @ pivot):
            x, y = middle + shift
            like = _self_match(levels, ladder, (x, y, angle, 1.0), 1.2 * math.pi / count, 0)
            # A fit that ran to the end of its reach is on the slope of another peak.
            if like and abs(wrap_deg(like.turn_deg - math.degrees(angle))) < 1.19 * 180 / count:
                found.append(like)
    return _distinct(found, pattern.rim_px)


def find_repeats(pattern: Pattern, ladder: Ladder) -> list[Lookalike]:
    """Shifts by a pitch of a repeating pattern, best first."""
    factor = max(1, min(math.ceil(max(pattern.image.shape) / 384), min(pattern.image.shape) // 8))
    cells = features(pattern.image, factor, pattern.feature)
    cells = cells - cv2.blur(cells, (max(3, cells.shape[1] // 2), max(3, cells.shape[0] // 2)))
    size = 2 * cells.shape[0], 2 * cells.shape[1]
    power = np.fft.fftshift(np.fft.irfft2(np.abs(np.fft.rfft2(cells, size)) ** 2, size)).astype(np.float32)
    rows, columns = np.nonzero((power == cv2.dilate(power, np.ones((3, 3), np.uint8))) & (power > 0.25 * power.max()))
    levels, (x, y), last = _own_levels(pattern, ladder), np.array(pattern.half_size) - 0.5, len(ladder.factors) - 1
    found = []
    for peak in np.argsort(-power[rows, columns], kind="stable")[1 : 1 + 3 * _MOST_REPEATS]:
        start = x + (columns[peak] - cells.shape[1]) * factor, y + (rows[peak] - cells.shape[0]) * factor, 0.0, 1.0
        if like := _self_match(levels, ladder, start, 0.0, last if factor < 3 else max(0, last - 1)):
            found.append(like)

    def has_a_dip(like: Lookalike) -> bool:
        """A repeat matches worse on the way to it. A stripe that slides does not."""
        on_the_way = ((x + like.u * share, y + like.v * share, 0.0, 1.0) for share in (1 / 6, 1 / 4, 1 / 2))
        finest, still = levels(last), Limits(0.0, 0.0, 1.0, 1.0, 0.0)
        return any(refine(finest, ladder, last, pose, still, 9.0).score < like.score - 0.05 for pose in on_the_way)

    return list(filter(has_a_dip, _distinct(found, pattern.rim_px)))[:_MOST_REPEATS]


def slide_direction_deg(ladder: Ladder) -> float | None:
    """The direction in which the template has next to no edges, such as along a stripe, if there is one."""
    gram = ladder.grams[max(0, len(ladder.factors) - 2)]
    (weak, strong), directions = np.linalg.eigh(gram[2:4, 2:4])
    return math.degrees(math.atan2(-directions[1, 0], directions[0, 0])) % 180 if weak < 0.01 * strong else None

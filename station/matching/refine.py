"""Gauss-Newton on a level's points: the pose that best explains the image, whatever its gain and offset."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imaging.pixels import Floats
from station.matching import simd
from station.matching.jit import kernel
from station.matching.planes import Plane, layout_of, sample
from station.matching.score import Doubles, Placement, correlation, to_plane
from station.matching.simd import LANES

# The rows of the point table. From ONE on, they are the terms that the image is regressed on: an offset, the
# template, and how the template changes as it moves by a cell or its rim turns or grows by one.
U, V, WEIGHT, ONE, VALUE, BY_X, BY_Y, BY_ANGLE, BY_SCALE = range(9)
TERMS = 6

LEAST_VISIBLE_SPREAD = 0.25  # of the template's variance, for a part at the edge of the frame
_MOST_STEPS, _CLIMBING = 16, 1e-4


class Ladder(NamedTuple):
    """The template at each level, coarsest first."""

    feature: int
    half_width: float
    half_height: float
    factors: NDArray[np.intp]
    starts: NDArray[np.intp]  # where each level's points begin; whole vectors, padded with weight 0
    points: Floats
    grams: Doubles  # each level's weighted products of the terms
    retention: Doubles  # the least share of its final score that a true match keeps: in the scan, then at each level
    detail: Doubles  # the share of the template's variance that each of those sees


class Limits(NamedTuple):
    """The poses that may be reported. The angle lies within `angle_reach` of `angle_middle`."""

    angle_middle: float
    angle_reach: float
    min_scale: float
    max_scale: float
    min_visible: float


class Fit(NamedTuple):
    pose: Placement
    score: float
    visible: float


@kernel
def turn_between(first: float, second: float) -> float:
    return (second - first + math.pi) % (2 * math.pi) - math.pi


@kernel
def limited(pose: Placement, limits: Limits) -> Placement:
    turn = min(limits.angle_reach, max(-limits.angle_reach, turn_between(limits.angle_middle, pose[2])))
    return pose[0], pose[1], limits.angle_middle + turn, min(limits.max_scale, max(limits.min_scale, pose[3]))


@kernel
def solve(matrix: Doubles, vector: Doubles) -> None:
    """Overwrite `vector` with the solution of a small positive definite system, and spoil `matrix`."""
    size = len(vector)
    for pivot in range(size):
        matrix[pivot, pivot] = 1 / max(matrix[pivot, pivot], 1e-30)
        for row in range(pivot + 1, size):
            ratio = matrix[pivot, row] * matrix[pivot, pivot]
            vector[row] -= ratio * vector[pivot]
            for column in range(row, size):
                matrix[row, column] -= ratio * matrix[pivot, column]
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            vector[row] -= matrix[row, column] * vector[column]
        vector[row] *= matrix[row, row]


@kernel
def _measure(plane: Plane, ladder: Ladder, level: int, pose: Placement, weights: Floats, system: Doubles) -> float:
    """Fill `system` with the normal equations (right-hand side last), and return the image's sum of squares."""
    x, y, cos, sin = to_plane(plane, pose)
    layout, points, row = layout_of(plane), ladder.points, ladder.points.shape[1]
    start, stop = ladder.starts[level], ladder.starts[level + 1]
    hidden = i = ii = t = by_x = by_y = by_angle = by_scale = simd.splat(0)
    pivot = 0.0
    for at in range(start, stop, LANES):
        u, v = simd.load(points, U * row + at), simd.load(points, V * row + at)
        seen, inside = sample(layout, u * cos + v * sin + x, v * cos - u * sin + y)
        if at == start:  # sums about a nearby value keep faint contrast
            pivot = simd.lane(seen, 0)
        full = simd.load(points, WEIGHT * row + at)
        weight, seen = full * inside, seen - pivot
        simd.store(weights, at, weight)
        weighted = seen * weight
        hidden, i, ii = hidden + (full - weight), i + weighted, ii + weighted * seen
        t += weighted * simd.load(points, VALUE * row + at)
        by_x += weighted * simd.load(points, BY_X * row + at)
        by_y += weighted * simd.load(points, BY_Y * row + at)
        by_angle += weighted * simd.load(points, BY_ANGLE * row + at)
        by_scale += weighted * simd.load(points, BY_SCALE * row + at)
    for term, product in enumerate((i, t, by_x, by_y, by_angle, by_scale)):
        system[TERMS, term] = simd.total(product)
    whole = simd.total(hidden) == 0
    for first in range(TERMS):
        for second in range(first, TERMS):
            if whole:
                system[first, second] = ladder.grams[level, first, second]
                continue
            product = simd.splat(0)
            for at in range(start, stop, LANES):
                pair = simd.load(points, (ONE + first) * row + at) * simd.load(points, (ONE + second) * row + at)
                product += pair * simd.load(weights, at)
            system[first, second] = simd.total(product)
    return float(simd.total(ii))


@kernel
def refine(plane: Plane, ladder: Ladder, level: int, start: Placement, limits: Limits, give_up_below: float) -> Fit:
    """Climb from `start`. It stops early where even the step ahead could not reach `give_up_below`."""
    weights, system = np.empty(ladder.points.shape[1], np.float32), np.empty((TERMS + 1, TERMS))
    matrix, step = np.empty((TERMS, TERMS)), np.empty(TERMS)
    factor, last = ladder.factors[level], level == len(ladder.factors) - 1
    rim = math.hypot(ladder.half_width, ladder.half_height) / factor
    pose = limited(start, limits)
    best = Fit(pose, -1.0, 0.0)
    for steps in range(_MOST_STEPS):
        squares = _measure(plane, ladder, level, pose, weights, system)
        visible, sums = system[0, 0], system[TERMS]  # weights sum to 1, and the template has unit variance
        score = correlation(visible, system[0, 1], system[1, 1], sums[0], squares, sums[1])
        if score <= 0 or system[1, 1] - system[0, 1] ** 2 / visible < LEAST_VISIBLE_SPREAD:
            break
        if score < best.score - 0.01:  # overshot; smaller drops come from interpolating noise
            break
        stalled, best = score < best.score + _CLIMBING, Fit(pose, score, visible)
        if stalled and steps >= 3 and not last:  # a finer level will do the rest
            break
        hold_angle, hold_scale = limits.angle_reach == 0, limits.min_scale == limits.max_scale
        while True:
            _step(system, hold_angle, hold_scale, 2e-4 if last else 0.01, matrix, step)
            gain = max(step[1], 1e-9)
            longest = max(abs(step[2]), abs(step[3]), abs(step[4]), abs(step[5])) / gain
            size = 1 / (gain * max(1.0, longest))
            angle, scale = pose[2] + size * step[4] / rim, pose[3] * (1 + size * step[5] / rim)
            # At the end of its range, a parameter that pushes outwards is held and the rest are solved again.
            ahead = limited((0.0, 0.0, angle, scale), limits)
            stuck_angle = not hold_angle and abs(ahead[2] - pose[2]) < 1e-9 < abs(angle - pose[2])
            stuck_scale = not hold_scale and abs(ahead[3] - pose[3]) < 1e-9 < abs(scale - pose[3])
            if not (stuck_angle or stuck_scale):
                break
            hold_angle, hold_scale = hold_angle or stuck_angle, hold_scale or stuck_scale
        explained = -(sums[0] ** 2) / visible
        for term in range(TERMS):
            explained += step[term] * sums[term]
        promised = math.sqrt(max(0.0, explained) / (squares - sums[0] ** 2 / visible))
        # Fine detail that is a pixel out promises little of what it will give.
        if promised + (5 if last else 1.5) * (promised - score) < give_up_below:
            break
        cos, sin = size * factor * pose[3] * math.cos(pose[2]), size * factor * pose[3] * math.sin(pose[2])
        pose = (pose[0] + cos * step[2] + sin * step[3], pose[1] + cos * step[3] - sin * step[2], ahead[2], ahead[3])
        if longest < (0.004 if last else 0.05):
            best = Fit(pose, score, visible)
            break
    return best


@kernel
def slackness(ladder: Ladder, level: int) -> float:
    """How well a level pins the template down in its worst direction, over its best: near 0 for a stripe."""
    xx, xy, yy = ladder.grams[level, 2, 2], ladder.grams[level, 2, 3], ladder.grams[level, 3, 3]
    spread = math.hypot(xx - yy, 2 * xy)
    return float((xx + yy - spread) / (xx + yy + spread + 1e-30))


@kernel
def slide(plane: Plane, ladder: Ladder, level: int, pose: Placement, reach_px: float) -> Placement:
    """The best pose on the line along which the template is least pinned down."""
    weights, system = np.empty(ladder.points.shape[1], np.float32), np.empty((TERMS + 1, TERMS))
    gram, best, best_score = ladder.grams[level], pose, -1.0
    heading = 0.5 * math.atan2(-2 * gram[2, 3], gram[3, 3] - gram[2, 2]) - pose[2]
    step_px = 1.5 * plane.factor
    for steps in range(-int(reach_px / step_px), int(reach_px / step_px) + 1):
        x, y = pose[0] + steps * step_px * math.cos(heading), pose[1] + steps * step_px * math.sin(heading)
        squares = _measure(plane, ladder, level, (x, y, pose[2], pose[3]), weights, system)
        score = correlation(system[0, 0], system[0, 1], system[1, 1], system[TERMS, 0], squares, system[TERMS, 1])
        if score > best_score and system[0, 0] > 0.99:
            best, best_score = (x, y, pose[2], pose[3]), score
    return best


@kernel
def _step(
    system: Doubles, hold_angle: bool, hold_scale: bool, stiffness: float, matrix: Doubles, step: Doubles
) -> None:
    for row in range(TERMS):
        step[row] = system[TERMS, row]
        for column in range(row, TERMS):
            matrix[row, column] = system[row, column]
    damping = stiffness * (system[2, 2] + system[3, 3])  # keeps still what the template does not pin down
    matrix[2, 2] += damping
    matrix[3, 3] += damping
    matrix[4, 4] += 1e20 if hold_angle else damping
    matrix[5, 5] += 1e20 if hold_scale else damping
    solve(matrix, step)

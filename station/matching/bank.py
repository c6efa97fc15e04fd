"""Teaching the scan: the coarse template at each angle and scale, in groups that share a support."""

import math

import numpy as np
from numpy.typing import NDArray

from imaging.pixels import Floats
from station.matching.pattern import Pattern
from station.matching.refine import Limits
from station.matching.scan import GROUP, Bank

_MOST_LOSS = 0.04  # of the score, half-way between two poses
_WIDEST_STEP = math.radians(30), 0.2
_WORTH_THINNING = 1.5
_DITHER = 0.7548777, 0.5698403  # steps down and across that spread any share of the cells evenly


def footprint_radius(pattern: Pattern, factor: int, limits: Limits) -> int:
    return math.ceil(pattern.rim_px * limits.max_scale / factor)


def pose_steps(pattern: Pattern, factor: int, limits: Limits) -> tuple[float, float]:
    """The widest steps in angle and log scale at which the template still matches itself half-way between."""
    radius, steps = footprint_radius(pattern, factor, limits), []
    for axis, widest in enumerate(_WIDEST_STEP):
        trials = widest * 0.85 ** np.arange(22)
        poses = [
            (step / 2, limits.max_scale) if axis == 0 else (0, limits.max_scale / math.exp(step / 2)) for step in trials
        ]
        values, weights = pattern.turned(factor, radius, [(0, limits.max_scale), *poses])
        unit = _standardised(values, np.broadcast_to(weights[0], values.shape))
        scores = np.sum(unit[0] * unit[1:] * weights[0], axis=(1, 2))
        steps.append(float(trials[min(int(np.count_nonzero(scores < 1 - _MOST_LOSS)), len(trials) - 1)]))
    return steps[0], steps[1]


def _standardised(values: Floats, weights: Floats) -> Floats:
    mean = np.sum(values * weights, axis=(1, 2), keepdims=True) / (weights.sum(axis=(1, 2), keepdims=True) + 1e-9)
    centred = values - mean
    unit: Floats = centred / np.sqrt(np.sum(centred**2 * weights, axis=(1, 2), keepdims=True) + 1e-9)
    return unit


def _middles(low: float, high: float, count: int) -> list[float]:
    return [low + (high - low) * (index + 0.5) / count for index in range(count)]


def _pose_counts(limits: Limits, steps: tuple[float, float]) -> tuple[int, int]:
    angles = math.ceil(2 * limits.angle_reach / steps[0])
    angles += -angles % GROUP  # a group's spare members cost nothing, and quarter turns share a support
    return max(1, angles), max(1, math.ceil(math.log(limits.max_scale / limits.min_scale) / steps[1]))


def bank_cells(pattern: Pattern, factor: int, limits: Limits, steps: tuple[float, float]) -> int:
    angles, scales = _pose_counts(limits, steps)
    return max(GROUP, angles) * scales * (2 * footprint_radius(pattern, factor, limits) + 1) ** 2


def build_bank(pattern: Pattern, factor: int, limits: Limits, steps: tuple[float, float], taps: int) -> Bank:
    """A template with far more cells than `taps` is scanned on about that many of them."""
    circle = limits.angle_reach >= math.pi
    angle_count, scale_count = _pose_counts(limits, steps)
    log_scales = math.log(limits.min_scale), math.log(limits.max_scale)
    angles = _middles(limits.angle_middle - limits.angle_reach, limits.angle_middle + limits.angle_reach, angle_count)
    poses = [(angle, math.exp(scale)) for scale in _middles(*log_scales, scale_count) for angle in angles]
    radius = footprint_radius(pattern, factor, limits)
    values, own_weights = pattern.turned(factor, radius, poses)

    members = _groups(own_weights, angle_count)
    order = members.ravel()
    shared = own_weights[members].mean(axis=1)
    shared[shared < 0.15] = 0
    if np.count_nonzero(shared) > _WORTH_THINNING * taps * len(shared):
        shared = _thinned(shared, values[order], taps)
    weights = np.repeat(shared, GROUP, axis=0)
    unit = _standardised(values[order], weights)
    group, row, column = np.nonzero(shared)
    products = (unit * weights).reshape(len(members), GROUP, *shared.shape[1:])
    integrals = np.stack([weights, weights * unit, weights * unit**2], axis=1).cumsum(axis=2).cumsum(axis=3)

    grid = np.unique(order, return_index=True)[1].reshape(scale_count, angle_count)
    around = np.pad(np.pad(grid, ((0, 0), (1, 1)), "wrap" if circle else "edge"), ((1, 1), (0, 0)), "edge")
    sides = around[1:-1, :-2], around[1:-1, 2:], around[:-2, 1:-1], around[2:, 1:-1]
    table = np.array(poses)[order]
    table[np.setdiff1d(np.arange(len(order)), grid), 1] = 0  # fillers
    return Bank(
        radius,
        table,
        np.column_stack([side.ravel()[order] for side in sides]).astype(np.intp),
        np.searchsorted(group, np.arange(len(members) + 1)).astype(np.intp),
        np.ascontiguousarray(np.column_stack([row, column]), np.intp),
        np.ascontiguousarray(
            np.column_stack([shared[group, row, column], products[group, :, row, column]]), np.float32
        ),
        np.pad(integrals, ((0, 0), (0, 0), (1, 0), (1, 0))).astype(np.float32),
    )


def _thinned(shared: Floats, values: Floats, taps: int) -> Floats:
    """Each group's weights on fewer cells: half spread evenly, and half where its members have their contrast.

    A cell is weighted by the inverse of its chance, so the score still estimates that of all cells.
    """
    spread = np.square(_standardised(values, np.repeat(shared, GROUP, axis=0)))
    spread = spread.reshape(len(shared), GROUP, *shared.shape[1:]).mean(axis=1)
    chance = np.minimum(1, taps / 2 * shared * (spread + 1 / shared.sum(axis=(1, 2), keepdims=True)))
    dither = (np.tensordot(_DITHER, np.indices(shared.shape[1:]), 1) + 0.5) % 1
    weights: Floats = np.divide(shared, chance, out=np.zeros_like(shared), where=dither < chance)
    return weights


def _groups(weights: Floats, angle_count: int) -> NDArray[np.intp]:
    """Poses of one scale in fours, each joined by those whose supports are most like its own."""
    groups = []
    for first in range(0, len(weights), angle_count):
        free = list(range(first, first + angle_count))
        while free:
            unlike = np.abs(weights[free] - weights[free[0]]).sum(axis=(1, 2))
            group = [free[index] for index in np.argsort(unlike, kind="stable")[:GROUP]]
            free = [pose for pose in free if pose not in group]
            groups.append(group + group[:1] * (GROUP - len(group)))
    return np.array(groups, np.intp)

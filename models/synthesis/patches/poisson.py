"""Poisson blending of the logarithm of brightness, so that a defect keeps its contrast at any exposure.

The solution is a patch's `contrast`, which is what it differs by from a membrane stretched over its rim, plus the
membrane over the same rim in the host. Arrays are rows x columns x channels.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from imaging.pixels import Floats, Image

Mask = NDArray[np.bool_]

BLACK = 0.03  # of white, added so that the noise of dark pixels does not pass for contrast
LEAST_NOISE = 0.004
SWEEPS, MOMENTUM = 24, 0.7
_NEIGHBOURS = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], np.float32) / 4


def to_log(image: Image, white: int) -> Floats:
    return np.log(np.atleast_3d(image).astype(np.float32) / white + BLACK, dtype=np.float32)


def from_log(levels: Floats, white: int) -> Floats:
    """Whole levels, as the sensor would clip them."""
    return np.asarray(np.clip((np.exp(levels) - BLACK) * white, 0, white).round(), np.float32)


def blurred(levels: Floats, sigma_px: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(levels, (0, 0), sigma_px), np.float32).reshape(levels.shape)


def membrane(levels: Floats, hole: Mask) -> Floats:
    """`levels`, with the hole filled by the solution of Laplace's equation. The array's own border is free."""
    if hole.all():
        return np.broadcast_to(levels.mean((0, 1)), levels.shape).astype(np.float32)
    # Only the rim may count on the coarser grids: what lies behind it has no say in the solution.
    rim = (cv2.dilate(hole.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0) & ~hole
    if not rim.any():
        return levels
    known = rim.astype(np.float32)
    return np.where(hole[..., None], _relax(levels * known[..., None], known), levels)


def grain_around(levels: Floats, support: Mask) -> float:
    """The roughness of the surface outside a patch, or inside one that fills its window."""
    grey = levels.mean(2)
    detail = np.abs(blurred(grey, 1) - blurred(grey, 3))[support if support.all() else ~support]
    return 1.5 * float(np.median(detail)) + LEAST_NOISE


def strength(difference: Floats, shape: Mask) -> float:
    """What the most marked tenth of the shape reaches, once single pixels' noise is smoothed away."""
    values = np.abs(blurred(difference, 0.8)[shape]).max(axis=1)
    rank = int(0.9 * len(values))
    return float(np.partition(values, rank)[rank])


def _relax(sums: Floats, weights: Floats) -> Floats:
    """Coarse to fine, as Jacobi's sweeps settle only the finest ripples. `sums` are levels times their weights."""
    height, width = weights.shape
    fixed = weights > 0
    values = np.asarray(sums / np.maximum(weights, 1e-12)[..., None], np.float32)
    if fixed.all():
        return values
    half = (width + 1) // 2, (height + 1) // 2
    coarse = (np.asarray(cv2.resize(each, half, interpolation=cv2.INTER_AREA), np.float32) for each in (sums, weights))
    guess = cv2.resize(_relax(np.atleast_3d(next(coarse)), next(coarse)), (width, height))
    where = fixed.astype(np.uint8)
    last = guess
    for _ in range(SWEEPS):
        swept = cv2.filter2D(cv2.copyTo(values, where, guess), -1, _NEIGHBOURS, borderType=cv2.BORDER_REPLICATE)
        last, guess = guess, cv2.addWeighted(swept, 1 + MOMENTUM, last, -MOMENTUM, 0)
    return np.asarray(cv2.copyTo(values, where, guess), np.float32).reshape(sums.shape)

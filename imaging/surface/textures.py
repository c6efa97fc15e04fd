"""Random height maps of sound surfaces."""

import math

import cv2
import numpy as np

from imaging.pixels import Floats

Shape = tuple[int, int]  # rows, columns


def swell(rng: np.random.Generator, shape: Shape, across: float, along: float | None = None) -> Floats:
    """A cubic spline through random control points, `across` samples apart down the map and `along` to the right.

    Its values have a mean of about 0 and a standard deviation of about 1.
    """
    along = along or across
    points = rng.standard_normal((math.ceil(shape[0] / across) + 3, math.ceil(shape[1] / along) + 3), np.float32)
    # Smoothed, the points lie on a B-spline, which hides the grid that they stand on.
    weights = np.array([1, 4, 1], np.float32) / math.sqrt(18)
    spline = cv2.resize(
        cv2.sepFilter2D(points, -1, weights, weights), None, fx=along, fy=across, interpolation=cv2.INTER_CUBIC
    )
    return np.ascontiguousarray(spline[int(across) :, int(along) :][: shape[0], : shape[1]], np.float32)


def grain(rng: np.random.Generator, shape: Shape, size: float, slope: float) -> Floats:
    """The even grain of moulded plastic, a casting or blasted metal, with that rms slope."""
    return _sloped(swell(rng, shape, size), slope)


def brushed(rng: np.random.Generator, shape: Shape, size: float, slope: float, heading_deg: float = 0.0) -> Floats:
    """The fine parallel grooves that rolling, grinding or brushing leave."""
    side = math.ceil(math.hypot(*shape))
    drawn = (side, side) if heading_deg else shape
    grooves = _sloped(swell(rng, drawn, size, 25 * size) + 0.5 * swell(rng, drawn, 2.3 * size, 80 * size), slope)
    if heading_deg:
        turn = cv2.getRotationMatrix2D((side / 2, side / 2), -heading_deg, 1)
        turn[:, 2] = turn[:, 2] - np.subtract(side, shape[::-1]) / 2
        grooves = np.asarray(cv2.warpAffine(grooves, turn, shape[::-1], flags=cv2.INTER_CUBIC), np.float32)
    return grooves


def _sloped(height: Floats, slope: float) -> Floats:
    height *= slope / float(np.diff(height, axis=0).std())
    return height

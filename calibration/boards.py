"""Printed targets, and finding their points in a photograph."""

import math
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from calibration.album import Rows, Sighting
from calibration.mark import MarkError, find_mark
from imaging.pixels import Image

SEARCH_SIDE_PX = 1600  # a larger image is shrunk for the search, which is slow, and measured at full size
WINDOW = 0.3  # of the least distance between corners: wide enough to average noise, clear of the next corner
MAX_WINDOW_PX = 30


@dataclass(frozen=True)
class Chessboard:
    columns: int  # of inner corners
    rows: int
    square_mm: float

    def find(self, grey: Image) -> Sighting | None:
        small, shrink = _shrunk(grey)
        pattern = self.columns, self.rows
        flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
        found, corners = cv2.findChessboardCorners(small, pattern, flags=flags)
        if not found:
            found, corners = cv2.findChessboardCornersSB(small, pattern, flags=cv2.CALIB_CB_NORMALIZE_IMAGE)
        if not found:
            return None
        return Sighting(refined(grey, _enlarged(corners, shrink), WINDOW), _lattice(*pattern) * self.square_mm)


@dataclass(frozen=True)
class CircleGrid:
    """Symmetric, or with every other row shifted by half; the image says which."""

    columns: int
    rows: int
    spacing_mm: float  # between rows

    def find(self, grey: Image) -> Sighting | None:
        small, shrink = _shrunk(grey)
        blobs = cv2.SimpleBlobDetector.Params()
        blobs.minArea, blobs.maxArea = 12, small.size / (self.columns * self.rows)
        detector = cv2.SimpleBlobDetector.create(blobs)
        for image in (small, 255 - small):
            for layout in (cv2.CALIB_CB_ASYMMETRIC_GRID, cv2.CALIB_CB_SYMMETRIC_GRID):
                found, centres = cv2.findCirclesGrid(
                    image, (self.columns, self.rows), flags=layout, blobDetector=detector
                )
                if found:
                    board = _lattice(self.columns, self.rows)
                    if layout == cv2.CALIB_CB_ASYMMETRIC_GRID:
                        board[:, 0] = 2 * board[:, 0] + board[:, 1] % 2
                    return Sighting(_centred(grey, _enlarged(centres, shrink)), board * self.spacing_mm)
        return None


def _lattice(columns: int, rows: int) -> Rows:
    return np.array([(column, row, 0) for row in range(rows) for column in range(columns)], np.float32)


def _shrunk(grey: Image) -> tuple[Image, int]:
    shrink = math.ceil(max(grey.shape) / SEARCH_SIDE_PX)
    return cv2.resize(grey, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA), shrink


def _enlarged(points: Image, shrink: int) -> Rows:
    return np.asarray((points.reshape(-1, 2) + 0.5) * shrink - 0.5, np.float32)


def _least_distance(points: Rows) -> float:
    return float(np.asarray(KDTree(points).query(points, 2)[0])[:, 1].min())


def refined(grey: Image, corners: Rows, window: float) -> Rows:
    reach = min(max(2, round(window * _least_distance(corners))), MAX_WINDOW_PX)
    until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-4
    return _enlarged(cv2.cornerSubPix(grey, corners.reshape(-1, 1, 2), (reach, reach), (-1, -1), until), 1)


def _centred(grey: Image, centres: Rows) -> Rows:
    """Each circle measured by its edge; the blob detector's centre stays where that fails."""
    reach = round(0.55 * _least_distance(centres))
    better = centres.copy()
    for row, (x, y) in zip(better, centres, strict=True):
        left, top = max(0, round(x) - reach), max(0, round(y) - reach)
        with suppress(MarkError):
            found = np.add(
                find_mark(grey[top : round(y) + reach, left : round(x) + reach], (x - left, y - top)), (left, top)
            )
            if math.dist(found, (x, y)) < reach / 5:
                row[:] = found
    return better

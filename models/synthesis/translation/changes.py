"""Where a translation changed a picture: the only source of its label."""

import cv2
import numpy as np
from numpy.typing import NDArray

from imaging.pixels import Floats

CLEAR = 3.0  # a defect changes a picture by this many times the contrast of the texture that it lies in
FAINTEST = 0.06  # and by this share of the image's mean level
EDGE_SHARE = 0.4  # of the change's peak, where its outline is drawn
LEAST_AREA_PX = 6
MOST_SHARE = 0.8  # a change to all of a picture is one of light or style
GAP = np.ones((9, 9), np.uint8)  # pieces this close are one defect


def changed_region(before: Floats, change: Floats) -> NDArray[np.bool_] | None:
    """The strongest stretch of change, or None if it is not clear. Both are rows, columns and channels."""
    strength = np.abs(_blurred(change, 1)).mean(axis=2)
    peak = float(np.partition(strength, -LEAST_AREA_PX, axis=None)[-LEAST_AREA_PX])
    if peak < FAINTEST:
        return None
    changed = (strength > EDGE_SHARE * peak).view(np.uint8)
    _, owners = cv2.connectedComponents(cv2.dilate(changed, GAP))
    around = owners == np.bincount(owners.ravel(), (strength * changed).ravel()).argmax()
    rim = len(GAP)  # or closing would join the region to the picture's edge
    region = cv2.morphologyEx(np.pad(changed * around, rim), cv2.MORPH_CLOSE, GAP)[rim:-rim, rim:-rim].copy()
    cv2.fillPoly(region, cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], (1,))
    texture = np.abs(_blurred(before, 1) - _blurred(before, 5)).mean(axis=2)[around]
    contrast = 1.48 * float(np.median(texture))  # a standard deviation that an edge does not inflate
    clear = np.count_nonzero(strength[around] >= max(FAINTEST, CLEAR * contrast)) >= LEAST_AREA_PX
    return region > 0 if clear and region.mean() <= MOST_SHARE else None


def within(change: Floats, region: NDArray[np.bool_]) -> Floats:
    """The change faded out just beyond the region, so that no defect is left without a label."""
    kept = _blurred(cv2.dilate(region.view(np.uint8), np.ones((5, 5), np.uint8)).astype(np.float32), 1)
    return change * kept


def _blurred(values: Floats, sigma_px: float) -> Floats:
    return np.atleast_3d(cv2.GaussianBlur(values, (0, 0), sigma_px)).astype(np.float32, copy=False)

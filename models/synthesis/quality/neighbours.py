"""Each defect's nearest real one. Pixels are compared, not features: a copy is the same thing, not the same kind."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from imaging.pixels import Floats, Image, to_grey
from models.synthesis.quality.crops import CROP_PX, Crop

THUMB_PX = 32
TURN_STEP_DEG = 10
SHADING_PX = 5.0  # what is smoother than this is the light's doing
CHUNK = 2000


@dataclass(frozen=True)
class Pair:
    crop: Crop
    nearest: Crop
    likeness: float  # a correlation: 1 for a copy, however it was turned, mirrored, scaled or lit
    turn_deg: int
    mirrored: bool

    def posed(self) -> Image:
        """The real crop, lying as the other does."""
        return _pose(self.nearest.pixels, self.turn_deg, self.mirrored)


def nearest(crops: Sequence[Crop], real: Sequence[Crop]) -> list[Pair]:
    if not crops:
        return []
    wanted, thumbs = _unit([_thumb(crop) for crop in crops]), [_thumb(crop) for crop in real]
    poses = [(turn_deg, mirrored) for mirrored in (False, True) for turn_deg in range(0, 360, TURN_STEP_DEG)]
    best, found = np.full(len(crops), -np.inf, np.float32), np.zeros((len(crops), 2), int)
    for number, pose in enumerate(poses):
        offered = _unit([_pose(thumb, *pose) for thumb in thumbs])
        for start in range(0, len(crops), CHUNK):
            scores = wanted[start : start + CHUNK] @ offered.T
            better = np.flatnonzero(scores.max(axis=1) > best[start : start + CHUNK])
            best[start + better] = scores[better].max(axis=1)
            found[start + better] = np.column_stack([scores[better].argmax(axis=1), np.full(len(better), number)])
    return [
        Pair(crop, real[index], float(likeness), *poses[pose])
        for crop, likeness, (index, pose) in zip(crops, best, found, strict=True)
    ]


def _thumb(crop: Crop) -> Image:
    grey = to_grey(crop.pixels).astype(np.float32)
    small = cv2.resize(grey, None, fx=THUMB_PX / CROP_PX, fy=THUMB_PX / CROP_PX, interpolation=cv2.INTER_AREA)
    return np.asarray(small - cv2.GaussianBlur(small, (0, 0), SHADING_PX))


def _pose(square: Image, turn_deg: int, mirrored: bool) -> Image:
    middle = (len(square) - 1) / 2
    warp = cv2.getRotationMatrix2D((middle, middle), turn_deg, 1)
    return cv2.warpAffine(
        square[:, ::-1] if mirrored else square, warp, square.shape[:2], borderMode=cv2.BORDER_REFLECT
    )


def _unit(thumbs: Sequence[Image]) -> Floats:
    """Weighted towards the middle, where the defect is."""
    offsets = np.linspace(-1, 1, THUMB_PX, dtype=np.float32)
    weight = np.maximum(1 - offsets**2 - offsets[:, None] ** 2, 0).ravel()
    rows = np.reshape(thumbs, (len(thumbs), -1))
    rows = (rows - (rows @ weight)[:, None] / weight.sum()) * weight
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-3), np.float32)

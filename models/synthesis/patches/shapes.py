"""The pixels of a labelled defect: from its outline or, given only a box, as far as the image tells."""

import cv2
import numpy as np

from imaging.pixels import Floats
from models.datasets import Mark
from models.synthesis.patches.poisson import Mask, blurred

SPOT_PX = 28  # a box this small is taken to hold a round spot
THICKEST_PX = 15
LINE_SPAN, LINE_FILL = 0.75, 0.6  # of its box, a line runs through at least this much, and covers at most that


def shapes_of(mark: Mark, corner: Floats, levels: Floats) -> tuple[Mask, Mask, bool]:
    """In the window of `levels`: what the label goes round, what must be carried over, and if those follow it."""
    start = np.array(mark.box[:2]) - corner
    low = np.clip(start.round(), 0, np.array(levels.shape[1::-1]) - 1).astype(int)
    high = np.clip((start + mark.box[2:]).round(), low + 1, levels.shape[1::-1]).astype(int)
    inside = slice(low[1], high[1]), slice(low[0], high[0])
    box = np.zeros(levels.shape[:2], bool)
    box[inside] = True
    outline = np.array(mark.outline, np.float32).reshape(-1, 2) - corner
    if len(outline) > 2 and cv2.contourArea(outline) < 0.98 * mark.box.width * mark.box.height:
        drawn = cv2.fillPoly(np.zeros(box.shape, np.uint8), [((outline - 0.5) * 8).astype(np.int32)], [1], shift=3)
        if (shape := (drawn > 0) & box).any():
            return shape, shape, True
    shape, size = box.copy(), (high - low).tolist()
    if max(size) <= SPOT_PX:
        shape[inside] = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, size) > 0 if min(size) > 4 else True
        return shape, box, True
    if (line := _line(levels, box, size)) is None:
        return box, box, min(size) <= min(THICKEST_PX, max(size) / 5)  # so slim a box is as good as an outline
    x, y, width, height = cv2.boundingRect(line.astype(np.uint8))
    shape[inside] = cv2.resize(line[y : y + height, x : x + width].astype(np.float32), size) > 0.3
    return shape, grown(line, 1) | shape, True


def grown(mask: Mask, radius_px: int) -> Mask:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_px + 1,) * 2)
    return np.asarray(cv2.dilate(mask.astype(np.uint8), disc) > 0)


def _line(levels: Floats, box: Mask, size: list[int]) -> Mask | None:
    """A crack or scratch that runs from one end of its box to the other, darker or lighter than the rest."""
    grey, square = blurred(levels.mean(2), 1 + max(size) / 250), np.ones((THICKEST_PX,) * 2, np.uint8)
    ridges = [np.asarray(cv2.morphologyEx(grey, kind, square)) for kind in (cv2.MORPH_BLACKHAT, cv2.MORPH_TOPHAT)]
    ridge = max(ridges, key=lambda each: float(np.percentile(each[box], 98)))
    usual, peak = np.percentile(ridge[box], (30, 98))
    marked = (ridge > usual + 0.45 * (peak - usual)) & box
    count, pieces, facts, _ = cv2.connectedComponentsWithStats(grown(marked, 2).astype(np.uint8))
    if count < 2:
        return None
    line = marked & (pieces == 1 + facts[1:, cv2.CC_STAT_AREA].argmax())
    spans = np.array(cv2.boundingRect(line.astype(np.uint8))[2:]) + 2 >= LINE_SPAN * np.array(size)
    # A blotch's rim or a rough texture may span the box too, but is far longer than the way across.
    slender = grown(line, 2).sum() < np.hypot(size[0], size[1]) * (12 + 0.04 * max(size))
    return line if spans.all() and slender and line.sum() < LINE_FILL * box.sum() else None

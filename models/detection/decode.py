"""From a network's raw output to boxes: rows of left, top, right, bottom, score and class, best first."""

from typing import Literal

import cv2
import numpy as np

from imaging.pixels import Floats
from models.detection.boxes import iou

# anchors: (4 + classes, anchors), centre and size in pixels, as YOLOv8 gives them, still to be suppressed.
# queries: (queries, 4 + classes), centre and size as shares of the input, as RT-DETR gives them.
# ranked:  (queries, 6), the same with a score and a class, as newer exports of RT-DETR give them.
# corners: (boxes, 6), corners in pixels, a score and a class: end-to-end heads, and exports with nms=True.
Layout = Literal["anchors", "queries", "ranked", "corners"]

NMS_IOU, MAX_BOXES, MAX_CANDIDATES = 0.7, 300, 30_000  # as Ultralytics' predictor has them
VOTED_NMS_IOU, VOTER_IOU, VOTER_SCORE = 0.5, 0.6, 0.005


def decode(output: Floats, layout: Layout, size: tuple[int, int], min_score: float, voting: bool = False) -> Floats:
    """One image's boxes, in the pixels of an input of that width and height.

    With `voting`, a box from anchors is the mean of the candidates that agree with it, weighted by their scores.
    """
    rows = output.T if layout == "anchors" else output
    scores = rows[:, 4] if layout in ("ranked", "corners") else rows[:, 4:].max(axis=1)

    def candidates(least: float) -> Floats:
        kept = np.flatnonzero((scores >= least) & (scores > 0))  # unused rows are zeros
        kept = kept[np.argsort(-scores[kept], kind="stable")[:MAX_CANDIDATES]]
        classes = rows[kept, 5] if layout in ("ranked", "corners") else rows[kept, 4:].argmax(axis=1)
        boxes = rows[kept, :4] * (2 * size if layout in ("queries", "ranked") else 1)
        if layout != "corners":
            boxes = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
        return np.column_stack([boxes, scores[kept], classes]).astype(np.float32)

    found = candidates(min_score)
    if layout != "anchors" or not len(found):
        return found[:MAX_BOXES]
    found = _suppress(found, VOTED_NMS_IOU if voting else NMS_IOU)[:MAX_BOXES]
    return _vote(found, candidates(VOTER_SCORE)) if voting else found


def _suppress(found: Floats, most_iou: float) -> Floats:
    """Drop each box that overlaps a better one of its class by more than that."""
    boxes = np.hstack([found[:, :2], found[:, 2:4] - found[:, :2]]).astype(np.float64)
    boxes[:, 0] += found[:, 5] * (float(found[:, 2].max() - found[:, 0].min()) + 1)  # classes side by side
    return found[np.asarray(cv2.dnn.NMSBoxes(boxes, found[:, 4], 0.0, most_iou), np.intp)]  # type: ignore[arg-type]


def _vote(found: Floats, voters: Floats) -> Floats:
    """The voters are the same at any threshold, so a box is too."""
    weights = ((iou(found[:, None], voters) > VOTER_IOU) & (found[:, 5:] == voters[:, 5])) * voters[:, 4]
    totals = weights.sum(axis=1, keepdims=True)
    np.divide(weights @ voters[:, :4], totals, out=found[:, :4], where=totals > 0)
    return found

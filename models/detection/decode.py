"""From a network's raw output to boxes: rows of left, top, right, bottom, score and class, best first."""

from typing import Literal

import cv2
import numpy as np

from imaging.pixels import Floats

# anchors: (4 + classes, anchors), centre and size in pixels, as YOLOv8 gives them, still to be suppressed.
# queries: (queries, 4 + classes), centre and size as shares of the input, as RT-DETR gives them.
# ranked:  (queries, 6), the same with a score and a class, as newer exports of RT-DETR give them.
# corners: (boxes, 6), corners in pixels, a score and a class: end-to-end heads, and exports with nms=True.
Layout = Literal["anchors", "queries", "ranked", "corners"]

NMS_IOU = 0.7  # as Ultralytics' predictor has them
MAX_BOXES = 300
MAX_CANDIDATES = 30_000


def decode(output: Floats, layout: Layout, size: tuple[int, int], min_score: float) -> Floats:
    """One image's boxes, in the pixels of an input of that width and height."""
    rows = output.T if layout == "anchors" else output
    classed = layout in ("ranked", "corners")
    scores = rows[:, 4] if classed else rows[:, 4:].max(axis=1)
    kept = np.flatnonzero((scores >= min_score) & (scores > 0))  # unused rows are zeros
    kept = kept[np.argsort(-scores[kept], kind="stable")[:MAX_CANDIDATES]]
    rows, scores = rows[kept], scores[kept]
    classes = rows[:, 5] if classed else rows[:, 4:].argmax(axis=1)
    boxes = rows[:, :4]
    if layout in ("queries", "ranked"):
        boxes = boxes * np.tile(size, 2)
    if layout != "corners":
        boxes = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
    found = np.column_stack([boxes, scores, classes]).astype(np.float32)
    return (suppress(found) if layout == "anchors" else found)[:MAX_BOXES]


def suppress(found: Floats, iou: float = NMS_IOU) -> Floats:
    """Drop each box that overlaps a better one of its class by more than `iou`."""
    if len(found) < 2:
        return found
    boxes = np.hstack([found[:, :2], found[:, 2:4] - found[:, :2]]).astype(np.float64)
    boxes[:, 0] += found[:, 5] * (float(found[:, 2].max() - found[:, 0].min()) + 1)  # classes side by side
    return found[np.asarray(cv2.dnn.NMSBoxes(boxes, found[:, 4], 0.0, iou), np.intp)]  # type: ignore[arg-type]

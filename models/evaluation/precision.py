"""Average precision as COCO defines it: ten overlaps, 101 recalls, and 100 boxes for each image and class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from models.datasets.sample import Sample
from models.defects import Defect, Extent
from models.detection.boxes import iou

OVERLAPS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0.0, 1.0, 101)
MAX_BOXES = 100

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Matches:
    """The detections of one class over all images, best first."""

    scores: Floats
    hits: NDArray[np.bool_]  # (overlap, detection)
    images: NDArray[np.intp]  # the index of each detection's sample
    marks: NDArray[np.intp]  # the count of true defects in each sample

    def curves(self, weights: Floats | None = None) -> Floats:
        """The best precision at or beyond each recall, for each overlap. `weights` counts each sample so many times."""
        weights = np.ones(len(self.marks)) if weights is None else weights
        each = weights[self.images]
        true = np.cumsum(self.hits * each, axis=1)
        precision = true / np.maximum(np.cumsum(each), 1e-12)
        envelope = np.pad(np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1], ((0, 0), (0, 1)))
        recall = true / max(float(self.marks @ weights), 1e-12)
        return np.array([row[np.searchsorted(reached, RECALLS)] for row, reached in zip(envelope, recall, strict=True)])


@dataclass(frozen=True)
class ClassPrecision:
    ap50: float  # from 0 to 1
    ap50_95: float
    marks: int
    curve: Floats  # precision at each of RECALLS, at an overlap of 0.5


@dataclass(frozen=True)
class Precision:
    """A class with no true defect in the samples has no AP, and no part in the means."""

    classes: dict[str, ClassPrecision]
    map50: float
    map50_95: float


def average_precision(labels: Sequence[str], samples: Sequence[Sample], found: Sequence[Sequence[Defect]]) -> Precision:
    """`found` has one list for each sample, down to a very low score."""
    classes = {}
    for label in labels:
        matches = match(label, samples, found)
        if marks := int(matches.marks.sum()):
            curves = matches.curves()
            classes[label] = ClassPrecision(float(curves[0].mean()), float(curves.mean()), marks, curves[0])
    count = max(len(classes), 1)
    means = sum(one.ap50 for one in classes.values()) / count, sum(one.ap50_95 for one in classes.values()) / count
    return Precision(classes, *means)


def match(label: str, samples: Sequence[Sample], found: Sequence[Sequence[Defect]]) -> Matches:
    scores: list[float] = []
    images: list[int] = []
    hits = [np.zeros((len(OVERLAPS), 0), bool)]
    marks = []
    for index, (sample, defects) in enumerate(zip(samples, found, strict=True)):
        truth = [mark.box for mark in sample.marks if mark.label == label]
        own = sorted((defect for defect in defects if defect.label == label), key=lambda defect: -defect.score)
        own = own[:MAX_BOXES]
        marks.append(len(truth))
        if own:
            scores += [defect.score for defect in own]
            images += [index] * len(own)
            hits.append(claim([defect.box for defect in own], truth) >= 0)
    order = np.argsort(-np.array(scores), kind="stable")
    return Matches(
        np.array(scores)[order], np.hstack(hits)[:, order], np.array(images, np.intp)[order], np.array(marks, np.intp)
    )


def claim(boxes: Sequence[Extent], truth: Sequence[Extent]) -> NDArray[np.intp]:
    """For each overlap and box, the true box that it takes, or -1. Each in turn takes the closest still free."""
    claims = np.full((len(OVERLAPS), len(boxes)), -1, np.intp)
    if not truth or not boxes:
        return claims
    shared = overlaps(boxes, truth)
    free = np.ones((len(OVERLAPS), len(truth)), bool)
    for index in np.flatnonzero(shared.max(axis=1) >= OVERLAPS[0]):
        open_to = shared[index] * free
        best = len(truth) - 1 - open_to[:, ::-1].argmax(axis=1)  # of equals, COCO takes the last
        hit = np.flatnonzero(open_to.max(axis=1) >= OVERLAPS)
        claims[hit, index] = best[hit]
        free[hit, best[hit]] = False
    return claims


def overlaps(boxes: Sequence[Extent], others: Sequence[Extent]) -> Floats:
    """Intersection over union, a row for each of `boxes`."""
    a, b = (np.array(each, float).reshape(-1, 2, 2).cumsum(axis=1).reshape(-1, 4) for each in (boxes, others))
    return np.asarray(iou(a[:, None], b), float)

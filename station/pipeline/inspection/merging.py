"""One defect that several views show counts once, where it is known how the part lies in each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from station.pipeline.findings import Finding, Glimpse
from station.pipeline.inspection.areas import Points

SLACK_PX = 4.0  # on each side of a box, for a placement's error and a highlight that wanders with the light
_SAME_SHARE = 0.3  # of the smaller box


@dataclass(frozen=True, eq=False)
class Spot:
    """What one model found in one view."""

    label: str
    glimpse: Glimpse
    model: int
    threshold: float  # the model's
    regions: tuple[str, ...]  # the one that holds most of it first
    size_mm: float | None
    side: str  # spots can be one defect only on one side of the part: a leader, or a view that stands alone
    outline: Points  # on that side's reference, with slack

    @property
    def size_px(self) -> float:
        return max(self.glimpse.box.width, self.glimpse.box.height)


def merge(spots: Sequence[Spot]) -> list[list[Spot]]:
    """The defects, best first, each as its spots, best first. What one look tells apart stays apart."""
    kinds: dict[tuple[str, str], list[Spot]] = defaultdict(list)
    for spot in sorted(spots, key=lambda spot: -spot.glimpse.score):
        kinds[spot.side, spot.label].append(spot)
    groups = [group for alike in kinds.values() for group in _grouped(alike)]
    return sorted(groups, key=lambda group: -group[0].glimpse.score)


def _grouped(spots: list[Spot]) -> list[list[Spot]]:
    outlines = np.array([spot.outline for spot in spots])
    middles = outlines.mean(axis=1)
    reaches = abs(outlines[:, 0] - middles)
    groups: dict[int, list[Spot]] = {}  # by the number of its first spot
    for number, spot in enumerate(spots):
        near = np.flatnonzero(abs(middles[:number] - middles[number]) < reaches[:number] + reaches[number])
        open_to = (n for n in near.tolist() if n in groups and all(_look(spot) != _look(other) for other in groups[n]))
        fits = [(fit, n) for n in open_to if (fit := _fit(spot.outline, spots[n].outline))]
        groups.setdefault(max(fits)[1] if fits else number, []).append(spot)
    return list(groups.values())


def _look(spot: Spot) -> tuple[str, int]:
    return spot.glimpse.view, spot.model


def _fit(one: Points, other: Points) -> float:
    """Their intersection over their union, or 0 if they share too little to be one defect."""
    shapes = [np.stack([each.real, each.imag], axis=1).astype(np.float32) for each in (one, other)]
    shared, areas = cv2.intersectConvexConvex(shapes[0], shapes[1])[0], [cv2.contourArea(each) for each in shapes]
    return shared / (sum(areas) - shared) if shared >= _SAME_SHARE * min(areas) else 0.0


def finding(group: Sequence[Spot], *, rejects: bool) -> Finding:
    best, regions = group[0], tuple(dict.fromkeys(region for spot in group for region in spot.regions))
    return Finding(
        best.label,
        best.glimpse.score,
        best.glimpse.box,
        best.glimpse.view,
        regions[0] if regions else None,
        max(spot.size_px for spot in group),
        max((spot.size_mm for spot in group if spot.size_mm is not None), default=None),
        rejects,
        regions,
        tuple(spot.glimpse for spot in group),
    )

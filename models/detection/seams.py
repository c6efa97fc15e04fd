"""One box for each defect, however many windows saw it or a piece of it.

Two windows are compared only on the area that both saw. A box that runs into its window's edge is a piece: it says
where the defect is, but not where it ends.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imaging.pixels import Floats

Flags = NDArray[np.bool_]

SAME = 0.5  # the overlap at which two windows' boxes are one defect
EDGE_SHARE = 0.02  # of a window's side: networks end a cut box a little short of the edge
_OUTWARD = np.array([-1, -1, 1, 1], np.float32)


class Look(NamedTuple):
    """What was found in one window. Both are left, top, right, bottom in the frame; boxes add score and class."""

    window: Floats
    found: Floats


def join(looks: Sequence[Look]) -> Floats:
    """All the looks' defects, best first."""
    found = np.concatenate([look.found for look in looks])
    if len(looks) == 1 or not len(found):
        return found
    windows = np.array([look.window for look in looks])
    touching = _area(_clipped(windows[:, None], windows[None])) >= 0
    starts = np.cumsum([0, *(len(look.found) for look in looks)])
    busy = np.diff(starts) > 0
    group = list(range(len(found)))

    def root(index: int) -> int:
        while group[index] != index:
            group[index] = group[group[index]]
            index = group[index]
        return index

    piece = np.zeros(len(found), bool)
    for a, b in np.argwhere(np.triu(touching & busy & busy[:, None], 1)):
        cut_a, cut_b = _cut(looks[a], windows[b]), _cut(looks[b], windows[a])
        piece[starts[a] : starts[a + 1]] |= cut_a
        piece[starts[b] : starts[b + 1]] |= cut_b
        for i, j in _pairs(looks[a], looks[b], cut_a, cut_b):
            group[root(starts[a] + i)] = root(starts[b] + j)
    return _united(found, np.array([root(index) for index in range(len(found))]), piece)


def _cut(look: Look, other: Floats) -> Flags:
    """Which boxes run into an edge of their window that the other window sees past."""
    margin = EDGE_SHARE * np.max(look.window[2:] - look.window[:2])
    at_edge = (look.window - look.found[:, :4]) * _OUTWARD <= margin
    return np.asarray((at_edge & ((other - look.window) * _OUTWARD > 0)).any(axis=1))


def _pairs(a: Look, b: Look, cut_a: Flags, cut_b: Flags) -> Iterator[tuple[int, int]]:
    """The boxes of two looks that show the same defect."""
    # A little is added to the shared area, so that windows which only abut still have one.
    slack = _OUTWARD * EDGE_SHARE * min(np.max(look.window[2:] - look.window[:2]) for look in (a, b))
    shared = _clipped(a.window, b.window)
    abut = np.tile(shared[2:] - shared[:2] < slack[2:], 2) * slack
    boxes_a, boxes_b = (_clipped(look.found[:, :4] + abut, shared + abut) for look in (a, b))
    rows, columns = np.flatnonzero(_area(boxes_a) > 0), np.flatnonzero(_area(boxes_b) > 0)
    boxes_a, boxes_b = boxes_a[rows, None], boxes_b[None, columns]
    found_a, found_b = a.found[rows, None], b.found[None, columns]
    piece_a, piece_b = cut_a[rows, None], cut_b[None, columns]
    area_a, area_b, common = _area(boxes_a), _area(boxes_b), np.maximum(_area(_clipped(boxes_a, boxes_b)), 0)
    iou = common / (area_a + area_b - common)
    # A slanting scratch's pieces have boxes that overlap little, and its end is a small corner of its whole box.
    alike = (iou >= SAME) | (piece_a & piece_b & (common > 0))
    alike |= (piece_a & (common >= SAME * area_a)) | (piece_b & (common >= SAME * area_b))
    # A piece can look like another class. It yields only to a surer, whole view of the same spot.
    surer_b = found_b[..., 4] > found_a[..., 4]
    mistaken = (iou >= SAME) & np.where(surer_b, piece_a & ~piece_b, piece_b & ~piece_a)
    same = np.where(found_a[..., 5] == found_b[..., 5], alike, mistaken)
    taken_a: set[int] = set()
    taken_b: set[int] = set()
    # Best fits first and one partner each, so that neighbours stay two. A spare piece still joins its defect.
    for i, j in np.argwhere(same)[np.argsort(-iou[same], kind="stable")].tolist():
        free_a, free_b = i not in taken_a, j not in taken_b
        if (free_a and (free_b or piece_a[i, 0])) or (free_b and piece_b[0, j]):
            taken_a.add(i)
            taken_b.add(j)
            yield rows[i], columns[j]


def _united(found: Floats, group: NDArray[Any], piece: Flags) -> Floats:
    """Each group's best whole box, stretched over its pieces, with its best score and that one's class."""
    order = np.lexsort((-found[:, 4], group))
    found, group, piece = found[order], group[order], piece[order]
    _, firsts = np.unique(group, return_index=True)
    counted = piece.copy()
    counted[np.flatnonzero(~piece)[np.unique(group[~piece], return_index=True)[1]]] = True
    united = found[firsts]
    united[:, :4] = np.maximum.reduceat(np.where(counted[:, None], found[:, :4] * _OUTWARD, -np.inf), firsts) * _OUTWARD
    return united[np.argsort(-united[:, 4], kind="stable")]


def _clipped(boxes: Floats, window: Floats) -> Floats:
    return np.asarray(np.minimum(boxes * _OUTWARD, window * _OUTWARD) * _OUTWARD)


def _area(boxes: Floats) -> Floats:
    """Negative for a box that was clipped away."""
    width, height = boxes[..., 2] - boxes[..., 0], boxes[..., 3] - boxes[..., 1]
    return np.where((width < 0) | (height < 0), np.float32(-1), width * height)

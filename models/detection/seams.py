"""One box for each defect, however many windows saw it or a piece of it.

Two windows are compared only on the area that both saw. A box that runs into its window's edge is a piece: it says
where the defect is, but not where it ends.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imaging.pixels import Floats
from models.detection.boxes import OUTWARD, area, clipped, common_area, iou

Flags = NDArray[np.bool_]

SAME = 0.5  # the overlap at which two windows' boxes are one defect
FAINT = 0.2  # of a defect's score. Fainter boxes do not change it, so it looks the same at any threshold
EDGE_SHARE = 0.02  # of a window's side: networks end a cut box a little short of the edge
SLACK_SHARE = 0.01  # and two views of one edge differ by up to this
TWIN = 0.75  # and at which the weaker box adds nothing to the better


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
    touching = common_area(windows[:, None] + OUTWARD, windows) > 0
    starts = np.cumsum([0, *(len(look.found) for look in looks)])
    busy = np.diff(starts) > 0
    piece = np.zeros(len(found), bool)
    links: list[tuple[int, int]] = []
    for a, b in np.argwhere(np.triu(touching & busy & busy[:, None], 1)):
        cut_a, cut_b = _cut(looks[a], windows[b]), _cut(looks[b], windows[a])
        piece[starts[a] : starts[a + 1]] |= cut_a
        piece[starts[b] : starts[b + 1]] |= cut_b
        links += ((starts[a] + i, starts[b] + j) for i, j in _pairs(looks[a], looks[b], cut_a, cut_b))
    return _united(found, _grouped(found[:, 4].tolist(), links), piece)


def _grouped(scores: list[float], links: list[tuple[int, int]]) -> NDArray[Any]:
    """For each box, the best that it is linked to. A faint box may join a group, but is no bridge between two."""
    leaders = list(range(len(scores)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    for strength, i, j in sorted(((min(scores[i], scores[j]), i, j) for i, j in links), reverse=True):
        weaker, better = sorted((leader(i), leader(j)), key=scores.__getitem__)
        if strength >= FAINT * scores[weaker]:
            leaders[weaker] = better
    return np.array([leader(index) for index in range(len(scores))])


def _cut(look: Look, other: Floats) -> Flags:
    """Which boxes run into an edge of their window that the other window sees past."""
    margin = EDGE_SHARE * np.max(look.window[2:] - look.window[:2])
    at_edge = (look.window - look.found[:, :4]) * OUTWARD <= margin
    return np.asarray((at_edge & ((other - look.window) * OUTWARD > 0)).any(axis=1))


def _pairs(a: Look, b: Look, cut_a: Flags, cut_b: Flags) -> Iterator[tuple[int, int]]:
    """The boxes of two looks that show the same defect."""
    # Grown a little, a sliver still meets its defect's box, and windows that only abut still share a strip.
    slack = OUTWARD * SLACK_SHARE * min(np.max(look.window[2:] - look.window[:2]) for look in (a, b))
    shared = clipped(a.window, b.window) + slack
    grown_a, grown_b = (clipped(look.found[:, :4] + slack, shared) for look in (a, b))
    rows, columns = np.flatnonzero(area(grown_a)), np.flatnonzero(area(grown_b))
    grown_a, found_a, piece_a = grown_a[rows, None], a.found[rows, None], cut_a[rows, None]
    grown_b, found_b, piece_b = grown_b[None, columns], b.found[None, columns], cut_b[None, columns]
    common, overlap = common_area(grown_a, grown_b), iou(grown_a, grown_b)
    # A slanting scratch's pieces have boxes that overlap little, and its end is a small corner of its whole box.
    alike = (overlap >= SAME) | (piece_a & piece_b & (common > 0))
    alike |= (piece_a & (common >= SAME * area(grown_a))) | (piece_b & (common >= SAME * area(grown_b)))
    # A piece can look like another class. It yields only to a surer, whole view of the same spot.
    surer_b = found_b[..., 4] > found_a[..., 4]
    mistaken = (overlap >= SAME) & np.where(surer_b, piece_a & ~piece_b, piece_b & ~piece_a)
    same = np.where(found_a[..., 5] == found_b[..., 5], alike, mistaken)
    fit = overlap * np.minimum(found_a[..., 4], found_b[..., 4])
    taken_a: set[int] = set()
    taken_b: set[int] = set()
    # Best fits first and one partner each, so that neighbours stay two. A spare piece still joins its defect.
    for i, j in np.argwhere(same)[np.argsort(-fit[same], kind="stable")].tolist():
        free_a, free_b = i not in taken_a, j not in taken_b
        if (free_a and (free_b or piece_a[i, 0])) or (free_b and piece_b[0, j]):
            taken_a.add(i)
            taken_b.add(j)
            yield rows[i], columns[j]


def _united(found: Floats, group: NDArray[Any], piece: Flags) -> Floats:
    """One box around each group, with the best score and that one's class."""
    order = np.lexsort((-found[:, 4], group))
    found, piece = found[order], piece[order]
    _, firsts, member_of = np.unique(group[order], return_index=True, return_inverse=True)
    united = found[firsts]
    # Twins differ by the network's jitter alone, and to span them all would grow every box that lies in an overlap.
    counted = piece | piece[firsts][member_of] | (iou(found, united[member_of]) < TWIN)
    counted &= found[:, 4] >= FAINT * united[member_of, 4]
    counted[firsts] = True
    united[:, :4] = np.maximum.reduceat(np.where(counted[:, None], found[:, :4] * OUTWARD, -np.inf), firsts) * OUTWARD
    return united[np.argsort(-united[:, 4], kind="stable")]

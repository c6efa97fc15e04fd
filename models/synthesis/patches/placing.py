"""A place for a warped patch: in its key region, clear of other defects, and on an edge if it came from one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from models.datasets import Mark
from models.synthesis.patches.patch import RIM_PX, Contact, Patch
from models.synthesis.patches.regions import Region
from models.synthesis.patches.surface import Surface
from models.synthesis.patches.warp import Warp

CANDIDATES = 48
CLEAR_PX = 3 * RIM_PX
SUNK = 0.5  # the share of the patches on an edge that are moved out over it, which shortens them
DEEPEST_LINE, DEEPEST_OTHER = 0.8, 0.35  # how much of them is then lost, at most
CORNERED = 0.3  # the share of the chips on an edge that go to one of its ends, where parts chip most
LEAST_LEFT_PX = 20
MOST_STRETCH = 1.6


def place(
    patch: Patch, warp: Warp, host: Surface, region: Region, taken: Sequence[Mark], rng: np.random.Generator
) -> Warp | None:
    size = np.array(host.sample.size, np.float32)
    sides = {warp.heading(each.outward): each for each in _kept(patch, region, rng)}
    for axis in (0, 1):
        if (axis, False) in sides and (axis, True) in sides:
            if patch.line and rng.random() < 0.6:  # a line across the whole part might have stopped short
                del sides[axis, bool(rng.integers(2))]
            elif stretched := _spanning(warp, axis, sides[axis, False], sides.pop((axis, True)), size[axis]):
                warp, sides[axis, False] = stretched, sides[axis, False]._replace(touching=False)
            else:
                return None

    points = warp.forward(patch.points)
    low, high = points.min(0), points.max(0)
    if any(high[axis] - low[axis] > size[axis] and not {(axis, False), (axis, True)} & sides.keys() for axis in (0, 1)):
        return None
    shifts = -low + rng.random((CANDIDATES, 2)) * (size - (high - low))
    for (axis, far), contact in sides.items():
        ends = warp.forward(contact.ends)[:, axis]
        depth = high[axis] - low[axis]
        deepest = max(0, min(depth * (DEEPEST_LINE if patch.line else DEEPEST_OTHER), depth - LEAST_LEFT_PX))
        sunk = rng.uniform(0, deepest) * (contact.touching and rng.random() < SUNK)
        shifts[:, axis] = size[axis] - ends.min() + sunk if far else -ends.max() - sunk
    if len(sides) == 1 and not patch.line and rng.random() < CORNERED:
        other = 1 - next(iter(sides))[0]
        over = rng.uniform(0, DEEPEST_OTHER) * (high - low)[other]
        shifts[:2, other] = rng.permutation([-low[other] - over, size[other] - high[other] + over])

    free = region.holds((points[:: 1 + len(points) // 40] + shifts[:, None]) / size)
    for mark in taken:
        start = np.array(mark.box[:2])
        free &= ((low + shifts > start + mark.box[2:] + CLEAR_PX) | (high + shifts < start - CLEAR_PX)).any(axis=1)
    if not free.any():
        return None
    shift = shifts[free.argmax()]
    for (axis, far), contact in sides.items():  # the part may end before its frame does
        along = warp.forward(contact.ends)[:, 1 - axis] + shift[1 - axis]
        shift[axis] += host.margin_px(axis, far, along.min(), along.max()) * (-1 if far else 1)
    if region.drawn and not region.holds((points + shift)[None] / size)[0]:
        return None
    return replace(warp, shift=shift.astype(np.float32))


def place_over(patch: Patch, old: Mark, rng: np.random.Generator) -> Warp | None:
    """In place of a defect of about its size, for textures that leave no free room. The old label then still holds."""
    low, high = patch.points.min(0) - 0.5, patch.points.max(0) + 0.5
    scales = np.divide(old.box[2:], high - low)
    if patch.outlined or old.outline or np.abs(np.log(scales)).max() > np.log(MOST_STRETCH):
        return None
    linear, centre = np.diag(scales * rng.choice([-1, 1], 2)), np.add(old.box[:2], np.divide(old.box[2:], 2))
    return Warp((low + high) / 2, np.eye(2, dtype=np.float32), np.zeros((2, 1, 3), np.float32), linear, centre)


def _kept(patch: Patch, region: Region, rng: np.random.Generator) -> list[Contact]:
    """What lay near a corner may move along one of its edges. A drawn region that reaches no edge overrules them."""
    mask = region.mask
    if region.drawn and not (mask[[0, -1]].any() or mask[:, [0, -1]].any()):
        return []
    touching = [each for each in patch.contacts if each.touching]
    near = [patch.contacts[index] for index in rng.permutation(len(patch.contacts))]
    return touching or near[:1]


def _spanning(warp: Warp, axis: int, near: Contact, far: Contact, length_px: float) -> Warp | None:
    """Stretched to reach from one edge to the opposite one."""
    between = warp.forward(far.ends)[:, axis].min() - warp.forward(near.ends)[:, axis].max()
    if not 0.5 * length_px < between < 2 * length_px:
        return None
    linear = warp.linear.copy()
    linear[axis] *= length_px / between
    return replace(warp, linear=linear)

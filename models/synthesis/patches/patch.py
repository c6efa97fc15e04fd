"""Real defects, cut free of their surroundings and their exposure; and defect-free patches of the same shapes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from imaging.pixels import Floats
from models.datasets import Mark, Sample
from models.synthesis.marks import is_sound
from models.synthesis.patches.poisson import Mask, grain_around, membrane, strength
from models.synthesis.patches.shapes import grown, shapes_of
from models.synthesis.patches.surface import Surface

RIM_PX = 3  # around a defect, so that the rim of its patch lies on sound surface
BOX_FADE = 0.12  # of its width: a box carries other texture along, which must not end in a straight line
AROUND_PX = 10
DARKEST_RIM = 0.4  # below the rest, as a logarithm
TOUCHING_PX = 4
NEAR_EDGE = 0.08  # of the frame's shorter side
LYING = 0.35  # of its length
THIN = 4.5  # times as long as it is thick
DECOY_TRIES = 3


class Contact(NamedTuple):
    """A stretch of the part's edge that a defect lies on, or beside."""

    outward: Floats  # a unit vector along x or y
    ends: Floats
    touching: bool


@dataclass(frozen=True, eq=False)
class Patch:
    label: str  # empty if it is free of defects
    contrast: Floats
    shape: Mask  # what a label goes round
    support: Mask  # what is blended: the defect and a rim
    outlined: bool  # whether `shape` follows the defect; a box would grow loose if it were turned
    contacts: tuple[Contact, ...]
    grain: float  # of the surface around it
    visibility: float  # how far it stands out, in units of that grain
    tone: float  # of the surface around it, against its whole image
    sources: tuple[Sample, ...]
    generated: bool = False

    @cached_property
    def points(self) -> Floats:
        """On the shape's outline."""
        contours, _ = cv2.findContours(self.shape.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        points = np.concatenate(contours)[:, 0]
        return np.asarray(points[:: 1 + len(points) // 120] + 0.5, np.float32)

    @cached_property
    def axes(self) -> Floats:
        """Unit vectors along the shape and across it."""
        if not self.outlined:
            return np.eye(2, dtype=np.float32)[np.argsort(-np.ptp(self.points, axis=0), kind="stable")]
        centred = self.points - self.points.mean(0)
        return np.asarray(np.linalg.eigh(centred.T @ centred)[1].T[::-1], np.float32)

    @cached_property
    def extent_px(self) -> Floats:
        return np.asarray(np.ptp(self.points @ self.axes.T, axis=0) + 1)

    @cached_property
    def line(self) -> bool:
        """A crack or a scratch; not a sliver that lies along an edge."""
        length = self.extent_px[0]
        lying = any(np.ptp(each.ends, axis=0).max() > LYING * length for each in self.contacts)
        return bool(length**2 > THIN * self.shape.sum() and not lying)

    @cached_property
    def layers(self) -> Floats:
        """The shape, and the patch's share in the blend, which fades across the rim."""
        # Where a frame cut it off, it stays whole only if it will lie on an edge again.
        padded = np.pad(self.support, 1, "edge") if self.contacts else np.pad(self.support, 1)
        depth = cv2.distanceTransform(padded.astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        fade_px = RIM_PX if self.outlined else max(RIM_PX, BOX_FADE * float(self.extent_px[1]))
        return np.dstack([self.shape, np.clip(depth / fade_px, 0, 1)]).astype(np.float32)


def cut_patch(surface: Surface, mark: Mark) -> Patch:
    low = np.array(mark.box[:2], np.float32)
    window = surface.window(low, low + mark.box[2:], AROUND_PX)
    corner = np.array([window[1].start, window[0].start], np.float32)
    levels = surface.levels(window)
    shape, body, outlined = shapes_of(mark, corner, levels)
    support = grown(body, RIM_PX)
    rim = grown(support, 1) & ~support
    # Where the rim leaves the part, its dark background would make the defect seem to glow.
    floor = np.percentile(levels[rim], 60, axis=0).astype(np.float32) - DARKEST_RIM if rim.any() else -np.inf
    ground = membrane(np.maximum(levels, floor), support)
    contrast, grain = (levels - ground) * support[..., None], grain_around(levels, support)
    seen, tone = strength(contrast, shape) / grain, float(ground[support].mean()) - surface.usual
    contacts = _contacts(surface, np.argwhere(body)[:, ::-1] + corner, corner)
    return Patch(mark.label, contrast, shape, support, outlined, contacts, grain, seen, tone, (surface.sample,))


def settle_contacts(patches: Sequence[Patch]) -> list[Patch]:
    """Of one class. If most lie by the part's edge, that is the nature of the class; else it is chance."""
    if sum(bool(patch.contacts) for patch in patches) > 0.6 * len(patches):
        return list(patches)
    return [replace(patch, contacts=tuple(each for each in patch.contacts if each.touching)) for patch in patches]


def cut_decoy(like: Patch, draw: Callable[[], Surface], rng: np.random.Generator) -> Patch | None:
    """Sound surface in the shape of a defect. The calmest of a few, lest an edge of the part be taught as harmless."""
    found = []
    height, width = like.support.shape
    for surface in (draw() for _ in range(DECOY_TRIES)):
        if (room := np.subtract(surface.sample.size, (width, height))).min() < 0:
            continue
        left, top = rng.integers(room + 1)
        window = slice(top, top + height), slice(left, left + width)
        if is_sound(surface.sample, (left, top), (left + width, top + height)):
            levels = surface.levels(window)
            contrast, grain = levels - membrane(levels, like.support), grain_around(levels, like.support)
            sources = surface.sample, *like.sources
            found.append(replace(like, label="", contrast=contrast, grain=grain, sources=sources))
    return min(found, key=lambda decoy: strength(decoy.contrast, decoy.shape), default=None)


def _contacts(surface: Surface, pixels: Floats, corner: Floats) -> tuple[Contact, ...]:
    size, contacts = surface.sample.size, []
    for axis, far in ((0, False), (0, True), (1, False), (1, True)):
        depths = size[axis] - 1 - pixels[:, axis] if far else pixels[:, axis]
        along = pixels[depths <= depths.min() + RIM_PX, 1 - axis]
        margin = surface.margin_px(axis, far, along.min(), along.max())
        if (gap := depths.min() - margin) <= max(TOUCHING_PX, NEAR_EDGE * min(size)):
            ends = np.full((2, 2), size[axis] - margin if far else margin, np.float32)
            ends[:, 1 - axis] = along.min(), along.max() + 1
            outward = np.eye(2, dtype=np.float32)[axis] * (1 if far else -1)
            contacts.append(Contact(outward, ends - corner, bool(gap <= TOUCHING_PX)))
    return tuple(contacts)

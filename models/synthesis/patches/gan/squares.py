"""Patches as the squares that a GAN learns and makes: their contrast, and their shape as a last channel."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from imaging.pixels import Floats
from models.synthesis.patches.patch import RIM_PX, Contact, Patch
from models.synthesis.patches.poisson import strength
from models.synthesis.patches.shapes import grown

HEADROOM = 0.9  # of the range of tanh
AREA_RANGE = 2.5  # a shape that is this much larger or smaller than its nearest real one's is a failure
LEAST_STRENGTH = 0.4  # of that one's


class Squares:
    """One class's real patches, each in its four mirror images."""

    def __init__(self, patches: Sequence[Patch], side_px: int) -> None:
        self.patches = [_mirrored(patch, x, y) for patch in patches for x in (1, -1) for y in (1, -1)]
        self.sources = tuple(dict.fromkeys(source for patch in patches for source in patch.sources))
        self._colours = max(patch.contrast.shape[2] for patch in patches)
        peaks = [np.percentile(np.abs(patch.contrast[patch.shape]), 99) for patch in patches]
        self._unit = max(float(np.percentile(peaks, 90)), 1e-3) / HEADROOM
        self.real = np.array([self._square(patch, side_px) for patch in self.patches], np.float32)

    def patch(self, square: Floats) -> Patch | None:
        """It takes its size, and its place on an edge, from the real patch that it is most like."""
        like = self.patches[int(np.square(self.real[..., ::4, ::4] - square[:, ::4, ::4]).sum((1, 2, 3)).argmin())]
        layers = _resized(square.transpose(1, 2, 0), like.shape.shape[::-1])
        count, pieces, facts, _ = cv2.connectedComponentsWithStats((layers[..., -1] > 0).astype(np.uint8))
        areas = facts[1:, cv2.CC_STAT_AREA]
        if count < 2 or not 1 / AREA_RANGE < areas.max() / like.shape.sum() < AREA_RANGE:
            return None
        shape = pieces == 1 + areas.argmax() if like.outlined else like.shape
        support = grown(shape, RIM_PX)
        contrast = layers[..., :-1] * support[..., None] * self._unit
        if strength(contrast, shape) < LEAST_STRENGTH * strength(like.contrast, like.shape):
            return None
        return replace(like, contrast=contrast, shape=shape, support=support, sources=self.sources, generated=True)

    def _square(self, patch: Patch, side_px: int) -> Floats:
        contrast = np.broadcast_to(patch.contrast / self._unit, (*patch.shape.shape, self._colours))
        layers = np.dstack([contrast, np.where(patch.shape, HEADROOM, -HEADROOM)]).astype(np.float32)
        return np.asarray(_resized(layers, (side_px, side_px)).clip(-1, 1).transpose(2, 0, 1))


def _resized(layers: Floats, size: Sequence[int]) -> Floats:
    shrinks = size[0] * size[1] < layers.shape[0] * layers.shape[1]
    return np.asarray(cv2.resize(layers, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC))


def _mirrored(patch: Patch, x: int, y: int) -> Patch:
    signs = np.array([x, y], np.float32)
    offset = (signs < 0) * np.array(patch.shape.shape[::-1], np.float32)
    contacts = tuple(
        Contact(each.outward * signs, each.ends * signs + offset, each.touching) for each in patch.contacts
    )
    contrast, shape, support = patch.contrast[::y, ::x], patch.shape[::y, ::x], patch.support[::y, ::x]
    return replace(patch, contrast=contrast, shape=shape, support=support, contacts=contacts)

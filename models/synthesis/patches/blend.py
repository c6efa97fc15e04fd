"""One patch into one image, and its label."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from imaging.pixels import Floats
from models.datasets import Mark
from models.synthesis.marks import mark_of
from models.synthesis.patches.patch import AROUND_PX, RIM_PX, Patch
from models.synthesis.patches.poisson import Mask, blurred, from_log, grain_around, membrane, strength, to_log
from models.synthesis.patches.refine import refine
from models.synthesis.patches.surface import Surface, Window
from models.synthesis.patches.warp import Warp

CONTRAST_RANGE = (0.6, 1.35)
SOFTENED, SOFTEST_PX = 0.25, 1.1  # the share of the patches that are put out of focus, and by how much
HOST_GRAIN = 0.35  # of the host's finest detail shows through, as resampling takes the patch's own noise away
PLAIN_TO_SEE, LEAST_SHARE = 5.0, 0.85  # a blend is this visible, or keeps that share of its real defect's visibility
LEAST_CHANGE = 3 / 255  # of white
GRAIN_RANGE = 2.2  # a box of surface that is this much rougher or smoother than its host shows as a box
TONE_RANGE = 0.7  # a host twice as dark or light as any defect's surroundings is background, or glare


@dataclass(frozen=True)
class Blend:
    window: Window
    pixels: Floats
    changed: Mask
    mark: Mark
    vanished: bool


def blend(
    patch: Patch, warp: Warp, host: Surface, tones: tuple[float, float], refined: bool, rng: np.random.Generator
) -> Blend | None:
    """None if the place is off the part, or unlike the patch's own. Real defects lie on the range of `tones`."""
    points = warp.forward(patch.points)
    window = host.window(points.min(0), points.max(0), AROUND_PX + RIM_PX * float(np.abs(warp.linear).max()))
    rows, columns = (np.arange(each.start, each.stop, dtype=np.float32) + 0.5 for each in window)
    if min(len(rows), len(columns)) < 3:
        return None
    where = warp.backward(np.dstack(np.meshgrid(columns, rows))) - 0.5
    layers = np.asarray(cv2.remap(patch.layers, where, None, cv2.INTER_LINEAR), np.float32)
    shape, share = layers[..., 0] > 0.45, layers[..., 1:]
    support = share[..., 0] > 0.02
    if shape.sum() < min(4, patch.shape.sum()):
        return None
    levels = host.levels(window)
    ground = membrane(levels, support)
    if not tones[0] - TONE_RANGE < ground[shape].mean() - host.usual < tones[1] + TONE_RANGE:
        return None
    grain = grain_around(levels, support)
    if not patch.outlined and not 1 / GRAIN_RANGE < grain / patch.grain < GRAIN_RANGE:
        return None

    contrast = _contrast(patch, warp, where, levels.shape[2], rng)
    mixed = levels + share * (ground + contrast + HOST_GRAIN * (levels - blurred(levels, 1)) - levels)
    if refined:
        mixed = refine(mixed, contrast + ground[support].mean(0), shape, support)
    pixels = from_log(mixed, host.white)
    seen = strength(to_log(pixels, host.white) - ground, shape) / grain
    change = strength(pixels - host.image[window], shape) / host.white
    vanished = seen < min(PLAIN_TO_SEE, LEAST_SHARE * patch.visibility) or change < LEAST_CHANGE
    mark = mark_of(patch.label, shape, (int(window[1].start), int(window[0].start)))
    return Blend(window, pixels, support, mark if patch.outlined else replace(mark, outline=()), vanished)


def _contrast(patch: Patch, warp: Warp, where: Floats, channels: int, rng: np.random.Generator) -> Floats:
    contrast = patch.contrast if patch.contrast.shape[2] <= channels else patch.contrast.mean(2, keepdims=True)
    if (shrink := float(np.sqrt(abs(np.linalg.det(warp.linear))))) < 0.8:
        contrast = blurred(contrast, 0.4 / shrink)
    contrast = np.atleast_3d(np.asarray(cv2.remap(contrast, where, None, cv2.INTER_CUBIC), np.float32))
    if rng.random() < SOFTENED:
        contrast = blurred(contrast, rng.uniform(0.5, SOFTEST_PX))
    return np.asarray(contrast * rng.uniform(*CONTRAST_RANGE), np.float32)

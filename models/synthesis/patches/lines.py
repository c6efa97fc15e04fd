"""Cracks laid straight. One real crack shows how cracks look, but says little of the way that the next will run."""

from dataclasses import replace

import cv2
import numpy as np

from models.synthesis.patches.patch import RIM_PX, Contact, Patch
from models.synthesis.patches.shapes import grown

DEGREE = 4  # of the curve that is taken out; finer kinks stay
WIDEST = 0.3  # of its length; a wider one forks or doubles back
TIP = 0.3  # of its length, over which a crack that ran off the part is made to fade


def straightened(patch: Patch) -> list[Patch]:
    """For each edge that a line starts from, the same line running squarely in from that edge."""
    starts = [each for each in patch.contacts if each.touching]
    if not (patch.line and patch.outlined and starts):
        return []
    along, across = (np.argwhere(patch.shape)[:, ::-1] @ patch.axes.T).T
    dense = np.linspace(along.min(), along.max(), 200)
    path = np.column_stack([dense, np.polynomial.Polynomial.fit(along, across, DEGREE)(dense)]) @ patch.axes
    run = np.concatenate([[0], np.hypot(*np.diff(path, axis=0).T).cumsum()])
    centres = np.column_stack([np.interp(np.arange(int(run[-1]) + 1), run, each) for each in path.T])
    normals = np.gradient(centres, axis=0)[:, ::-1] * (1, -1)
    reach = int(WIDEST * len(centres) / 2) + 2 * RIM_PX
    where = (centres[:, None] + np.arange(-reach, reach + 1)[:, None] * normals[:, None]).astype(np.float32)
    shape = cv2.remap(patch.shape.astype(np.float32), where[..., 0], where[..., 1], cv2.INTER_LINEAR) > 0.45
    contrast = np.atleast_3d(cv2.remap(patch.contrast, where[..., 0], where[..., 1], cv2.INTER_CUBIC))
    if shape.sum() < 0.8 * patch.shape.sum() or shape[:, [*range(RIM_PX), *range(-RIM_PX, 0)]].any():
        return []

    lines = []
    fade = np.clip(0.3 + 0.7 * np.linspace(1, 0, len(shape)) / TIP, 0, 1) if len(starts) > 1 else np.ones(len(shape))
    for start in starts:
        order = 1 if (centres[0] - centres[-1]) @ start.outward > 0 else -1
        rows = ((0, RIM_PX + 1), (0, 0))
        mask = np.pad(shape[::order], rows)
        levels = np.pad(contrast[::order] * fade[:, None, None], (*rows, (0, 0))).astype(np.float32)
        contact = Contact(np.array([0, -1], np.float32), np.array([(reach, 1), (reach + 1, 1)], np.float32), True)
        if start.outward[0]:  # it keeps its side of the part
            mask, levels = mask.T.copy(), levels.transpose(1, 0, 2).copy()
            contact = Contact(contact.outward[::-1], contact.ends[:, ::-1], True)
        lines.append(replace(patch, contrast=levels, shape=mask, support=grown(mask, RIM_PX), contacts=(contact,)))
    return lines

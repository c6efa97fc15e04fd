"""The paper's refinement of a blend: Adam on its pixels, against a content loss and a boundary loss."""

import cv2
import numpy as np

from imaging.pixels import Floats
from models.synthesis.patches.poisson import Mask
from models.synthesis.patches.shapes import grown

STEPS, LEARNING_RATE = 40, 0.004
BOUNDARY_WEIGHT = 1.0  # beside the content's; the paper gives no figure
_SOBEL = (np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / 8).astype(np.float32)


def loss(levels: Floats, patch: Floats, shape: Mask, boundary: Mask) -> tuple[float, Floats]:
    """Squared error against the patch on the defect, and squared slope on the boundary; and the sum's gradient."""
    error = (levels - patch) * shape[..., None]
    total, gradient = float(np.square(error).sum()), 2 * error
    for kernel in (_SOBEL, _SOBEL.T):
        slope = _filtered(levels, kernel) * boundary[..., None]
        total += BOUNDARY_WEIGHT * float(np.square(slope).sum())
        gradient -= 2 * BOUNDARY_WEIGHT * _filtered(slope, kernel)  # the adjoint of an odd kernel is its negative
    return total, gradient


def boundary_of(shape: Mask, support: Mask) -> Mask:
    """The rim of a patch. The defect's own edge stays sharp, and the window's edge has no slope to measure."""
    boundary = support & ~grown(shape, 1)
    boundary[[0, -1]] = boundary[:, [0, -1]] = False
    return boundary


def refine(blend: Floats, patch: Floats, shape: Mask, support: Mask) -> Floats:
    """`patch` is the defect on an even ground of the host's brightness. Nothing outside `support` changes."""
    levels, boundary = blend.copy(), boundary_of(shape, support)
    mean, square = np.zeros_like(blend), np.zeros_like(blend)
    for step in range(1, STEPS + 1):
        gradient = loss(levels, patch, shape, boundary)[1] * support[..., None]
        mean += 0.1 * (gradient - mean)
        square += 0.001 * (np.square(gradient) - square)
        levels -= LEARNING_RATE * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 0.01)
    return levels


def _filtered(levels: Floats, kernel: Floats) -> Floats:
    return np.atleast_3d(np.asarray(cv2.filter2D(levels, -1, kernel, borderType=cv2.BORDER_CONSTANT), np.float32))

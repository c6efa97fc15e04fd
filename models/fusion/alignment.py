"""Bringing exposures into the first one's frame, or refusing them."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from imaging.errors import InputError
from imaging.files import read_image
from imaging.pixels import Image, at_depth_of, white_level
from models.fusion.fuser import MIN_SIDE_PX, check_count
from models.fusion.shift import Shift, estimate_shift

LEFT_ALONE_PX = 1.0  # resampling would blur more than a smaller shift does
BLANK_SHARE = 0.99
REPEATED_EDGE_PX = 4  # a gap this narrow looks best filled with the edge beside it


@dataclass(frozen=True)
class Aligned:
    image: Image
    shift: Shift
    moved: bool


def read_aligned(paths: Sequence[Path]) -> list[Aligned]:
    check_count(len(paths))
    with ThreadPoolExecutor(min(4, max(1, cv2.getNumThreads()))) as pool:
        images = list(pool.map(partial(read_image, colour=True), paths))
    return align(images, [str(path) for path in paths])


def align(images: Sequence[Image], names: Sequence[str]) -> list[Aligned]:
    """Each image at the first one's size and depth, and in colour if any is."""
    for image, name in zip(images, names, strict=True):
        if min(image.shape[:2]) < MIN_SIDE_PX:
            raise InputError(f"{name} is too small to fuse. It needs at least {MIN_SIDE_PX} px a side.")
    images = [at_depth_of(image, images[0]) for image in images]
    if any(image.ndim == 3 for image in images):
        images = [image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) for image in images]
    white = white_level(*images)
    brightness = [float(_sample(image).mean()) for image in images]
    placed = {0: Aligned(images[0], Shift(), moved=False)}
    # The ends of a long bracket may share no detail, so an exposure can also be placed by one nearer to it.
    for index in sorted(range(1, len(images)), key=lambda each: abs(brightness[each] - brightness[0])):
        image = images[index]
        guides = sorted(placed, key=lambda each: (each != 0, abs(brightness[each] - brightness[index])))
        shift = next(filter(None, (estimate_shift(placed[guide].image, image) for guide in guides)), None)
        nothing_to_compare = _blank(image, white) or all(_blank(each.image, white) for each in placed.values())
        if shift is None and not (nothing_to_compare and image.shape == images[0].shape):
            raise InputError(
                f"{names[index]} does not show the same scene as {names[0]}, or shares too little detail with it. "
                "Fuse exposures of one scene, taken from one place; if they are, add an exposure between them."
            )
        placed[index] = _into_frame(images[0], image, shift or Shift())
    return [placed[index] for index in range(len(images))]


def _sample(image: Image) -> Image:
    step = max(1, min(image.shape[:2]) // 200)
    return image[::step, ::step]


def _blank(image: Image, white: int) -> bool:
    """All black or all white: it cannot be checked, and adds no detail that could be out of place."""
    sample = _sample(image)
    return bool(max(np.mean(sample <= 0.02 * white), np.mean(sample >= 0.98 * white)) > BLANK_SHARE)


def _into_frame(first: Image, image: Image, shift: Shift) -> Aligned:
    height, width = first.shape[:2]
    moved = shift.distance_px + abs(math.radians(shift.angle_deg)) * math.hypot(width, height) / 2 >= LEFT_ALONE_PX
    if not moved and image.shape == first.shape:
        return Aligned(image, shift, moved)
    matrix = (shift if moved else Shift()).matrix(first.shape)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    warped = cv2.warpAffine(image, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    np.minimum(warped, int(image.max()), out=warped)  # cubic overshoot would pass a 12-bit sensor's white
    rows, columns = image.shape[:2]
    corners = np.array([(0, 0, 1), (columns, 0, 1), (0, rows, 1), (columns, rows, 1)])
    xs, ys = np.rint(cv2.invertAffineTransform(matrix) @ corners.T).astype(int).clip(0)
    _fill_around(warped, first, slice(max(ys[:2]), min(ys[2:])), slice(max(xs[::2]), min(xs[1::2])))
    return Aligned(warped, shift, moved)


def _fill_around(warped: Image, first: Image, rows: slice, columns: slice) -> None:
    """Where the moved exposure saw nothing, stand in the first one at its brightness, so that no seam shows."""
    if first[rows, columns].size == 0:
        return
    own, wanted = (np.sort(_sample(each[rows, columns]), axis=None) for each in (first, warped))
    levels, starts, counts = np.unique(own, return_index=True, return_counts=True)
    tones = np.interp(np.arange(np.iinfo(first.dtype).max + 1), levels, wanted[starts + counts // 2]).astype(
        first.dtype
    )
    for band in np.s_[: rows.start], np.s_[rows.stop :], np.s_[:, : columns.start], np.s_[:, columns.stop :]:
        if min(first[band].shape[:2]) > REPEATED_EDGE_PX:
            warped[band] = tones[first[band]]

"""Masks as people draw them: white or in colour, on black or on a transparent layer."""

from pathlib import Path

import numpy as np

from imaging.errors import InputError
from imaging.files import decode, is_tiff
from imaging.headers import opened
from imaging.pixels import Image

MAX_CLASSES = 20  # a mask no brighter than this holds the numbers of classes
MAX_FLAT_LEVELS = 8
MAX_GREY_SHARE = 0.3


def read_mask(path: Path, *, cut_out: bool = False) -> Image:
    """One channel: 0 where nothing is drawn, and the brightest of its colours elsewhere.

    With `cut_out`, a photograph that is partly erased stands for what is left of it.
    """
    layers = np.atleast_3d(decode(path, alpha=True))
    levels: Image = layers[..., :3].max(axis=2)
    alpha = layers[..., 3] if layers.shape[2] == 4 else None
    # Some programs write an alpha of 0 throughout, and mean nothing by it.
    if alpha is not None and (np.ptp(alpha) or not (alpha.any() or np.ptp(levels))):
        drawn = alpha > alpha.max() // 2
        if drawn.any() and not levels[drawn].any():
            raise InputError(f"{path} is black on a transparent ground, so either could be meant. Draw white on black.")
        photograph = _is_photograph(levels[drawn])
        if photograph and cut_out:
            return np.asarray(drawn * np.uint8(255))
        levels = levels * drawn
    else:
        photograph = _is_photograph(levels)
    if photograph:
        raise InputError(f"{path} should be a mask, but looks like a photograph. Draw white on black.")
    return levels


def is_soft(levels: Image) -> bool:
    """Whether it has a soft brush's greys, or JPEG's."""
    lit = levels[levels > 0]
    return bool(lit.max(initial=0) > MAX_CLASSES and np.count_nonzero(np.bincount(lit)) > MAX_FLAT_LEVELS)


def _is_photograph(levels: Image) -> bool:
    top = int(levels.max(initial=0))
    greys = np.count_nonzero((levels > top // 8) & (levels < top - top // 8))
    return bool(greys > MAX_GREY_SHARE * levels.size) and is_soft(levels)


def read_class_numbers(path: Path) -> Image | None:
    """Those of a mask whose palette gives each class a colour, on black or on nothing."""
    if is_tiff(path):
        return None
    with opened(path) as (picture, header):
        if picture.mode != "P":
            return None
        numbers = np.asarray(picture)
        picture.apply_transparency()
        palette = np.reshape(picture.getpalette("RGBA") or (), (-1, 4))
        numbers = np.where(numbers == 255, 0, numbers)  # Pascal VOC's rim round each object
        coloured = np.ptp(palette[1 : int(numbers.max()) + 1, :3], axis=1).any()
        empty_ground = not (palette[0, :3].any() and palette[0, 3])
        return header.upright(numbers) if coloured and empty_ground and numbers.max() <= MAX_CLASSES else None

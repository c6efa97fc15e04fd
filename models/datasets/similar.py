"""Images that show the same surface: a copy that was compressed, resized or brightened, or a second shot."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from imaging.errors import InputError
from imaging.files import read_image
from imaging.pixels import Floats, Image
from models.datasets.sample import Sample

COARSE_PX, FINE_PX = 32, 256
MIN_COARSE, MIN_FINE = 0.7, 0.6  # correlations
CROWD = 8  # with this many look-alikes, what an image shares with them is the product and its fixture
STANDS_OUT = 2.5  # a copy differs this many times less than that crowd does
MAX_IMAGES = 100_000  # all pairs are compared
_BLOCK = 256


def examine(samples: Sequence[Sample]) -> tuple[list[Sample], list[tuple[Sample, Sample]]]:
    """Decode every image. Those that fail, and the pairs of real images of different parts that are alike."""
    if len(samples) > MAX_IMAGES:
        raise InputError(f"The data set has {len(samples):,} images, and the limit is {MAX_IMAGES:,}. Give fewer.")
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        read = list(zip(samples, pool.map(_coarse, (sample.path for sample in samples)), strict=True))
        real = [(sample, look) for sample, look in read if look is not None and not sample.origin]
        pairs = [(real[a][0], real[b][0]) for a, b in _candidates(np.array([look for _, look in real]))]
        pairs = [(one, other) for one, other in pairs if one.part != other.part]
        likeness = list(pool.map(lambda pair: _fine_likeness(pair[0].path, pair[1].path), pairs))
    damaged = [sample for sample, look in read if look is None]
    return damaged, [pair for pair, like in zip(pairs, likeness, strict=True) if like >= MIN_FINE]


def _shrunk(image: Image, side: int) -> Floats:
    return np.asarray(cv2.resize(image.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA))


def _signs(detail: Floats, floor: float) -> Floats:
    """A unit vector of signs alone, so that faint texture counts as much as an outline."""
    signs = (np.sign(detail) * (np.abs(detail) > floor)).ravel()
    return np.asarray(signs / max(float(np.linalg.norm(signs)), 1.0), np.float32)


def _coarse(path: Path) -> Floats | None:
    try:
        small = _shrunk(read_image(path), COARSE_PX)
    except InputError:
        return None
    return _signs(small - np.asarray(cv2.blur(small, (3, 3))), 1e-3 * (float(np.ptp(small)) + 1))


def _candidates(looks: Floats) -> list[tuple[int, int]]:
    pairs = set()
    crowd = min(CROWD, len(looks) // 2 + 1, len(looks) - 1)
    for start in range(0, len(looks), _BLOCK):
        for index, likeness in enumerate(looks[start : start + _BLOCK] @ looks.T, start):
            if len(close := np.flatnonzero(likeness >= MIN_COARSE)) > 1:
                usual = -np.partition(-likeness, crowd)[crowd] if crowd > 1 else 0.0
                copies = close[STANDS_OUT * (1 - likeness[close]) < 1 - usual - 1e-4].tolist()
                pairs |= {(min(index, other), max(index, other)) for other in copies}
    return sorted(pairs)


def _fine_likeness(path: Path, other: Path) -> float:
    """Two parts under one camera agree in their shading, but not in their grain."""
    images = read_image(path), read_image(other)
    side = max(min(FINE_PX, *(length // 2 for image in images for length in image.shape)), 3)
    # The mixed derivative is blind to level edges, and to smooth light.
    first, second = (_signs(np.asarray(cv2.Sobel(_shrunk(image, side), -1, 1, 1)), 1e-3) for image in images)
    return float(first @ second)

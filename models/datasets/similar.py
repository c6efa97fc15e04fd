"""Images that show the same surface: a copy that was compressed, resized or brightened, or a second shot."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from imaging.cores import local_cores
from imaging.errors import InputError
from imaging.files import read_image
from imaging.pixels import Floats, Image
from models.datasets.nearest import Signs, nearest, pack
from models.datasets.sample import Sample

COARSE_PX, FINE_PX = 32, 256
MIN_COARSE, MIN_FINE = 0.7, 0.6  # correlations
CROWD = 8  # with this many look-alikes, what an image shares with them is the product and its fixture
STANDS_OUT = 2.5  # a copy differs this many times less than that crowd does
_BATCH = 1000  # a pool holds a kilobyte or two for each task that waits


def examine(samples: Sequence[Sample]) -> tuple[list[Sample], list[tuple[Sample, Sample]]]:
    """Decode every image. Those that fail, and the pairs of real images of different parts that are alike."""
    with ThreadPoolExecutor(min(local_cores(), 4)) as pool:
        batches = (samples[start : start + _BATCH] for start in range(0, len(samples), _BATCH))
        read = [each for batch in batches for each in zip(batch, pool.map(_coarse, batch), strict=True)]
        real = [(sample, look) for sample, look in read if look is not None and not sample.origin]
        pairs = [(real[a][0], real[b][0]) for a, b in candidates(np.array([look for _, look in real]))]
        pairs = [(one, other) for one, other in pairs if one.part != other.part]
        likeness = list(pool.map(lambda pair: _fine_likeness(pair[0].path, pair[1].path), pairs))
    damaged = [sample for sample, look in read if look is None]
    return damaged, [pair for pair, like in zip(pairs, likeness, strict=True) if like >= MIN_FINE]


def _shrunk(image: Image, side: int) -> Floats:
    return np.asarray(cv2.resize(image.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA))


def _signs(detail: Floats, floor: float) -> Floats:
    """Signs alone, so that faint texture counts as much as an outline."""
    return np.asarray(np.sign(detail) * (np.abs(detail) > floor)).ravel()


def _coarse(sample: Sample) -> Signs | None:
    try:
        small = _shrunk(read_image(sample.path), COARSE_PX)
    except InputError:
        return None
    return pack(_signs(small - np.asarray(cv2.blur(small, (3, 3))), 1e-3 * (float(np.ptp(small)) + 1)))


def candidates(looks: Signs) -> list[tuple[int, int]]:
    """The pairs that are alike, and much more so than one of them is to its crowd."""
    if len(looks) < 2:
        return []
    crowd = min(CROWD, len(looks) // 2 + 1, len(looks) - 1)
    others, likeness = nearest(looks, crowd)
    usual = likeness.min(axis=1, keepdims=True) if crowd > 1 else 0.0
    ones, ranks = np.nonzero((likeness >= MIN_COARSE) & (STANDS_OUT * (1 - likeness) < 1 - usual - 1e-4))
    return sorted({(min(pair), max(pair)) for pair in zip(ones.tolist(), others[ones, ranks].tolist(), strict=True)})


def _fine_likeness(path: Path, other: Path) -> float:
    """Two parts under one camera agree in their shading, but not in their grain."""
    images = read_image(path), read_image(other)
    side = max(min(FINE_PX, *(length // 2 for image in images for length in image.shape)), 3)
    # The mixed derivative is blind to level edges, and to smooth light.
    first, second = (_signs(np.asarray(cv2.Sobel(_shrunk(image, side), -1, 1, 1)), 1e-3) for image in images)
    return float(first @ second) / max(float(np.linalg.norm(first) * np.linalg.norm(second)), 1.0)

"""Images that are one photograph saved twice: compressed again, resized or brightened."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from imaging.errors import InputError
from imaging.files import read_image
from imaging.pixels import Floats
from models.datasets.sample import Dataset, Problem, Sample

SIDE = 32
MIN_LIKENESS = 0.8
CROWD = 8  # with this many look-alikes, what an image shares with them is the product and its fixture
STANDS_OUT = 3  # a copy differs this many times less than that crowd does
MAX_IMAGES = 100_000  # all pairs are compared, which up to here takes less time than decoding
_BLOCK = 256


def examine(dataset: Dataset) -> tuple[Dataset, list[tuple[Sample, Sample]]]:
    """Decode every image. The set without those that fail, and the pairs of different parts that are alike."""
    if len(dataset.samples) > MAX_IMAGES:
        raise InputError(f"{dataset.name} has over {MAX_IMAGES:,} images, too many to compare. Give fewer folders.")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        looks = list(zip(dataset.samples, pool.map(_signature, (one.path for one in dataset.samples)), strict=True))
    samples = tuple(sample for sample, look in looks if look is not None)
    damaged = [
        Problem("bad_image", one.path, "It is damaged. Delete it or save it again.")
        for one, look in looks
        if look is None
    ]
    pairs = _alike(samples, np.array([look for _, look in looks if look is not None]))
    return replace(dataset, samples=samples, problems=(*dataset.problems, *damaged)), pairs


def _signature(path: Path) -> Floats | None:
    """Whether each cell is brighter than its surroundings. Faint texture counts as much as the part's outline."""
    try:
        small = cv2.resize(read_image(path).astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    except InputError:
        return None
    detail = (small - cv2.blur(small, (3, 3))).ravel()
    signs = np.sign(detail) * (np.abs(detail) > 1e-3 * np.ptp(small))
    return np.asarray(signs / max(float(np.linalg.norm(signs)), 1.0), np.float32)


def _alike(samples: Sequence[Sample], looks: Floats) -> list[tuple[Sample, Sample]]:
    pairs = set()
    crowd = min(CROWD, len(samples) // 2 + 1, len(samples) - 1)
    for start in range(0, len(samples), _BLOCK):
        for index, likeness in enumerate(looks[start : start + _BLOCK] @ looks.T, start):
            if len(close := np.flatnonzero(likeness >= MIN_LIKENESS)) > 1:
                usual = -np.partition(-likeness, crowd)[crowd] if crowd > 1 else 0.0
                copies = close[STANDS_OUT * (1 - likeness[close]) < 1 - usual - 1e-4].tolist()
                pairs |= {(min(index, other), max(index, other)) for other in copies}
    return [(samples[a], samples[b]) for a, b in sorted(pairs) if samples[a].part != samples[b].part]

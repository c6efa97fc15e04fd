"""The nearest neighbours among vectors of signs, in time that grows as n log n.

Sorted by their bits, vectors that agree in most of them tend to lie close together. So the vectors are sorted many
times, each time with the bits in another order, and each is compared with the few that follow it. Sorting by all the
bits, and not by a hash of a few, still tells apart the images of one fixture, which share most of theirs.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from imaging.pixels import Floats

Signs = NDArray[np.uint64]  # the bits that say "positive", then those that say "not zero"
Indices = NDArray[np.intp]

ROUNDS, REACH = 64, 6
ALL_PAIRS = 1000  # up to this many, comparing them all costs no more


def pack(signs: Floats) -> Signs:
    """Of a multiple of 64 values. They are shuffled, since neighbouring pixels would say the same twice."""
    shuffled = signs[_shuffle(len(signs))]
    return np.packbits([shuffled > 0, shuffled != 0]).view(np.uint64)


@cache
def _shuffle(length: int) -> Indices:
    return np.random.default_rng(0).permutation(length)


def nearest(signs: Signs, count: int) -> tuple[Indices, Floats]:
    """For each vector, in no order, the `count` most like it that were met, and its correlation with each."""
    others = np.full((len(signs), count), -1, np.intp)
    likeness = np.full((len(signs), count), -np.inf, np.float32)
    weakest = likeness[:, 0].copy()

    def offer(ones: Indices, met: Indices, like: Floats) -> None:
        better = np.flatnonzero(like > weakest[ones])
        new = better[(others[ones[better]] != met[better, None]).all(axis=1)]
        ones = ones[new]
        places = likeness[ones].argmin(axis=1)
        others[ones, places], likeness[ones, places] = met[new], like[new]
        weakest[ones] = likeness[ones].min(axis=1)

    rng, words = np.random.default_rng(0), signs.shape[1] // 2
    keys = signs[:, :words].view(np.uint8)
    lengths = np.sqrt(np.maximum(_ones(signs[:, words:].T), 1))
    rounds, reach = (1, len(signs) - 1) if len(signs) <= ALL_PAIRS else (ROUNDS, REACH)
    for _ in range(rounds):
        order = keys.take(rng.permutation(8 * words), axis=1).view(f"S{8 * words}").ravel().argsort(kind="stable")
        positive, present = np.split(np.ascontiguousarray(signs[order].T), 2)
        length = lengths[order]
        for step in range(1, reach + 1):
            both = present[:, :-step] & present[:, step:]
            unlike = (positive[:, :-step] ^ positive[:, step:]) & both
            like = (_ones(both) - 2 * _ones(unlike)) / (length[:-step] * length[step:])
            offer(order[:-step], order[step:], like)
            offer(order[step:], order[:-step], like)
    return others, likeness


def _ones(words: Signs) -> Floats:
    """The bits that are set in each column."""
    return np.asarray(np.bitwise_count(words).sum(axis=0, dtype=np.uint16), np.float32)

"""Sharing one search among the processor's cores. The answer never depends on how many there are."""

import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from imaging.cores import local_cores

Outcome = TypeVar("Outcome")

_MAX_CORES = 8
_LEAST_SHARE_US = 250  # waking a thread costs about a fifth of this


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child inherits no threads. Under load it grows to its full size."""
    return ThreadPoolExecutor(max(1, min(local_cores(), _MAX_CORES) - 1), "matcher")


def in_bands(work: Callable[[int, int], Outcome], first: int, stop: int, cost_us: float) -> list[Outcome]:
    """Call `work(first, stop)` on consecutive bands of a range, on as many cores as the cost repays."""
    bands = min(int(cost_us / _LEAST_SHARE_US), stop - first, _MAX_CORES)
    if bands > 1:
        bands = min(bands, local_cores())
    if bands <= 1:
        return [work(first, stop)]
    own, *others = itertools.pairwise(first + (stop - first) * band // bands for band in range(bands + 1))
    futures = [_pool(os.getpid()).submit(work, *band) for band in others]
    try:
        outcomes = [work(*own)]
    finally:  # the bands read memory that the caller owns
        # A band that no thread has started is quicker done here.
        rest = [
            work(*band) if future.cancel() else future.result() for band, future in zip(others, futures, strict=True)
        ]
    return outcomes + rest

"""Running a model on labelled images."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from imaging.files import read_image
from models.datasets.sample import Sample
from models.defects import Defect, Finder

LEAST_SCORE = 0.001  # AP is taken down to here, as is usual


def find_all(finder: Finder, samples: Sequence[Sample], threads: int = 1) -> Iterator[list[Defect]]:
    """In the samples' order."""

    def find(sample: Sample) -> list[Defect]:
        return finder.find(read_image(sample.path, colour=True), None, LEAST_SCORE)

    if threads == 1:  # in the caller's thread, where a trainer has switched gradients off
        yield from map(find, samples)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(find, samples)

"""What images are made from: the real defects of each class, and the images that will host them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from models.datasets import Mark, Sample
from models.synthesis.patches.lines import straightened
from models.synthesis.patches.patch import Patch, cut_decoy, cut_patch, settle_contacts
from models.synthesis.patches.surface import Surface
from models.training.samples import chosen_classes

MAX_PATCHES = 300  # of a class; one with more is not rare
CACHE_BYTES = 2**30
DEFECTIVE_HOSTS = 0.25  # so real defects keep a share of training, which they would lose among hundreds of made ones
OWN_KIND = 0.7  # with no good image, the share of the hosts that show the class already
GENERATED = 0.5
STRAIGHTENED = 0.75  # of the lines of a class that one part shows; less as more parts show their real ways
DECOYS = 150


class Stock:
    def __init__(self, samples: Sequence[Sample], classes: Sequence[str], seed: int) -> None:
        """`classes` are those to make, in any letter case; by default all that the samples show."""
        marks: defaultdict[str, list[tuple[Sample, Mark]]] = defaultdict(list)
        for sample in samples:
            for mark in sample.marks:
                marks[mark.label].append((sample, mark))
        self.labels = chosen_classes(samples, classes)
        self.samples, self._seed = samples, seed
        largest = max(6 * sample.size[0] * sample.size[1] for sample in samples)
        self.read = lru_cache(max(2, CACHE_BYTES // largest))(lambda index: Surface.read(samples[index]))
        self._good = [index for index, sample in enumerate(samples) if not sample.marks]
        self._showing = {
            label: [index for index, sample in enumerate(samples) if any(m.label == label for m in sample.marks)]
            for label in self.labels
        }
        numbers = {sample.path: index for index, sample in enumerate(samples)}
        self.real: dict[str, list[Patch]] = {}
        for label in self.labels:
            chosen = marks[label][:: -(-len(marks[label]) // MAX_PATCHES)]
            self.real[label] = settle_contacts([cut_patch(self.read(numbers[one.path]), mark) for one, mark in chosen])
        self.generated: dict[str, list[Patch]] = {}
        self.parts = {label: Counter(patch.sources[0].part for patch in self.real[label]) for label in self.labels}
        tones = [patch.tone for patches in self.real.values() for patch in patches]
        self.tones = min(*tones, 0.0), max(*tones, 0.0)
        self._straightened = cache(straightened)
        self._decoy = lru_cache(DECOYS)(self._cut_decoy)

    def patch(self, label: str, rng: np.random.Generator) -> Patch:
        """Each part is as likely as another, however many times it was photographed."""
        if (generated := self.generated.get(label)) and rng.random() < GENERATED:
            return generated[rng.integers(len(generated))]
        return self._real_patch(label, rng)

    def decoy(self, rng: np.random.Generator) -> tuple[str, Patch] | None:
        """A defect-free patch, and the class whose shape it has."""
        return self._decoy(int(rng.integers(DECOYS)))

    def host(self, label: str | None, rng: np.random.Generator) -> Surface:
        """For a defect of that class, or for none."""
        if self._good and (label is None or rng.random() >= DEFECTIVE_HOSTS):
            pool: Sequence[int] = self._good
        elif label and (self._good or rng.random() < OWN_KIND):
            pool = self._showing[label]
        else:
            pool = range(len(self.samples))
        return self.read(pool[int(rng.integers(len(pool)))])

    @property
    def has_good(self) -> bool:
        return bool(self._good)

    def _real_patch(self, label: str, rng: np.random.Generator) -> Patch:
        weights = np.array([1 / self.parts[label][patch.sources[0].part] for patch in self.real[label]])
        patch = self.real[label][rng.choice(len(weights), p=weights / weights.sum())]
        # The odd slender chip must not be made to look like a crack.
        cracks = 2 * sum(each.line for each in self.real[label]) > len(weights)
        share = cracks * STRAIGHTENED / np.sqrt(len(self.parts[label]))
        if rng.random() < share and (lines := self._straightened(patch)):
            return lines[rng.integers(len(lines))]
        return patch

    def _cut_decoy(self, number: int) -> tuple[str, Patch] | None:
        rng, label = np.random.default_rng([self._seed, number, 1]), self.labels[number % len(self.labels)]
        decoy = cut_decoy(self._real_patch(label, rng), lambda: self.host(None, rng), rng)
        return (label, decoy) if decoy else None

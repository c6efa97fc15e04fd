"""Whole images: a host, a few defects, and as many defect-free patches, so that a seam tells a detector nothing."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from models.datasets import Mark, Sample
from models.synthesis.output import Made
from models.synthesis.patches.blend import blend
from models.synthesis.patches.patch import Patch
from models.synthesis.patches.placing import place, place_over
from models.synthesis.patches.regions import Region
from models.synthesis.patches.stock import Stock
from models.synthesis.patches.surface import Surface
from models.synthesis.patches.warp import Warp, draw_warp, spread_for

GOOD_EVERY = 10  # one image in so many gets defect-free patches alone
EXTRA_DEFECTS = (0.4, 0.4, 0.2)  # the shares of the images with none, one and two
DECOYS = (1, 2)
HOST_TRIES, PLACE_TRIES = 6, 6
HOPELESS = 12  # images in a row that could not be made, for each class


@dataclass
class _Canvas:
    surface: Surface
    taken: list[Mark]  # decoys too
    sources: list[Sample]
    made: list[Mark] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Maker:
    def __init__(self, stock: Stock, regions: Mapping[str, Region], refined: bool = False) -> None:
        self.stock, self.regions, self.refined = stock, regions, refined
        self.tally = Counter[str]()  # of blends that were kept, by class, and of decoys under ""
        self.vanished = 0

    def images(self, seed: int) -> Iterator[Made]:
        """Without end, unless nothing fits anywhere. The classes take turns."""
        labels, failures = itertools.cycle(self.stock.labels), 0
        for number in itertools.count():
            good = self.stock.has_good and number % GOOD_EVERY == GOOD_EVERY - 1
            if made := self._image(None if good else next(labels), np.random.default_rng([seed, number])):
                yield made
            if not good and (failures := 0 if made else failures + 1) >= HOPELESS * len(self.stock.labels):
                return

    def _image(self, label: str | None, rng: np.random.Generator) -> Made | None:
        for _ in range(HOST_TRIES):
            host = self.stock.host(label, rng)
            canvas = _Canvas(replace(host, image=host.image.copy()), list(host.sample.marks), [host.sample])
            patch = self.stock.patch(label, rng) if label else None
            if patch and not self._add(canvas, patch.label, patch, rng) and not self._swap(canvas, patch, rng):
                continue
            for _ in range(rng.choice(len(EXTRA_DEFECTS), p=EXTRA_DEFECTS) if label else 0):
                other = self.stock.labels[rng.integers(len(self.stock.labels))]
                other = label if label and not self.stock.has_good else other
                self._add(canvas, other, self.stock.patch(other, rng), rng)
            for _ in range(rng.choice(DECOYS) + (not label)):
                if decoy := self.stock.decoy(rng):
                    self._add(canvas, *decoy, rng)
            if canvas.notes:
                image = canvas.surface.image
                note = f"{host.sample.path.name} with {', '.join(canvas.notes)}"
                marks = (*canvas.made, *host.sample.marks)
                return Made(image[..., 0] if image.shape[2] == 1 else image, marks, canvas.sources, note)
        return None

    def _add(self, canvas: _Canvas, label: str, patch: Patch, rng: np.random.Generator) -> bool:
        """A decoy goes where a defect of the class `label` would."""
        spread = spread_for(len(self.stock.parts[label]))
        for _ in range(PLACE_TRIES):
            warp = place(patch, draw_warp(patch, spread, rng), canvas.surface, self.regions[label], canvas.taken, rng)
            if mark := self._paint(canvas, patch, warp, rng):
                canvas.taken.append(mark)
                canvas.made += [mark] if patch.label else []
                return True
        return False

    def _swap(self, canvas: _Canvas, patch: Patch, rng: np.random.Generator) -> bool:
        """Only where no image is good, as a defect may then fill every host."""
        own = [mark for mark in canvas.surface.sample.marks if mark.label == patch.label]
        if self.stock.has_good or self.regions[patch.label].drawn or canvas.surface.sample == patch.sources[0]:
            return False
        patch = replace(patch, contacts=())
        return any(self._paint(canvas, patch, place_over(patch, old, rng), rng) for old in own)

    def _paint(self, canvas: _Canvas, patch: Patch, warp: Warp | None, rng: np.random.Generator) -> Mark | None:
        if not warp or not (blended := blend(patch, warp, canvas.surface, self.stock.tones, self.refined, rng)):
            return None
        if patch.label and blended.vanished:
            self.vanished += 1
            return None
        canvas.surface.image[blended.window][blended.changed] = blended.pixels[blended.changed]
        canvas.sources += patch.sources
        source = "the GAN" if patch.generated else patch.sources[0].path.name
        canvas.notes.append(f"{patch.label or 'no defect'} from {source}")
        self.tally[patch.label] += 1
        return blended.mark

"""Training crops with their boxes. Rare classes and small defects are sought out, as random crops would miss them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from imaging.files import read_image
from imaging.pixels import Floats, Image
from models.datasets.sample import Sample
from models.detection.prepare import PAD_LEVEL, Size, eight_bits, rescaled, to_input
from models.detection.training.framing import Framing

CACHE_BYTES = 2 * 2**30  # of decoded images; a larger set is decoded again as it is needed
DEFECT_SHARE = 0.6  # of crops are placed on a defect; the rest fall anywhere, on good images too
LEAST_VISIBLE = 0.3  # of a box that a crop cuts
WIDE_SHARE = 0.25  # of the batches, where some defects outgrow a crop
CALM_AFTER = 0.85  # the run ends on plain crops, like those that the line will see

Crop = tuple[Image, Floats]  # the boxes are rows of class, left, top, right, bottom


@dataclass(frozen=True)
class Jitter:
    zoom: float = 1.0  # the greatest factors, either way
    stretch: float = 1.0
    light: float = 1.0
    flip: float = 0.0  # shares of the crops
    splice: float = 0.0


ORDINARY = Jitter(zoom=1.3, stretch=1.2, light=1.35, flip=0.5, splice=0.4)


class _Marks:
    """Those longer than `least_px`, each as the numbers of its sample and of itself there."""

    def __init__(self, samples: Sequence[Sample], least_px: float) -> None:
        by_class = defaultdict(list)
        for index, sample in enumerate(samples):
            for number, mark in enumerate(sample.marks):
                if max(mark.box[2:]) > least_px:
                    by_class[mark.label].append((index, number))
        self._classes = list(by_class.values())
        self._roots = np.sqrt([len(each) for each in self._classes])

    def pick(self, rng: np.random.Generator) -> tuple[int, int]:
        marks = self._classes[int(rng.choice(len(self._classes), p=self._roots / self._roots.sum()))]
        return marks[int(rng.integers(len(marks)))]


class Batches:
    def __init__(
        self, samples: Sequence[Sample], labels: Sequence[str], framing: Framing, channels: int, jitter: Jitter
    ) -> None:
        self.samples, self.labels, self.framing = samples, labels, framing
        self.channels, self.jitter = channels, jitter
        largest = max(sample.size[0] * sample.size[1] for sample in samples) * framing.scale**2 * channels
        self._read = lru_cache(max(1, int(CACHE_BYTES / largest)))(self._decode)
        self._marks, self._large_marks = _Marks(samples, 0), _Marks(samples, framing.crop_px / framing.scale)

    def draw(self, rng: np.random.Generator, count: int, progress: float) -> tuple[Floats, Floats]:
        """The network's input, and rows of image number, class, left, top, right, bottom."""
        size = side, _ = self.framing.crop_px, self.framing.crop_px
        if self.framing.wide and rng.random() < WIDE_SHARE:
            size = self.framing.wide
            count = max(2, round(count * side**2 / math.prod(size)))  # as many pixels, so as much time
            crops = [self._crop(rng, size, self._large_marks) for _ in range(count)]
        else:
            spliced = rng.random(count) < self.jitter.splice * (progress < CALM_AFTER)
            crops = [self._splice(rng) if splice else self._crop(rng, size, self._marks) for splice in spliced]
        images = np.concatenate([to_input(image, self.channels, size) for image, _ in crops])
        return images, np.concatenate([np.insert(boxes, 0, index, axis=1) for index, (_, boxes) in enumerate(crops)])

    def _decode(self, index: int) -> Crop:
        sample = self.samples[index]
        image = rescaled(eight_bits(read_image(sample.path, colour=True), self.channels), self.framing.scale)
        if image.ndim == 2 and self.channels == 3:
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        boxes = np.array([(self.labels.index(m.label), *m.box) for m in sample.marks], np.float32).reshape(-1, 5)
        boxes[:, 3:] += boxes[:, 1:3]
        boxes[:, 1:] *= np.tile(np.divide(image.shape[1::-1], sample.size), 2)
        return image, boxes

    def _splice(self, rng: np.random.Generator) -> Crop:
        """Two crops side by side, so that one defect's class says nothing of its neighbour's."""
        side, axis = self.framing.crop_px, int(rng.integers(2))
        cut = int(side * rng.uniform(0.3, 0.7))
        sizes = ((side, length) if axis else (length, side) for length in (cut, side - cut))
        first, second = (self._crop(rng, size, self._marks) for size in sizes)
        second[1][:, [1 + axis, 3 + axis]] += cut
        return np.concatenate([first[0], second[0]], axis=1 - axis), np.concatenate([first[1], second[1]])

    def _crop(self, rng: np.random.Generator, size: Size, marks: _Marks) -> Crop:
        number: int | None
        if rng.random() < DEFECT_SHARE:
            index, number = marks.pick(rng)
        else:
            index, number = int(rng.integers(len(self.samples))), None
        image, boxes = self._read(index)
        zoom, stretch = self.jitter.zoom ** rng.uniform(-0.7, 1), self.jitter.stretch ** rng.uniform(-1, 1)
        gain, frame = np.array([zoom * stretch, zoom / stretch]), np.array(image.shape[1::-1])
        # A crop may overhang a little, as a tile at the frame's edge is padded.
        spare = frame * gain - size
        corner = spare * rng.uniform(-0.1, 1.1, 2)
        if number is not None:
            start, end = boxes[number, 1:].reshape(2, 2) * gain
            corner = start + (end - start - size) * rng.random(2)
            corner = np.clip(corner, np.minimum(-0.1 * spare, 1.1 * spare), np.maximum(-0.1 * spare, 1.1 * spare))
        flipped = rng.random(2) < self.jitter.flip
        gain, shift = np.where(flipped, -gain, gain), np.where(flipped, size + corner.round(), -corner.round())
        warp = np.column_stack([np.diag(gain), shift + (gain - 1) / 2])  # from pixels' edges to their centres
        window = cv2.warpAffine(image, warp, size, borderMode=cv2.BORDER_REPLICATE)
        window = self._relight(window, rng)
        low, high = np.clip(np.sort([shift, shift + gain * frame], axis=0).round(), 0, size).astype(int)
        crop = np.full_like(window, PAD_LEVEL)
        crop[low[1] : high[1], low[0] : high[0]] = window[low[1] : high[1], low[0] : high[0]]
        return crop, _cut(boxes, gain, shift, size)

    def _relight(self, image: Image, rng: np.random.Generator) -> Image:
        contrast, brightness = self.jitter.light ** rng.uniform(-1, 1, 2)
        mean = float(image.mean())
        return cv2.LUT(
            image, np.clip((np.arange(256) - mean) * contrast + mean * brightness + 0.5, 0, 255).astype(np.uint8)
        )


def _cut(boxes: Floats, gain: Floats, shift: Floats, size: Size) -> Floats:
    """The boxes as the crop shows them. One that is longer than the crop stays, however little of it shows."""
    moved = np.sort(boxes[:, 1:].reshape(-1, 2, 2) * gain + shift, axis=1)
    shown = np.clip(moved, 0, size)
    sides, whole = shown[:, 1] - shown[:, 0], np.minimum(moved[:, 1] - moved[:, 0], size)
    kept = (sides.prod(axis=1) > LEAST_VISIBLE * whole.prod(axis=1)) & (sides.min(axis=1) >= 1)
    return np.asarray(np.column_stack([boxes[:, 0], shown.reshape(-1, 4)])[kept], np.float32)

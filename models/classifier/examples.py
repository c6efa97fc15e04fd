"""What the classifier learns from: pictures at its own scale with a truth for each pixel, and random crops of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from imaging.files import read_image
from imaging.pixels import Image
from imaging.surface.flaws import Kind
from imaging.surface.scenes import random_scene
from models.classifier.grading import PATCH_PX
from models.datasets.sample import Mark, Sample, Split
from models.defects import Extent
from models.detection.prepare import eight_bits, rescaled
from models.synthesis.marks import polygon_of

# Where a cell holds several of these, the greatest counts. Label n of the data set is FIRST_LABEL + n.
GOOD, UNSURE, FIRST_LABEL = 0, 1, 2
RENDERED_LABELS = tuple(kind.value for kind in Kind)
LEAST_SHOWN_PX = 4
RIM = np.ones((5, 5), np.uint8)  # blur spreads a defect beyond its mask, so that is neither good nor bad


@dataclass(frozen=True)
class Example:
    image: Image
    truth: Image
    sample: Sample  # its marks are in this image's pixels


def rendered(rng: np.random.Generator, side_px: int, flaws: int, split: Split) -> Example:
    """A flaw that the light hides is left unsure: to call it a defect would teach the network to guess."""
    scene = random_scene(rng, (side_px, side_px), flaws)
    truth, marks = cv2.dilate((scene.mask > 0).view(np.uint8), RIM), []
    for number, flaw in enumerate(scene.flaws, 1):
        shown = scene.shown & (scene.mask == number)
        if np.count_nonzero(shown) >= LEAST_SHOWN_PX:
            truth[shown] = FIRST_LABEL + RENDERED_LABELS.index(flaw.kind)
            marks.append(Mark(flaw.kind.value, Extent(*cv2.boundingRect(shown.view(np.uint8)))))
    return Example(scene.image, truth, Sample(Path(), (side_px, side_px), tuple(marks), "", split, "render"))


def photographed(sample: Sample, labels: Sequence[str], scale: float, channels: int) -> Example:
    """A mark's outline is its truth, or else all of its box."""
    image = rescaled(eight_bits(read_image(sample.path, colour=channels == 3), channels), scale)
    down, across = (max(0, PATCH_PX - length) for length in image.shape[:2])
    truth: Image = np.zeros(image.shape[:2], np.uint8)
    for mark in sorted(sample.marks, key=lambda mark: -mark.box.width * mark.box.height):
        corners = np.round(polygon_of(mark) * scale - 0.5).astype(np.int32)
        cv2.fillPoly(truth, [corners], (FIRST_LABEL + labels.index(mark.label),))
    truth = np.maximum(truth, cv2.dilate((truth > 0).view(np.uint8), RIM))
    if down or across:
        image, truth = (cv2.copyMakeBorder(each, 0, down, 0, across, cv2.BORDER_REFLECT) for each in (image, truth))
    if channels == 3 and image.ndim == 2:
        image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    marks = tuple(Mark(mark.label, Extent(*(side * scale for side in mark.box))) for mark in sample.marks)
    return Example(image, truth, replace(sample, size=(image.shape[1], image.shape[0]), marks=marks))


def random_crop(example: Example, side_px: int, rng: np.random.Generator, mark: Mark | None) -> tuple[Image, Image]:
    """Turned, mirrored and exposed at random. With a mark, it holds some of that."""
    room = np.array(example.sample.size) - side_px
    if mark:
        spot = rng.uniform(mark.box[:2], np.add(mark.box[:2], mark.box[2:]))
        left, top = np.clip(spot - rng.uniform(0.1, 0.9, 2) * side_px, 0, room).astype(int)
    else:
        left, top = rng.integers(room + 1)
    turns, step = int(rng.integers(4)), 1 if rng.random() < 0.5 else -1
    image, truth = (
        np.rot90(each[top : top + side_px, left : left + side_px], turns)[::step].copy()
        for each in (example.image, example.truth)
    )
    levels = 255 * rng.uniform(0.75, 1.2) * np.linspace(0, 1, 256) ** rng.uniform(0.8, 1.25)
    return cv2.LUT(image, np.minimum(levels + 0.5, 255).astype(np.uint8)), truth

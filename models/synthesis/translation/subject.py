"""One class of defect: the real images that it is learned from, the scale that suits it, and where it may lie."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from imaging.errors import InputError
from imaging.pixels import Floats
from models.datasets import Mark, Sample
from models.synthesis.marks import polygon_of
from models.synthesis.translation.presets import TILE_STEP_PX, Design
from models.training.samples import channels_of

MAX_DEFECTIVE, MAX_HOSTS = 150, 200  # images; a class with more is hardly rare, and each is named in every result
THICKEST_SHARE = 0.4  # of a tile, so that most tiles show a defect's edge
LEAST_TILE_PX, LEAST_SCALE = 32, 1 / 16
TURN_DEG, ZOOM = 15.0, 1.3


@dataclass(frozen=True)
class Subject:
    label: str
    defective: tuple[Sample, ...]
    hosts: tuple[Sample, ...]  # good images; or, in a set with none, defective ones, of which sound stretches serve
    scale: float
    tile_px: int
    channels: int

    def marks(self, sample: Sample) -> list[Mark]:
        return [mark for mark in sample.marks if mark.label == self.label]

    def any_defect(self, rng: np.random.Generator) -> tuple[Sample, Mark]:
        sample = self.defective[rng.integers(len(self.defective))]
        marks = self.marks(sample)
        return sample, marks[rng.integers(len(marks))]


def study(label: str, real: Sequence[Sample], design: Design, tile_px: int | None, seed: int) -> Subject:
    rng = np.random.default_rng(seed)

    def some(samples: list[Sample], most: int) -> tuple[Sample, ...]:
        return tuple(samples[index] for index in sorted(rng.permutation(len(samples))[:most]))

    marked = [sample for sample in real if any(mark.label == label for mark in sample.marks)]
    defective, hosts = some(marked, MAX_DEFECTIVE), some([each for each in real if not each.marks] or marked, MAX_HOSTS)
    short_px = int(np.median([min(sample.size) for sample in hosts]))
    if tile_px and tile_px % TILE_STEP_PX:
        raise InputError(f"A tile's side is a multiple of {TILE_STEP_PX} px, and {tile_px} is not.")
    tile_px = tile_px or max(LEAST_TILE_PX, min(design.tile_px, short_px - short_px % TILE_STEP_PX))
    thick_px = np.median([_thickness(mark) for each in defective for mark in each.marks if mark.label == label])
    scale = float(np.clip(THICKEST_SHARE * tile_px / thick_px, min(1, max(LEAST_SCALE, tile_px / short_px)), 1))
    return Subject(label, defective, hosts, scale, tile_px, channels_of(defective))


def sketch(mark: Mark, source: Sample, host: Sample, rng: np.random.Generator) -> Floats:
    """A real defect's outline, bent out of shape, about as far across the host as it lay across its own image.

    Along each axis it moves only as far as it had room to, so that a chip in an edge stays in that edge.
    """
    corner, sides = np.reshape(mark.box, (2, 2))
    spare = np.maximum(np.subtract(source.size, sides), 1)
    place = np.clip(corner / spare, 0, 1)
    room = np.minimum(place, 1 - place)
    place += room * rng.uniform(-0.8, 0.8, 2)
    points = polygon_of(mark) - (corner + sides / 2)
    points *= ZOOM ** rng.uniform(-1, 1, 2) * np.where((room > 0.1) & (rng.random(2) < 0.5), -1, 1)
    if mark.outline:  # a box says nothing of its defect's heading, and would only grow by turning
        points = points @ turn(rng).T
        points += 0.05 * sides.min() * np.sin(points[:, ::-1] * (2 * math.pi / sides.max()) + rng.uniform(0, 7, 2))
    points += place * (host.size - np.ptp(points, axis=0)) - points.min(axis=0)
    return np.asarray(points, np.float32)


def turn(rng: np.random.Generator) -> Floats:
    """A slight one, as the grain of rolled or machined metal has a direction."""
    return np.asarray(cv2.getRotationMatrix2D((0, 0), rng.uniform(-TURN_DEG, TURN_DEG), 1)[:, :2], np.float32)


def _thickness(mark: Mark) -> float:
    polygon = polygon_of(mark)
    return max(1.0, cv2.contourArea(polygon) / max(math.hypot(*mark.box[2:]) / math.sqrt(2), 1))

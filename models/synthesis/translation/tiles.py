"""The two domains as stocks of tiles. Each image is read once, and memory does not grow with the images."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from imaging.errors import InputError
from imaging.files import read_image
from imaging.pixels import Floats, Image, to_grey
from models.datasets import Sample
from models.detection.prepare import rescaled
from models.synthesis.marks import filled, is_sound, polygon_of
from models.synthesis.translation.subject import ZOOM, Subject, turn

BRIGHTEST = 4.0  # of a tile's values
REACH_PX = 6  # how far beyond its guide a generator may change a tile
STOCK_VALUES, STOCK_RANGE = 2**25, (128, 1500)
TRIES = 20


def level_of(image: Image) -> float:
    return max(float(np.mean(image[::4, ::4])), 1.0)


def values_of(image: Image, level: float, channels: int, scale: float) -> Floats:
    """Rows, columns and channels. Black is -1 and the image's mean level 0, whatever its exposure and depth."""
    picked = image[..., :3] if channels == 3 and image.ndim == 3 else to_grey(image)
    values = np.minimum(rescaled(picked, scale) * np.float32(1 / level) - 1, BRIGHTEST)
    return np.ascontiguousarray(np.broadcast_to(np.atleast_3d(values), (*values.shape[:2], channels)))


@dataclass(frozen=True)
class Stock:
    """Tile n of each domain comes from the same place in its image, so the defect is what tells the two apart."""

    good: NDArray[np.float16]  # tiles, rows, columns, channels
    defective: NDArray[np.float16]
    guides: NDArray[np.float16]

    @classmethod
    def cut(cls, subject: Subject, rng: np.random.Generator) -> Self:
        side, scale = subject.tile_px, subject.scale
        wanted = int(np.clip(STOCK_VALUES // (side**2 * subject.channels), *STOCK_RANGE))
        good_cuts: defaultdict[Sample, list[tuple[int, Floats]]] = defaultdict(list)
        defective_cuts: defaultdict[Sample, list[tuple[int, Floats]]] = defaultdict(list)
        count = 0
        for _ in range(TRIES * wanted):
            source, mark = subject.any_defect(rng)
            host, polygon = subject.hosts[rng.integers(len(subject.hosts))], polygon_of(mark)
            edge, other = polygon[rng.integers(len(polygon), size=2)]
            spot = edge + (other - edge) * rng.random() ** 2 + rng.uniform(-0.25, 0.25, 2) * side / scale
            twin = spot / source.size * host.size if not host.marks else rng.uniform(0, host.size)
            if not is_sound(host, twin - side / scale / 2, twin + side / scale / 2):
                continue
            axes = turn(rng) * ZOOM ** rng.uniform(-0.7, 0.7, 2) * rng.choice((-1, 1), 2)
            for cuts, sample, centre in ((defective_cuts, source, spot), (good_cuts, host, twin)):
                cuts[sample].append((count, np.column_stack([axes, centre * scale - axes.sum(axis=1) * side / 2])))
            if (count := count + 1) == wanted:
                break
        if count < 2:
            raise InputError(f'No image has a sound stretch to turn into "{subject.label}". Add good images.')
        stock = cls(*(np.zeros((count, side, side, n), np.float16) for n in (subject.channels, subject.channels, 1)))
        for cuts, tiles in ((good_cuts, stock.good), (defective_cuts, stock.defective)):
            for sample, warps in cuts.items():
                image = read_image(sample.path, colour=True)
                values = values_of(image, level_of(image), subject.channels, scale)
                _fill(tiles, values, warps, cv2.INTER_CUBIC)
                if tiles is stock.defective:
                    guide = filled(values.shape, (polygon_of(mark) * scale for mark in subject.marks(sample)))
                    _fill(stock.guides, guide.astype(np.float32), warps, cv2.INTER_NEAREST)
        return stock

    def draw(self, rng: np.random.Generator, count: int) -> tuple[Floats, Floats]:
        """Good and defective tiles under the same guides, as the networks take them."""
        chosen = rng.integers(len(self.good), size=count)
        rows, columns = (slice(None, None, step) for step in rng.choice((-1, 1), 2))
        batches = []
        for tiles in (self.good, self.defective):
            gain = np.exp(rng.uniform(-0.2, 0.2, (count, 1, 1, 1)))
            batch = np.concatenate([(tiles[chosen] + 1) * gain - 1, self.guides[chosen]], axis=3)
            batches.append(np.ascontiguousarray(batch[:, rows, columns], np.float32).transpose(0, 3, 1, 2))
        return batches[0], batches[1]


def _fill(tiles: NDArray[np.float16], values: Floats, warps: list[tuple[int, Floats]], method: int) -> None:
    for index, warp in warps:
        flags = method | cv2.WARP_INVERSE_MAP
        tiles[index] = np.atleast_3d(
            cv2.warpAffine(values, warp, tiles.shape[1:3], flags=flags, borderMode=cv2.BORDER_REFLECT)
        )

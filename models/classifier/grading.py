"""Grading every patch of an image in a few passes. The network is convolutional, so patches share their work."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from imaging.errors import InputError
from imaging.geometry import Box
from imaging.pixels import Floats, Image
from models.classifier.heat import HeatMap
from models.detection.prepare import eight_bits, rescaled, to_input

PATCH_PX, STRIDE_PX = 64, 8
MARGIN_CELLS = 5  # all that the small network sees beyond a cell, so that tiles leave no seam
TILE_CELLS = 80  # bounds the memory
SCALES = 1 / 64, 4.0


def cell_px_at(scale: float) -> int:
    """A cell is a whole number of the image's pixels, which rounds the scale a little."""
    if not SCALES[0] <= scale <= SCALES[1]:
        raise InputError(f"A classifier's scale lies from {SCALES[0]:.3f} to {SCALES[1]:g}, and this is {scale:g}.")
    return round(STRIDE_PX / scale)


@dataclass(frozen=True)
class Grader:
    run: Callable[[Floats], Floats]  # (1, channels, height, width) to chances (1, labels, height / 8, width / 8)
    labels: tuple[str, ...]
    channels: int
    cell_px: int

    def heat_map(self, image: Image, regions: Sequence[Box] | None = None) -> HeatMap:
        """Of the cells that touch a region."""
        image = eight_bits(image, self.channels)
        (height, width), cell_px = image.shape[:2], self.cell_px
        wanted = np.full((-(-height // cell_px), -(-width // cell_px)), not regions, np.uint8)
        for region in regions or ():
            x, y, across, down = region.inside(width, height)
            wanted[y // cell_px : -(-(y + down) // cell_px), x // cell_px : -(-(x + across) // cell_px)] = 1
        chances = np.zeros((len(self.labels), *wanted.shape), np.float32)
        for tile in _tiles(wanted):
            chances[:, *tile.slices] = self._grade(image, tile) * wanted[tile.slices]
        return HeatMap(self.labels, chances, cell_px, (width, height))

    def _grade(self, image: Image, tile: Box) -> Floats:
        cell_px = self.cell_px
        left, top = max(0, tile.x - MARGIN_CELLS), max(0, tile.y - MARGIN_CELLS)
        right, bottom = tile.x + tile.width + MARGIN_CELLS, tile.y + tile.height + MARGIN_CELLS
        crop = image[top * cell_px : bottom * cell_px, left * cell_px : right * cell_px]
        short = [max(-length % cell_px, PATCH_PX // STRIDE_PX * cell_px - length) for length in crop.shape[:2]]
        if any(short):
            crop = cv2.copyMakeBorder(crop, 0, short[0], 0, short[1], cv2.BORDER_REFLECT)
        crop = rescaled(crop, STRIDE_PX / cell_px)
        chances = self.run(to_input(crop, self.channels, (crop.shape[1], crop.shape[0])))
        return chances[0, :, *Box(tile.x - left, tile.y - top, tile.width, tile.height).slices]


def _tiles(wanted: Image) -> Iterator[Box]:
    """Each cluster of wanted cells in even tiles, and each tile cut down to what it holds."""
    count, owners, stats, _ = cv2.connectedComponentsWithStats(wanted)
    for cluster in range(1, count):
        x, y, width, height = stats[cluster, :4].tolist()
        across, down = (
            np.linspace(start, start + length, -(-length // TILE_CELLS) + 1).round().astype(int).tolist()
            for start, length in ((x, width), (y, height))
        )
        for (top, bottom), (left, right) in itertools.product(itertools.pairwise(down), itertools.pairwise(across)):
            held = Box(*cv2.boundingRect((owners[top:bottom, left:right] == cluster).view(np.uint8)))
            if held.width:
                yield held._replace(x=left + held.x, y=top + held.y)

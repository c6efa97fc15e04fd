"""Finding defects in a frame of any size with a network that draws boxes."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import cv2
import numpy as np

from imaging.errors import InputError
from imaging.geometry import Box
from imaging.pixels import Floats, Image
from models.card import Card
from models.defects import Defect, Extent
from models.detection.decode import decode
from models.detection.network import Network
from models.detection.prepare import Size, eight_bits, rescaled, round_up, to_input
from models.detection.seams import Look, join
from models.detection.tiles import MAX_TILE_PX, TILE_PX, Tiling, cover

LARGE = 2  # a frame is large beyond this many tiles in length, of 640 px at the least


@dataclass(frozen=True)
class Detector:
    """A `Finder`. It keeps nothing from one image to the next, so threads may share it."""

    network: Network
    tiling: Tiling = field(default_factory=Tiling)
    threads: int = 1  # how many tiles run at once

    def __post_init__(self) -> None:
        if (size := self.network.size) and self.tiling.tile_px not in (None, max(size)):
            raise InputError(
                f"This model takes only {size[0]} x {size[1]} px, so its tiles cannot be {self.tiling.tile_px} px. "
                "Leave the tile size out. To show it more or less of the frame, set a scale."
            )

    @property
    def card(self) -> Card | None:
        return self.network.card

    @property
    def labels(self) -> tuple[str, ...]:
        return self.network.labels

    @property
    def provider(self) -> str:
        return self.network.provider

    @property
    def min_score(self) -> float:
        return self.network.min_score

    def find(self, image: Image, regions: Sequence[Box] | None = None, min_score: float | None = None) -> list[Defect]:
        """Best first. With regions: the defects that touch one."""
        least = self.min_score if min_score is None else min_score
        if not 0 <= least <= 1:  # above it, every part would pass
            raise InputError(f"The least score is a number from 0 to 1, not {least:g}.")
        image = eight_bits(image, self.network.channels)
        height, width = image.shape[:2]
        areas = [region.inside(width, height) for region in regions or [Box(0, 0, width, height)]]
        jobs = self._plan(image, areas)
        if self.threads == 1 or len(jobs) == 1:
            looks = [job(least) for job in jobs]
        else:
            with ThreadPoolExecutor(self.threads, "tile") as pool:
                looks = list(pool.map(lambda job: job(least), jobs))
        return [
            Defect(self.labels[int(kind)], score, Extent(left, top, right - left, bottom - top))
            for left, top, right, bottom, score, kind in join(looks).tolist()
            if any(left < x + across and right > x and top < y + down and bottom > y for x, y, across, down in areas)
        ]

    def _plan(self, image: Image, areas: list[Box]) -> list[Callable[[float], Look]]:
        network, tiling = self.network, self.tiling
        side = tiling.tile_px and round_up(tiling.tile_px, network.stride)
        tile = network.size or ((side, side) if side else network.fit or (TILE_PX, TILE_PX))
        scaled = rescaled(image, network.scale)
        frame = scaled.shape[1], scaled.shape[0]
        large = max(frame) > (max(tile) if tiling.tile_px else LARGE * max(*tile, TILE_PX))
        whole = tiling.mode == "whole" or (tiling.mode == "auto" and not large)
        fitted: list[Callable[[float], Look]] = []
        # Ultralytics trains on whole pictures. Whether they were frames or tiles, its export does not say.
        if (fit := network.fit) and tiling.mode != "tiles":
            fitted = [partial(self._look_fitted, image, fit)]
            if whole:
                return fitted
        if whole and not network.size:
            if frame[0] * frame[1] > MAX_TILE_PX**2:
                raise InputError(
                    f"An image of {frame[0]} x {frame[1]} px is too large to be seen whole. Let it be tiled."
                )
            tile = round_up(frame[0], network.stride), round_up(frame[1], network.stride)
        gain = frame[0] / image.shape[1], frame[1] / image.shape[0]
        step = network.size or (network.stride, network.stride)
        windows = cover([_scaled(area, gain, frame) for area in areas], frame, tile, tiling.overlap, step)
        return [*fitted, *(partial(self._look_at, scaled, window, gain) for window in windows)]

    def _look_at(self, scaled: Image, window: Box, gain: tuple[float, float], min_score: float) -> Look:
        stride = self.network.stride
        size = self.network.size or (round_up(window.width, stride), round_up(window.height, stride))
        found = self._boxes(scaled[window.slices], size, (0, 0), min_score)
        edges = np.array([0, 0, window.width, window.height], np.float32)
        for corners in (edges, found[:, :4]):
            corners += 2 * (window.x, window.y)
            corners /= 2 * gain
        return Look(edges, found)

    def _look_fitted(self, image: Image, fit: Size, min_score: float) -> Look:
        """The whole picture as Ultralytics shows it: letterboxed for YOLO, and stretched for RT-DETR."""
        height, width = image.shape[:2]
        inner = size = fit
        if self.network.layout in ("anchors", "corners"):
            zoom = min(fit[0] / width, fit[1] / height)
            inner = max(1, round(width * zoom)), max(1, round(height * zoom))
            stride = self.network.stride
            size = self.network.size or (round_up(inner[0], stride), round_up(inner[1], stride))
        corner = (size[0] - inner[0]) // 2, (size[1] - inner[1]) // 2
        found = self._boxes(cv2.resize(image, inner), size, corner, min_score)
        edges = np.array([0, 0, width, height], np.float32)
        found[:, :4] *= 2 * (width / inner[0], height / inner[1])
        return Look(edges, found)

    def _boxes(self, picture: Image, size: Size, corner: tuple[int, int], min_score: float) -> Floats:
        """In the picture's pixels, without those that lie in the padding."""
        network = self.network
        images = to_input(picture, network.channels, size, corner)
        output = network.run_gated(images, min_score) if network.run_gated else network.run(images)
        if output.size == 1:
            return np.empty((0, 6), np.float32)
        found = decode(output[0], network.layout, size, min_score, network.voting)
        found[:, :4] = np.clip(found[:, :4] - 2 * corner, 0, 2 * (picture.shape[1], picture.shape[0]))
        return found[(found[:, 2] > found[:, 0]) & (found[:, 3] > found[:, 1])]


def _scaled(area: Box, gain: tuple[float, float], frame: Size) -> Box:
    left, top = math.floor(area.x * gain[0]), math.floor(area.y * gain[1])
    right, bottom = math.ceil((area.x + area.width) * gain[0]), math.ceil((area.y + area.height) * gain[1])
    return Box(left, top, min(right, frame[0]) - left, min(bottom, frame[1]) - top)

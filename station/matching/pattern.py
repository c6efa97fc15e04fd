"""The taught pixels, and how they look at each level and pose."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from imaging.errors import InputError
from imaging.pixels import Floats, Image, to_grey, white_level
from station.matching.planes import Plane, borrow, to_array
from station.matching.score import Dense
from station.matching.shrink import CONTRAST, INTENSITY, apply_feature, fill_cells, new_plane, smooth
from station.matching.simd import LANES

MIN_SIDE_PX = 6
MAX_MEGAPIXELS = 25


def _cell_means(image: Image, factor: int) -> Plane:
    pixels = np.ascontiguousarray(image)
    plane = new_plane(0, 0, pixels.shape[1] // factor, pixels.shape[0] // factor, factor)
    fill_cells(borrow(pixels), plane, 0, plane.height, 1)
    return plane


def features(image: Image, factor: int, feature: int) -> Floats:
    """An image at one level, exactly as a frame would be."""
    plane = _cell_means(image, factor)
    apply_feature(plane, feature)
    return to_array(plane)


def _trust(values: Floats, care: Image, factor: int, feature: int) -> Floats:
    """How far each cell's feature depends on cared-for pixels alone. `care` is 0 or 255, with an empty border."""
    plane = _cell_means(care, factor)
    share = to_array(plane) / 255
    if factor > 1:
        smooth(plane.storage, plane.width, plane.height, 0.1 if feature == INTENSITY else 0.2)
        share *= to_array(plane) / 255
    trust: Floats = np.where(share > 0.25, share * share, np.float32(0))
    if feature == CONTRAST:  # where the template has no edge, a shadow's or highlight's edge should not count either
        edges = cv2.GaussianBlur(values * values * (trust > 0), (0, 0), 1.2)
        trust *= np.clip(edges / max(edges.max(), 1e-9) * 5 - 1.25, 0, 1)
    return trust


@dataclass(frozen=True)
class Pattern:
    image: Image
    care: Image  # 255 where a pixel counts, else 0
    feature: int
    _blocks: dict[int, list[Image]] = field(default_factory=dict)

    @classmethod
    def prepare(cls, image: Image, mask: Image | None, feature: int) -> Self:
        grey = to_grey(image).copy()
        height, width = grey.shape
        if min(width, height) < MIN_SIDE_PX or grey.size > MAX_MEGAPIXELS * 1e6:
            raise InputError(
                f"A template needs sides of {MIN_SIDE_PX} px or more, and at most {MAX_MEGAPIXELS} megapixels; "
                f"this one is {width} x {height}."
            )
        cared = np.ones(grey.shape, bool) if mask is None else _cared(np.asarray(mask), grey.shape)
        care: Image = cared.view(np.uint8) * np.uint8(255)
        if cared.any() and not cared.all():
            # Ignored pixels take their nearest cared-for value, so that no blur or gradient carries them in.
            _, nearest = cv2.distanceTransformWithLabels(~care, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
            grey = grey[cared][np.asarray(nearest, np.intp) - 1]
        if feature != INTENSITY:
            care = cv2.erode(care, np.ones((3, 3), np.uint8), borderType=cv2.BORDER_CONSTANT, borderValue=[0])
        pattern = cls(grey, care, feature)
        if cv2.countNonZero(care) < (MIN_SIDE_PX - 2) ** 2:
            raise InputError("The mask leaves too few pixels to match. Non-zero mask pixels are the ones that count.")
        if _is_flat(grey, care) or pattern.variance < 1e-6:
            raise InputError("The template is flat, so there is nothing to match. Choose a region with edges in it.")
        return pattern

    def shrunk(self, factor: int) -> Self:
        """As a camera with pixels that many times as large would see it."""
        if factor == 1:
            return self
        height, width = (side // factor for side in self.image.shape)
        image, care = (
            cv2.resize(each[: height * factor, : width * factor], (width, height), interpolation=cv2.INTER_AREA)
            for each in (self.image, self.care)
        )
        return type(self)(image, (care > 0) * np.uint8(255), self.feature)

    @property
    def half_size(self) -> tuple[float, float]:
        return self.image.shape[1] / 2, self.image.shape[0] / 2

    @property
    def rim_px(self) -> float:
        return math.hypot(*self.half_size)

    @cached_property
    def values(self) -> Image:
        """What is matched at full size."""
        return self.image if self.feature == INTENSITY else features(self.image, 1, self.feature)

    @cached_property
    def variance(self) -> float:
        return float(cv2.meanStdDev(self.values, mask=self.care)[1].item() ** 2)

    def dense(self, block_rows: int) -> Dense:
        """Values and weights laid out for the exact score."""
        height, width = self.image.shape
        if block_rows not in self._blocks:
            across, arrays = LANES // block_rows, []
            for array in (self.values, self.care // 255):
                padded = np.pad(array, ((0, -height % block_rows), (0, -width % across)))
                blocks = padded.reshape(-1, block_rows, padded.shape[1] // across, across).swapaxes(1, 2)
                arrays.append(np.ascontiguousarray(blocks).reshape(len(blocks), -1))
            self._blocks.setdefault(block_rows, arrays)
        values, care = map(borrow, self._blocks[block_rows])
        return Dense(values, care, block_rows, (1 - width) / 2, (1 - height) / 2)

    def level(self, factor: int) -> tuple[Floats, Floats, Floats, Floats]:
        """The upright template in cells: values, weights, and the u of each column and v of each row."""
        pads = [(factor + -side % factor // 2, factor + (-side % factor + 1) // 2) for side in self.image.shape]
        values = features(np.pad(self.image, pads, "edge"), factor, self.feature)
        v, u = (
            (np.arange(cells, dtype=np.float32) + 0.5) * factor - pad[0] - side / 2
            for cells, pad, side in zip(values.shape, pads, self.image.shape, strict=True)
        )
        return values, _trust(values, np.pad(self.care, pads), factor, self.feature), u, v

    def turned(self, factor: int, radius: int, poses: list[tuple[float, float]]) -> tuple[Floats, Floats]:
        """Values and weights in a square of cells about the centre, for each (angle in radians, scale)."""
        fine = min(factor, 4)  # pixels to a cell's side in the warp
        height, width = self.image.shape
        size = max(2, round(width * fine / factor)), max(2, round(height * fine / factor))
        # 16 bits keep faint contrast through the rounding of a warp.
        deep = 256 if self.image.dtype == np.uint8 else 1
        image = cv2.resize(self.image.astype(np.uint16) * np.uint16(deep), size, interpolation=cv2.INTER_AREA)
        care = cv2.resize(self.care, size, interpolation=cv2.INTER_AREA)
        side, values, weights = (2 * radius + 3) * fine, [], []
        for angle, scale in poses:
            cos, sin = math.cos(angle), math.sin(angle)
            linear = np.array([[cos, -sin], [sin, cos]]) * [[size[0] / width], [size[1] / height]]
            linear *= factor / fine / scale
            warp = np.column_stack([linear, (np.array(size) - 1) / 2 - linear.sum(axis=1) * (side - 1) / 2])
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            turned = cv2.warpAffine(image, warp, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
            cells = features(turned, fine, self.feature)
            trust = _trust(cells, cv2.warpAffine(care, warp, (side, side), flags=flags), fine, self.feature)
            values.append(cells[1:-1, 1:-1])
            weights.append(trust[1:-1, 1:-1])
        return np.array(values), np.array(weights)


def _is_flat(grey: Image, care: Image) -> bool:
    """One tone, or one tone and sensor noise: faint, and mostly gone after a slight blur."""
    blurred = cv2.GaussianBlur(grey.astype(np.float32), (5, 5), 1)
    sharp, soft = (float(cv2.meanStdDev(image, mask=care)[1].item()) for image in (grey, blurred))
    return sharp < 0.5 or soft < min(0.4 * sharp, 1.5 * white_level(grey) / 255)


def _cared(mask: Image, shape: tuple[int, ...]) -> Image:
    if mask.ndim not in (2, 3) or mask.shape[:2] != shape:
        raise InputError(f"The mask must have the template's shape {shape}, not {mask.shape}.")
    cared: Image = mask != 0 if mask.ndim == 2 else np.any(mask[..., :3], axis=2)
    return cared

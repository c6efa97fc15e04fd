"""How good a frame is: sharpness, noise, blur and exposure. Grey levels run from 0 to 255 at any bit depth."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from imaging.errors import InputError
from imaging.geometry import Box
from imaging.pixels import Floats, Image, to_grey, white_level

MIN_SIDE_PX = 24
QUICK_PX, THOROUGH_PX = 1024, 4096  # a longer side is sampled, so that any frame takes the same time
PATCH_PX = 64
BLOCK_PX = 8
MAX_BLUR_PX = 20.0
CLIPPED_LEVEL, BLACK_LEVEL = 253.5, 5.0
_FINE_PX, _COARSE_PX, _MARGIN_PX = 1.0, 2.5, 8
_ROUNDING = 12**-0.5  # the noise of 8 bits alone
_GRAIN_GAIN = 0.117  # white noise keeps 0.112 of its variance in `detail`, and a median puts the grain a little low
_SECOND = np.array([1, -2, 1], np.float32)


@dataclass(frozen=True)
class Measures:
    sharpness: float  # the variance of the Laplacian; it grows with contrast and with noise too
    noise: float  # the background's standard deviation, texture included: the median over small blocks
    grain: float  # the part of the noise that changes from one pixel to the next
    detail: float  # the Laplacian's strength with the grain smoothed away: edges, marks and texture
    blur_px: float | None  # the Gaussian sigma of the strongest edges, whatever the exposure; None with no edges
    mean: float  # 0 is black and 1 is white
    clipped: float  # the share of pixels at white in any channel
    black: float  # the share of pixels below 2% of white

    @property
    def clarity(self) -> float:
        """How far detail stands out of the background."""
        return self.detail / max(self.noise, _ROUNDING)


def measure(image: Image, box: Box | None = None, white: int | None = None, most_px: int = QUICK_PX) -> Measures:
    """Of a box, or the whole image. Give `white` for a camera's frame; a file's is told from its brightest pixel."""
    to_grey(image[:1, :1])  # refuses what is not an image
    per_level = np.float32(255 / (white or white_level(image)))
    if box and not (min(box[2:]) > 0 and box.fits(image.shape[1], image.shape[0])):
        raise InputError(
            f"The box {list(box)} does not lie inside the image of {image.shape[1]} x {image.shape[0]} px."
        )
    image = image[box.slices] if box else image
    height, width = image.shape[:2]
    if min(width, height) < MIN_SIDE_PX:
        raise InputError(f"An area of {width} x {height} px is too small to measure. It needs {MIN_SIDE_PX} px a side.")
    step = math.isqrt(width * height // 250_000) | 1  # odd, so as not to stay on one colour of a Bayer mosaic
    spread = np.ascontiguousarray(image[::step, ::step])
    levels = to_grey(spread) * per_level
    brightest = spread if spread.ndim == 2 else spread[..., :3].max(axis=2)
    patches = _Patches(image, per_level, most_px)
    laplacian = patches.inner(cv2.Laplacian(patches.mosaic, cv2.CV_32F), 1)
    # Immerkaer's kernel answers to neither slopes nor straight edges. Its gain on white noise is 6.
    speckle = patches.inner(cv2.sepFilter2D(patches.mosaic, cv2.CV_32F, _SECOND, _SECOND), 1)
    grain = _typical(speckle) / 6
    fine = _smoothed(patches.mosaic, _FINE_PX)
    curvature = patches.inner(cv2.Laplacian(fine, cv2.CV_32F), _MARGIN_PX)
    return Measures(
        sharpness=float(laplacian.var()),
        noise=_typical(patches.inner(patches.mosaic, 0)),
        grain=grain,
        detail=math.sqrt(max(0.0, float(curvature.var()) - _GRAIN_GAIN * grain**2)),
        blur_px=_blur_px(patches, fine, max(grain, _ROUNDING)),
        mean=float(levels.mean()) / 255,
        clipped=float(np.mean(brightest * per_level >= CLIPPED_LEVEL)),
        black=float(np.mean(levels < BLACK_LEVEL)),
    )


def histogram(image: Image, bins: int = 64, white: int | None = None) -> list[float]:
    """The share of pixels in each of `bins` equal steps from black to white."""
    grey = to_grey(np.ascontiguousarray(image[::3, ::3]))
    counts = cv2.calcHist([grey], [0], None, [bins], [0, (white or white_level(image)) + 1])
    return [float(count) / grey.size for count in counts.ravel()]


class _Patches:
    """Evenly spread squares of an image, laid side by side so that one call filters them all."""

    def __init__(self, image: Image, per_level: np.float32, most_px: int) -> None:
        rows, columns = (self._lines(length, most_px) for length in image.shape[:2])
        self._shape = (*rows.shape, *columns.shape)
        self.mosaic: Floats = to_grey(image.take(rows.ravel(), 0).take(columns.ravel(), 1)) * per_level

    def inner(self, filtered: Image, margin_px: int) -> Floats:
        """Without the rims, where a filter has reached into the next patch."""
        keep = slice(margin_px, -margin_px or None)
        cut = filtered.reshape(self._shape)[:, keep, :, keep]
        return cut.reshape(cut.shape[0] * cut.shape[1], -1)

    @staticmethod
    def _lines(length: int, most_px: int) -> Image:
        if length <= most_px:
            return np.arange(length)[None]
        return np.linspace(0, length - PATCH_PX, most_px // PATCH_PX).astype(np.intp)[:, None] + np.arange(PATCH_PX)


def _typical(values: Floats) -> float:
    """The median standard deviation of blocks. Flat ones are left out: clipping hides noise."""
    size = values.shape[1] // BLOCK_PX, values.shape[0] // BLOCK_PX
    values = values[: size[1] * BLOCK_PX, : size[0] * BLOCK_PX]
    mean, square = (cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (values, values * values))
    variances = (square - mean * mean) * (BLOCK_PX**2 / (BLOCK_PX**2 - 1))
    varied = variances[variances > 0.02]
    return math.sqrt(np.median(varied)) if varied.size > variances.size / 4 else 0.0


def _smoothed(levels: Floats, sigma_px: float) -> Image:
    return cv2.GaussianBlur(levels, (2 * round(3 * sigma_px) + 1,) * 2, sigma_px)


def _blur_px(patches: _Patches, fine: Image, grain: float) -> float | None:
    """Blurring an edge further lowers its slope by less, the more blurred it already is."""

    def slopes(smooth: Image) -> list[Floats]:
        return [patches.inner(cv2.Sobel(smooth, -1, dx, 1 - dx, ksize=1), _MARGIN_PX) for dx in (1, 0)]

    (fine_x, fine_y), (coarse_x, coarse_y) = slopes(fine), slopes(_smoothed(patches.mosaic, _COARSE_PX))
    power = coarse_x * coarse_x + coarse_y * coarse_y
    least = max(float(np.quantile(power[::3, ::3], 0.998)) / 4, (0.4 * grain) ** 2)  # noise alone stays below this
    crest = (power > least) & (power >= 0.93 * cv2.dilate(power, np.ones((3, 3), np.uint8)))
    if np.count_nonzero(crest) < MIN_SIDE_PX / 3:
        return None
    along = fine_x[crest] * coarse_x[crest] + fine_y[crest] * coarse_y[crest]
    ratio = max(float(along.sum() / power[crest].sum()), 1 + 1e-6) ** 2
    spread = (_COARSE_PX**2 - ratio * _FINE_PX**2) / (ratio - 1) - 1 / 3  # the difference itself spans two pixels
    return min(math.sqrt(max(spread, 0.0)), MAX_BLUR_PX)

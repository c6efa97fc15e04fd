"""Whether a view's image could show a defect at all. One that could not is an error, and never a pass."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from imaging.geometry import Box
from imaging.pixels import Image, to_grey, white_level
from imaging.sharpness import CLIPPED_LEVEL, MIN_SIDE_PX, Measures, measure
from recipes.inspection import Quality
from station.pipeline.inspection.areas import Area
from station.pipeline.result import Reason, Refusal, Verdict

MAX_CLIPPED, MAX_CLIPPED_FOR_GAUGES = 0.5, 0.99  # gauges often work against a backlight
BLUR_PX, ANY_SCENE_BLUR_PX = 3.0, 4.5  # or twice the reference's, if that is more
_SAMPLES = 40_000
_SHARP_PX, _TEXTURED, _SHRINK = 1.5, 1.5, 3


class Fitness(NamedTuple):
    """The figures of the worst region."""

    brightness: float
    clipped: float
    blur_px: float | None
    refusal: Refusal | None


@dataclass(frozen=True)
class Standard:
    """What a view's images must meet."""

    min_brightness: float
    max_clipped: float
    max_blur_px: float
    may_be_plain: bool  # as its reference has no edges either

    @classmethod
    def set(cls, quality: Quality, reference: Image | None, areas: Sequence[Area], *, has_models: bool) -> "Standard":
        blur_px = None if reference is None else _blur_px(reference, _around(areas, reference), None)
        usual_px = max(BLUR_PX if areas else ANY_SCENE_BLUR_PX, 2 * (blur_px or 0))
        usual_clipped = MAX_CLIPPED if has_models else MAX_CLIPPED_FOR_GAUGES
        return cls(
            quality.min_brightness,
            usual_clipped if quality.max_clipped is None else quality.max_clipped,
            quality.max_blur_px or usual_px,
            reference is not None and blur_px is None,
        )

    def judge(
        self, image: Image, exposures: Sequence[Image], white: int, regions: Mapping[str, Area], areas: Sequence[Area]
    ) -> Fitness:
        """Light is judged in each region, on the best exposure for it; focus around all the areas, on `image`."""
        light = {f'in region "{name}"': _light(exposures, area, white) for name, area in regions.items()}
        light = light or {"in the frame": _light(exposures, None, white)}
        darkest, whitest = min(light, key=lambda place: light[place][0]), max(light, key=lambda place: light[place][1])
        brightness, clipped = round(light[darkest][0], 4), round(light[whitest][1], 4)
        box = _around(areas, image)
        blur_px = _blur_px(image, box, white)
        problem = None
        if brightness < self.min_brightness:
            problem = Reason.TOO_DARK, f"is too dark {darkest}, at {brightness:.1%} of white. Check the lights."
        elif clipped > self.max_clipped:
            problem = Reason.SATURATED, f"is {clipped:.0%} saturated {whitest}. Lower the exposure or the lights."
        elif blur_px is None and not self.may_be_plain:
            problem = Reason.BLURRED, "shows no detail at all. Check the focus, and that a part is there."
        elif blur_px and blur_px > self.max_blur_px and not _partly_sharp(image, box, white, self.max_blur_px / 3):
            limit = f"{blur_px:.1f} px, and {self.max_blur_px:.1f} px is the limit"
            problem = Reason.BLURRED, f"is blurred by {limit}. Check the focus, and that the part is at rest."
        refusal = Refusal(*problem, Verdict.ERROR) if problem else None
        return Fitness(brightness, clipped, blur_px and round(blur_px, 2), refusal)


def _light(exposures: Sequence[Image], area: Area | None, white: int) -> tuple[float, float]:
    """What the brightest hundredth reaches, and the share that is clipped."""
    size = exposures[0].shape[1], exposures[0].shape[0]
    box = area.bounds(size) if area else Box(0, 0, *size)
    step = math.isqrt(box.width * box.height // _SAMPLES) | 1
    mask = area.mask(box, step).astype(bool) if area else None
    figures = []
    for image in exposures:
        grey = to_grey(np.ascontiguousarray(image[box.slices][::step, ::step]))
        levels = grey[mask] if mask is not None and mask.any() else grey.ravel()
        rank = len(levels) * 99 // 100
        figures.append((np.partition(levels, rank)[rank] / white, np.mean(levels >= CLIPPED_LEVEL / 255 * white)))
    return float(max(top for top, _ in figures)), float(min(clipped for _, clipped in figures))


def _around(areas: Sequence[Area], image: Image) -> Box:
    """With a margin: a plain region has no edges of its own, but the part's outline is often near."""
    size = image.shape[1], image.shape[0]
    if not areas:
        return Box(0, 0, *size)
    return Area(np.concatenate([area.outline for area in areas])).bounds(size, MIN_SIDE_PX)


def _blur_px(image: Image, box: Box, white: int | None) -> float | None:
    if min(box.width, box.height) < MIN_SIDE_PX:
        return None
    white, whole = white or white_level(image), _around((), image)
    seen = measure(image, box, white)
    if seen.blur_px is None:
        return None if box == whole else _blur_px(image, whole, white)
    if seen.blur_px < _SHARP_PX or _textured(seen) or min(box[2:]) < _SHRINK * MIN_SIDE_PX:
        return seen.blur_px
    # Noise makes a faint, soft edge look sharper than it is. Shrinking averages the noise away.
    small = cv2.resize(image[box.slices], None, fx=1 / _SHRINK, fy=1 / _SHRINK, interpolation=cv2.INTER_AREA)
    return max(seen.blur_px, _SHRINK * (measure(small, None, white).blur_px or 0))


def _partly_sharp(image: Image, box: Box, white: int, sharp_px: float) -> bool:
    """Soft shading can outweigh a sharp texture. Bad focus leaves no ninth of the picture sharp."""
    width, height = box.width // 3, box.height // 3
    ninths = (Box(box.x + i * width, box.y + j * height, width, height) for i in range(3) for j in range(3))
    seen = (measure(image, ninth, white) for ninth in ninths if min(width, height) >= MIN_SIDE_PX)
    return any(each.blur_px is not None and each.blur_px < sharp_px and _textured(each) for each in seen)


def _textured(seen: Measures) -> bool:
    """Whether it has fine detail beyond the sensor's noise."""
    return seen.noise > _TEXTURED * seen.grain

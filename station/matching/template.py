"""`Template`: teach it a picture of a part, then find that part in other pictures."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from imaging.errors import InputError
from imaging.geometry import Box, Pose, wrap_deg
from imaging.pixels import Image, to_grey
from station.matching.lookalikes import find_repeats, find_turns, slide_direction_deg
from station.matching.pattern import Pattern
from station.matching.planes import borrow, readable
from station.matching.pursuit import Wish
from station.matching.refine import Limits
from station.matching.report import TeachReport
from station.matching.search import Model, exact_score, finalists, search
from station.matching.selftest import choose_model
from station.matching.shrink import CONTRAST, GRADIENT, INTENSITY

Method = Literal["intensity", "gradient", "contrast"]
Range = tuple[float, float]

MAX_COUNT = 100_000
DEFAULT_CELLS = 56
SCALE_LIMITS = (0.5, 2.0)
_FEATURES = {"intensity": INTENSITY, "gradient": GRADIENT, "contrast": CONTRAST}
_MOST_PEAKS = 1024


@dataclass(frozen=True)
class Match:
    """Where the template's centre lies, its turn in degrees, and the share of it that is inside the scene."""

    x: float
    y: float
    angle: float
    score: float
    scale: float = 1.0
    visible: float = 1.0

    @property
    def pose(self) -> Pose:
        return Pose(self.x, self.y, self.angle, self.scale)


@dataclass(frozen=True, repr=False, eq=False)
class Template:
    """A taught pattern. It never changes, so threads may share it."""

    report: TeachReport
    _model: Model
    _limits: Limits

    @classmethod
    def teach(
        cls,
        image: Image,
        mask: Image | None = None,
        angle_range: Range = (-180, 180),
        *,
        scale_range: Range = (1, 1),
        method: Method = "intensity",
        coarsest_cells: int = DEFAULT_CELLS,
    ) -> Self:
        """Learn `image`, but for the pixels where `mask` is 0.

        `angle_range` runs counter-clockwise, in degrees: (170, -170) and (170, 190) both cross ±180.
        The coarsest level keeps at least `coarsest_cells` of the template: more is slower, and surer in clutter.
        """
        if method not in _FEATURES:
            raise InputError(f"method must be one of {', '.join(_FEATURES)}, not {method!r}.")
        if not SCALE_LIMITS[0] <= scale_range[0] <= scale_range[1] <= SCALE_LIMITS[1]:
            raise InputError(f"scale_range must rise, and lie within {SCALE_LIMITS}; it is {scale_range}.")
        limits = Limits(*_arc(angle_range), float(scale_range[0]), float(scale_range[1]), 0.5)
        pattern = Pattern.prepare(image, mask, _FEATURES[method])
        model, passed = choose_model(pattern, limits, coarsest_cells)
        repeats = find_repeats(pattern, model.ladder)
        turns = find_turns(pattern, model.ladder, model.angle_step) if limits.angle_reach else []
        turns = [like for like in turns if math.radians(abs(like.turn_deg)) <= 2 * limits.angle_reach]
        offsets = np.array([(like.u, like.v) for like in repeats]).reshape(-1, 2)
        report = TeachReport(
            tuple(model.ladder.factors.tolist()),
            math.degrees(model.angle_step),
            passed,
            tuple(turns),
            tuple(repeats),
            slide_direction_deg(model.ladder),
        )
        return cls(report, replace(model, lookalikes=offsets), limits)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""
        height, width = self._model.pattern.image.shape
        return width, height

    def find(
        self,
        scene: Image,
        min_score: float = 0.7,
        max_count: int = 1,
        max_overlap: float = 0.0,
        *,
        region: Box | None = None,
        angle_range: Range | None = None,
        min_visible: float = 0.6,
    ) -> list[Match]:
        """Up to `max_count` matches, best first.

        A better match may cover `max_overlap` of a match's area. A match's centre lies in `region`, and
        `min_visible` of it lies in the scene. `angle_range` narrows the taught range.
        """
        if not (0 <= min_score <= 1 and 0 <= max_overlap <= 1 and 0.5 <= min_visible <= 1):
            raise InputError("min_score and max_overlap must lie from 0 to 1, and min_visible from 0.5 to 1.")
        if not 1 <= max_count <= MAX_COUNT:
            raise InputError(f"max_count must lie from 1 to {MAX_COUNT}, not {max_count}.")
        pixels = readable(to_grey(scene))
        wish = Wish(
            float(min_score),
            int(max_count),
            float(max_overlap),
            1.0,
            _MOST_PEAKS + 16 * int(max_count),
            _window(pixels, region),
        )
        return _matches(search(self._model, borrow(pixels), self._narrowed(angle_range, min_visible), wish))

    def rivals(
        self,
        scene: Image,
        min_score: float,
        count: int,
        within: float,
        region: Box | None,
        angle_range: Range | None,
        most_peaks: int = _MOST_PEAKS,
        cell_px: int = 1,
    ) -> list[Match]:
        """The best few distinct poses, overlapping or not, that score `within` the best.

        Their scores are estimates from a few thousand pixels; `score` gives the exact one.
        Only `most_peaks` places of the coarsest level are followed, down to the first level with cells of `cell_px`.
        """
        pixels = readable(to_grey(scene))
        wish = Wish(min_score, count, 1.0, within, most_peaks, _window(pixels, region))
        rows = finalists(self._model.down_to(cell_px), borrow(pixels), self._narrowed(angle_range, 0.5), wish)
        return _matches(rows[np.argsort(-rows[:, 4], kind="stable")[:count]])

    def score(self, scene: Image, pose: Pose) -> float:
        """The NCC of the template at that pose, over all of it that lies in the scene."""
        pixels = readable(to_grey(scene))
        placement = float(pose.x), float(pose.y), math.radians(pose.angle_deg), float(pose.scale)
        if min(pixels.shape) < 2 or not all(map(math.isfinite, placement)):
            return 0.0
        return exact_score(self._model, borrow(pixels), placement)

    def _narrowed(self, angle_range: Range | None, min_visible: float) -> Limits:
        taught = self._limits
        middle, reach = taught[:2] if angle_range is None else _arc(angle_range)
        offset = abs(math.remainder(middle - taught.angle_middle, math.tau))
        if taught.angle_reach < math.pi and offset + reach > taught.angle_reach + 1e-9:
            raise InputError(f"angle_range {angle_range} reaches outside the range that was taught.")
        return Limits(middle, reach, taught.min_scale, taught.max_scale, min_visible - 1e-4)


def arc_deg(angle_range: Range) -> tuple[float, float]:
    """The middle of a range and half its length."""
    first, last = angle_range
    if not (math.isfinite(first) and math.isfinite(last)):
        raise InputError(f"angle_range must be two finite angles in degrees, not {angle_range}.")
    span = min(360.0, last - first) if last >= first else (last - first) % 360 or 360.0
    return first + span / 2, span / 2


def _arc(angle_range: Range) -> tuple[float, float]:
    middle, reach = arc_deg(angle_range)
    return math.radians(middle), math.radians(reach)


def _window(pixels: Image, region: Box | None) -> tuple[float, float, float, float]:
    x, y, width, height = region or (0, 0, pixels.shape[1], pixels.shape[0])
    return x - 0.5, y - 0.5, x + width - 0.5, y + height - 0.5


def _matches(rows: Image) -> list[Match]:
    return [
        Match(x, y, wrap_deg(math.degrees(angle)), score, scale, min(1.0, round(visible, 4)))
        for x, y, angle, scale, score, visible in rows.tolist()
    ]

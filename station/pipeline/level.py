"""One level of a recipe, taught: what it looks like, and where to look for it."""

import math
from dataclasses import dataclass, replace
from typing import Self

from imaging.geometry import Box, Point, Pose, wrap_deg
from models.restoration import ReferencePatch, context_scale, cut_context
from recipes.folder import RecipeFiles
from recipes.locating import FULL_CIRCLE, Level, Step
from station.matching.template import DEFAULT_CELLS, SCALE_LIMITS, Template, arc_deg
from station.matching.witness import Witness
from station.pipeline.templates import template_of

_ROUGH_CELLS, _NARROWEST_CELLS = 128, 16  # the side of the witness for a level that only leads to the next
_NARROW_CELLS = 200  # a search within a margin costs little, so it starts finer
_ROBUST_CELLS = 120, 3000  # for a wide search and a narrow one: bad light leaves little of the coarse picture


@dataclass(frozen=True)
class SearchArea:
    """Within `margin_px` of the expected pose along its own axes (None: anywhere), and `reach_deg` of its angle."""

    expected: Pose
    margin_px: float | None
    reach_deg: float

    @property
    def angle_range(self) -> tuple[float, float]:
        return self.expected.angle_deg - self.reach_deg, self.expected.angle_deg + self.reach_deg

    def bounds(self, extra_px: float = 0.0) -> Box | None:
        if self.margin_px is None:
            return None
        corners = self.expected.corners(2 * self.margin_px, 2 * self.margin_px)
        reach = math.ceil(max(x for x, _ in corners) - self.expected.x + extra_px) + 1
        return Box(round(self.expected.x) - reach, round(self.expected.y) - reach, 2 * reach + 1, 2 * reach + 1)

    def holds(self, pose: Pose, slack_deg: float = 0.0) -> bool:
        near = self.margin_px is None or max(map(abs, self.expected.to_local(pose.x, pose.y))) <= self.margin_px + 0.5
        return near and abs(wrap_deg(pose.angle_deg - self.expected.angle_deg)) <= self.reach_deg + slack_deg + 1e-6


@dataclass(frozen=True, eq=False)
class TaughtLevel:
    settings: Level
    first: bool
    last: bool
    offset: Point  # from the centre of the level before, on the reference
    template: Template
    robust_template: Template | None
    witnesses: tuple[Witness, ...]  # finest first
    restorer_patch: ReferencePatch | None

    @classmethod
    def teach(cls, files: RecipeFiles, index: int) -> Self:
        locate = files.recipe.locating
        level, steps = locate.levels[index], locate.recovery.steps
        first, last = index == 0, index == len(locate.levels) - 1
        image, mask = files.reference[level.box.slices], files.masks.get(level.name)
        # A later level turns and grows with those before it.
        low, high = (math.prod(each.scale_range[end] for each in locate.levels[: index + 1]) for end in (0, 1))
        scales = max(low, SCALE_LIMITS[0]), min(high, SCALE_LIMITS[1])

        angles = level.angles(first=first)
        arc, cells = (angles, DEFAULT_CELLS) if first else (FULL_CIRCLE, _NARROW_CELLS)
        template = template_of(image, mask, arc, scale_range=scales, method=level.method, coarsest_cells=cells)
        robust, reach = None, arc_deg(angles)[1]
        if steps or locate.recovery.always_fuse:  # a later level is sought in an upright crop
            cells = _ROBUST_CELLS[0 if first or reach > 45 else 1]
            arc = angles if first else (-reach, reach)
            robust = template_of(image, mask, arc, scale_range=scales, method="contrast", coarsest_cells=cells)
        turns = locate.symmetry < 360 and (reach > 0 or not first)
        rough = max(1, min(round(math.sqrt(image.size) / _ROUGH_CELLS), min(image.shape) // _NARROWEST_CELLS))
        factors = [1, *(f for f in (2, 4, 8) if min(image.shape) // f >= _NARROWEST_CELLS)] if last else [rough]
        origin = (0.0, 0.0) if first else locate.levels[index - 1].box.centre
        context = Pose(*level.box.centre, 0.0, context_scale(level.box))
        return cls(
            level,
            first,
            last,
            (level.box.centre[0] - origin[0], level.box.centre[1] - origin[1]),
            template,
            robust,
            tuple(Witness.teach(image, mask, factor, (turns, low < high)) for factor in factors),
            ReferencePatch(cut_context(files.reference, context)) if Step.RESTORE in steps and not first else None,
        )

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def witness(self) -> Witness:
        return self.witnesses[0]

    @property
    def warnings(self) -> list[str]:
        """What teaching noticed, less the turns that this level's range rules out."""
        report, reach = self.template.report, self.area(None).reach_deg
        turns = tuple(like for like in report.symmetries if abs(like.turn_deg) <= 2 * reach)
        return replace(report, symmetries=turns).warnings

    @property
    def rim_px(self) -> float:
        return math.hypot(self.settings.box.width, self.settings.box.height) / 2

    def area(self, before: Pose | None) -> SearchArea:
        """Where to look, given the pose of the level before."""
        middle, reach = arc_deg(self.settings.angles(first=self.first))
        margin = self.settings.margin_px(first=self.first)
        return SearchArea((before or Pose(0, 0)).moved(*self.offset, middle), margin, reach)

    def apart_px(self, one: Pose, other: Pose) -> float:
        """How far the box's rim moves between two poses."""
        turn = math.radians(abs(wrap_deg(one.angle_deg - other.angle_deg)))
        return math.hypot(one.x - other.x, one.y - other.y) + self.rim_px * (turn + abs(one.scale - other.scale))

    def same_place(self, one: Pose, other: Pose) -> bool:
        """Whether two poses are readings of one part, and not two parts."""
        across, down = one.to_local(other.x, other.y)
        return abs(across) < self.settings.box.width / 2 and abs(down) < self.settings.box.height / 2

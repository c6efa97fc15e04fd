"""Inspecting one view: where the part lies in it, whether it can be trusted, and what it shows."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from imaging.errors import InputError, StationError
from imaging.geometry import Pose
from imaging.pixels import Image, to_grey
from models.defects import Defect, Extent
from models.fusion import estimate_shift
from recipes.values import MAIN_VIEW
from station.pipeline.findings import GaugeReading, Glimpse, ViewResult
from station.pipeline.frames import Frame
from station.pipeline.inspection.areas import UNMOVED, Area, corners, to_local
from station.pipeline.inspection.calipers import Scanner
from station.pipeline.inspection.gauges import read_gauge
from station.pipeline.inspection.inspector import Inspector, ViewPlan
from station.pipeline.inspection.intake import UnjudgeableError, exposures_of, placed_areas, ruler_for, white_of
from station.pipeline.inspection.merging import SLACK_PX, Spot
from station.pipeline.inspection.ruler import PIXELS, Ruler
from station.pipeline.inspection.rules import counts
from station.pipeline.result import Reason, Refusal, Result, Verdict

_STILL_PX = 1.0  # between the exposures of a bracket
_STILL_THERE = 0.5  # of its anchor's min_score, that the part must reach where the stage should have put it


@dataclass
class Look:
    view: ViewResult
    refusal: Refusal | None = None
    spots: list[Spot] = field(default_factory=list)
    gauges: list[GaugeReading] = field(default_factory=list)


@dataclass
class Looker:
    """One cycle's looks, which come in the recipe's order. `located` is the main view's result, if it has levels."""

    inspector: Inspector
    located: Result | None
    _placements: dict[str, Pose | None] = field(default_factory=dict)

    def look(self, plan: ViewPlan, frames: Mapping[float, Frame | None]) -> Look:
        """`frames` are by their stops from the view's own exposure."""
        look, began = Look(ViewResult(plan.name)), time.perf_counter()
        try:
            self._fill(look, plan, frames)
        except UnjudgeableError as error:
            look.refusal = Refusal(error.args[0], f'View "{plan.name}" {error.args[1]}', Verdict.ERROR)
        problem = look.refusal.reason.word if look.refusal else None
        look.view = replace(look.view, problem=problem, ms=round(1e3 * (time.perf_counter() - began), 3))
        return look

    def _fill(self, look: Look, plan: ViewPlan, frames: Mapping[float, Frame | None]) -> None:
        if (frame := frames[0.0]) is None:
            raise UnjudgeableError(Reason.MISSING_VIEW, "has no frame.")
        size = frame.image.shape[1], frame.image.shape[0]
        look.view = replace(look.view, size=size)
        exposures = exposures_of(plan, frame, frames)
        placement = self._placements[plan.name] = self._place(plan, frame.image)
        look.view = replace(look.view, placement=placement)
        if not (plan.searches or plan.gauges):
            return
        regions, areas = placed_areas(plan, placement or UNMOVED, size)
        ruler, white, image = ruler_for(plan, frame), white_of(plan, frame, exposures), self._fused(plan, exposures)
        whole = not all(plan.searches.values())
        *figures, refusal = plan.standard.judge(image, exposures, white, regions, [] if whole else areas)
        look.view = ViewResult(plan.name, size, placement, len(exposures) > 1, *figures)  # type: ignore[arg-type]
        if refusal:
            raise UnjudgeableError(refusal.reason, refusal.message)
        if plan.gauges:  # on the view's own exposure, as fusion may move an edge
            scanner = Scanner(to_grey(frame.image), white, placement or UNMOVED, ruler or PIXELS)
            look.gauges = [read_gauge(gauge, scanner) for gauge in plan.gauges]
        spots = self._spots(plan, image, regions, placement, ruler)
        look.spots = [spot for spot in spots if counts(spot, self.inspector.rules)]

    def _place(self, plan: ViewPlan, image: Image) -> Pose | None:
        locator, leader = self.inspector.locators.get(plan.leader), self.inspector.views[plan.leader].settings
        if plan.placing == "located":
            assert locator
            located = self.located if plan.name == MAIN_VIEW and self.located else locator.locate(image)
            if located.pick is None:
                reason = located.reason if located.verdict is Verdict.ERROR else Reason.VIEW_NOT_LOCATED
                raise UnjudgeableError(reason, f"does not show where the part is. {located.message}")
            return locator.placement(located)
        if plan.placing in ("fixed", "unknown"):
            return UNMOVED if plan.placing == "fixed" else None
        if (before := self._placements.get(plan.leader)) is None:
            raise UnjudgeableError(Reason.VIEW_NOT_LOCATED, f'follows "{plan.leader}", which did not show the part.')
        if plan.placing == "same":
            return before
        placement = self.inspector.recipe.turned(plan.name, before)
        if locator and plan.settings.lights == leader.lights:
            anchor = locator.anchor
            score = anchor.template.score(image, placement.moved(*anchor.settings.box.centre))
            if score < _STILL_THERE * anchor.settings.min_score:
                problem = f"does not show the part where the stage should have put it (score {score:.2f}). "
                raise UnjudgeableError(Reason.VIEW_NOT_LOCATED, problem + "Check that it is held, and stage_centre.")
        return placement

    def _fused(self, plan: ViewPlan, exposures: Sequence[Image]) -> Image:
        if len(exposures) == 1 or self.inspector.fuser is None:
            return exposures[0]
        if any(self._moved_px(plan, exposures[0], other) > _STILL_PX for other in exposures[1:]):
            raise UnjudgeableError(Reason.PART_MOVED, "moved between its exposures. Let the part settle.")
        try:
            return self.inspector.fuser.fuse(exposures)
        except StationError as error:
            raise UnjudgeableError(Reason.MODEL_FAILED, f"could not be fused. {error}") from None

    def _moved_px(self, plan: ViewPlan, first: Image, other: Image) -> float:
        """0 if nothing in the two exposures tells."""
        if shift := estimate_shift(first, other):
            return shift.distance_px
        locator = self.inspector.locators.get(plan.leader)
        one, two = (locator.locate(image).pick if locator else None for image in (first, other))
        return math.hypot(one.x - two.x, one.y - two.y) if one and two else 0.0

    def _spots(
        self, plan: ViewPlan, image: Image, regions: dict[str, Area], placement: Pose | None, ruler: Ruler | None
    ) -> Iterator[Spot]:
        size, locator = (image.shape[1], image.shape[0]), self.inspector.locators.get(plan.leader)
        # A part that looks the same when turned may be read the other way round each time that it is located.
        unsure = plan.placing == "located" and locator is not None and locator.symmetric
        side = plan.name if placement is None or unsure else plan.leader
        for number, names in plan.searches.items():
            model = self.inspector.models[number]
            try:
                defects = model.finder.find(image, [regions[name].bounds(size) for name in names] or None, model.floor)
            except StationError as error:
                reason = Reason.BAD_IMAGE if isinstance(error, InputError) else Reason.MODEL_FAILED
                raise UnjudgeableError(reason, f"could not be inspected. {error}") from None
            for defect in defects:
                box = Extent(*(round(float(value), 2) for value in defect.box))
                pixels = Area(corners(box)).bounds(size)
                overlaps = {name: regions[name].overlap_px(pixels, size) for name in names}
                within = tuple(sorted(filter(overlaps.get, names), key=lambda name: -overlaps[name]))
                if within or not names:
                    slack = corners((box.x - SLACK_PX, box.y - SLACK_PX, *(each + 2 * SLACK_PX for each in box[2:])))
                    glimpse, outline = (
                        Glimpse(plan.name, float(defect.score), box),
                        to_local(placement or UNMOVED, slack),
                    )
                    yield Spot(
                        defect.label, glimpse, number, model.threshold, within, _mm(defect, ruler), side, outline
                    )


def _mm(defect: Defect, ruler: Ruler | None) -> float | None:
    if ruler is None:
        return None
    laid = ruler.lay(corners(defect.box))
    return round(float(abs(laid - np.roll(laid, 1)).max()), 4)

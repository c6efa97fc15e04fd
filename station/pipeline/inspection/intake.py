"""What a view's frames must be before anything is read from them."""

from collections.abc import Mapping, Sequence

import numpy as np

from imaging.geometry import Pose
from imaging.pixels import Image, white_level
from imaging.sharpness import MIN_SIDE_PX
from station.pipeline.frames import Frame
from station.pipeline.inspection.areas import Area
from station.pipeline.inspection.inspector import ViewPlan
from station.pipeline.inspection.ruler import Ruler
from station.pipeline.result import Reason


class UnjudgeableError(Exception):
    """Carries a reason, and the rest of a sentence that begins with the view's name."""


def exposures_of(plan: ViewPlan, frame: Frame, frames: Mapping[float, Frame | None]) -> list[Image]:
    height, width = frame.image.shape[:2]
    if plan.size not in (None, (width, height)):
        problem = "has a frame of {} x {}, and was drawn on {} x {}.".format(width, height, *plan.size or ())
        raise UnjudgeableError(Reason.WRONG_FRAME_SIZE, f"{problem} Use the same camera settings, or draw it again.")
    if min(width, height) < MIN_SIDE_PX:
        raise UnjudgeableError(Reason.BAD_IMAGE, f"has a frame of only {width} x {height} px.")
    for ev, other in frames.items():
        if other is None or (other.image.shape, other.image.dtype) != (frame.image.shape, frame.image.dtype):
            raise UnjudgeableError(Reason.MISSING_VIEW, f"has no frame at {ev:+g} EV of the same size and depth.")
    return [other.image for other in frames.values() if other]


def placed_areas(plan: ViewPlan, placement: Pose, size: tuple[int, int]) -> tuple[dict[str, Area], list[Area]]:
    """The regions in this frame, and those with the gauges' areas."""
    regions = {name: area.placed(placement) for name, area in plan.regions.items()}
    areas = [(f'region "{name}"', area) for name, area in regions.items()]
    for gauge in plan.gauges:
        areas += [(f'gauge "{gauge.name}"', Area.of_caliper(each).placed(placement)) for each in gauge.calipers]
    for what, area in areas:
        if not area.fits(size):
            raise UnjudgeableError(Reason.REGION_CUT_OFF, f"does not hold all of {what}. Move the part inward.")
    return regions, [area for _, area in areas]


def ruler_for(plan: ViewPlan, frame: Frame) -> Ruler | None:
    if plan.ruler and plan.ruler.suits(frame):
        return plan.ruler
    if plan.needs_ruler and plan.ruler:
        problem = "has another camera or frame size than the calibration. Calibrate again, or set its mm_per_px."
        raise UnjudgeableError(Reason.CALIBRATION_MISMATCH, problem)
    if plan.needs_ruler:
        raise UnjudgeableError(Reason.NO_SCALE, "is measured in mm. Calibrate the station, or set its mm_per_px.")
    return None


def white_of(plan: ViewPlan, frame: Frame, exposures: Sequence[Image]) -> int:
    """A camera fills its type's range. A file need not, and a black one gives no sign of how many bits it has."""
    if frame.camera_serial or frame.image.dtype == np.uint8:
        return int(np.iinfo(frame.image.dtype).max)
    white = white_level(*exposures)
    if plan.white == 2**16 - 1 and white < 2**12:  # the two cannot be told apart
        problem = "is nearly black, or was saved with 12 bits where its reference has 16. "
        raise UnjudgeableError(Reason.TOO_DARK, problem + "Check the lights, or save both alike.")
    return max(white, plan.white)

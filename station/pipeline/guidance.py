"""From a pick point in the image to a pose for the robot, past every guard."""

import math

from calibration import Calibration, Mount, RobotPose
from calibration.points import Size, xy
from imaging.errors import InputError
from imaging.geometry import Point, Pose
from recipes.guidance import Taught
from recipes.schema import Recipe
from station.matching.witness import Witness
from station.pipeline.fiducial import FiducialCheck
from station.pipeline.frames import Frame
from station.pipeline.gripper import Gripper, Part
from station.pipeline.placing import Placer
from station.pipeline.result import Reason, Refusal, Uncertainty, Verdict
from station.pipeline.target import ErrorBudget, RobotTarget
from station.pipeline.ties import Ties

DRIFT_SHARE = 0.5  # of the tolerance, that a fiducial may move by


class Guide:
    """Built once for a recipe and a calibration; raises InputError if they do not belong together.

    With the last level's `witness`, it also undoes what tilt and distortion do to a match.
    """

    def __init__(
        self, recipe: Recipe, size: Size, pick: Point, calibration: Calibration, witness: Witness | None = None
    ) -> None:
        self._robot, self._pick = recipe.robot, pick
        self._ties = Ties(calibration, size, recipe)
        calibration, locate = self.calibration, recipe.locating
        if calibration.plane.bends and not calibration.area.contains(complex(*locate.levels[-1].box.centre), margins=4):
            raise InputError(
                f'The part in the reference image of recipe "{recipe.name}" lies far outside the calibrated area. '
                "Calibrate with points that reach it, or take the reference with the part further in."
            )
        self.px_per_mm = 1 / calibration.mm_per_px(complex(*pick), self._ties.above_mm)
        self.tolerance_mm = locate.tolerance_mm or (locate.tolerance_px and locate.tolerance_px / self.px_per_mm)
        self._placer = Placer(calibration, self._ties.above_mm, locate.levels[-1], pick, witness)
        self._gripper = Gripper(recipe.robot, pick, self._placer.reference, calibration.rz_sign)
        self._fiducials = None
        if calibration.fiducials:
            limit_mm = recipe.robot.max_drift_mm or DRIFT_SHARE * (self.tolerance_mm or 2 / self.px_per_mm)
            self._fiducials = FiducialCheck(calibration, limit_mm)
        elif recipe.robot.max_drift_mm:
            raise InputError("max_drift_mm needs a fiducial to watch. Add one with `station calibrate fiducial`.")

    @property
    def calibration(self) -> Calibration:
        """With whatever its first use has tied it to."""
        return self._ties.calibration

    def aim(self, pick: Pose, uncertainty: Uncertainty, frame: Frame) -> RobotTarget | Refusal:
        """`pick.angle_deg` is the rotation from the reference image."""
        seen = self._see(pick, uncertainty, frame)
        if isinstance(seen, Refusal):
            return seen
        part, budget = seen
        pose = self._gripper.reach(part)
        return pose if isinstance(pose, Refusal) else RobotTarget(*pose, budget)

    def teach(self, pick: Pose, uncertainty: Uncertainty, frame: Frame, robot: RobotPose) -> Taught:
        """Note that the robot grips the part, as this frame shows it, from that pose."""
        seen = self._see(pick, uncertainty, frame)
        if isinstance(seen, Refusal):
            raise InputError(seen.message)
        part, budget = seen
        x_mm, y_mm, heading_deg = (round(value, 5) for value in (*xy(part.pick_mm), part.heading_deg))
        return Taught(
            robot=robot, part=(x_mm, y_mm, heading_deg), pick_px=self._pick, bound_mm=round(budget.total_mm, 5)
        )

    def _see(self, pick: Pose, uncertainty: Uncertainty, frame: Frame) -> tuple[Part, ErrorBudget] | Refusal:
        """The part in robot coordinates."""
        if refusal := self._ties.check(frame):
            return refusal
        calibration = self.calibration
        if calibration.mount is Mount.ARM and not all(map(math.isfinite, frame.robot_pose or [math.nan])):
            message = "The camera is on the arm, and no robot pose came with this frame. Send one with the request."
            return Refusal(Reason.NO_ROBOT_POSE, message, Verdict.ERROR)
        drift_mm = self._fiducials.drift_mm(frame) if self._fiducials else 0.0
        if isinstance(drift_mm, Refusal):
            return drift_mm
        anchor = self._placer.anchor(pick)
        pixel = complex(anchor.x, anchor.y)
        if not (calibration.area.contains(pixel) and calibration.area.contains(complex(pick.x, pick.y))):
            return Refusal(
                Reason.OUTSIDE_CALIBRATION,
                f"The part, at pixel ({pick.x:.0f}, {pick.y:.0f}), is outside the calibrated area. "
                "Move it inward, or calibrate with points that reach there.",
            )
        part, match_mm = self._placer.place(anchor, uncertainty, frame.image)
        budget = self._budget(match_mm, calibration.area.bound_mm(pixel), drift_mm, part.pick_mm)
        if self.tolerance_mm and not budget.total_mm <= self.tolerance_mm:
            return Refusal(Reason.OVER_BUDGET, budget.explain())
        origin_mm, turned = calibration.camera_frame(frame.robot_pose)
        return Part(origin_mm + turned * part.pick_mm, turned * part.heading), budget

    def _budget(self, match_mm: float, calibration_mm: float, drift_mm: float, seen_mm: complex) -> ErrorBudget:
        """Chance errors add as squares. A drift and a height error may well point the same way, so they just add."""
        calibration, robot = self.calibration, self._robot
        if robot.taught:
            # An error in the rotation centre is in both the taught and this place, and half a turn doubles it.
            calibration_mm = math.hypot(calibration_mm, robot.taught.bound_mm, 2**0.5 * calibration.centre_bound_mm)
        height_mm = 0.0
        if parallax := calibration.parallax:
            unknown_mm = robot.height_tolerance_mm
            height_mm = (
                unknown_mm * abs(parallax.slope(seen_mm)) + (unknown_mm + abs(self._ties.above_mm)) * parallax.doubt
            )
        total_mm = math.hypot(match_mm, calibration_mm) + drift_mm + height_mm
        return ErrorBudget(match_mm, calibration_mm + drift_mm, height_mm, total_mm, self.tolerance_mm)

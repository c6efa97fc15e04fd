"""Automatic calibration: the robot shows a mark at one pose after another, and reports each."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from pydantic import Field, PositiveFloat

from calibration import Calibration, Lens, Mount, Observation, RobotPose, Setup
from calibration.mark import MarkError, find_mark
from calibration.observations import MAX_POINTS
from imaging.errors import InputError
from imaging.settings import Settings
from recipes.schema import View
from station.control.codes import Cause, CommandError
from station.pipeline.frames import Frame
from station.pipeline.result import Reason, Result, Verdict


class CalibratorSettings(Settings):
    """The `[calibrate]` table of `station.toml`."""

    mount: Mount = Mount.FIXED
    """Where the camera is."""
    view: View = View()
    """How the frames are taken, as in a recipe's view: `camera`, `exposure_us`, `gain_db`, `lights` and `stage_deg`."""
    plane_mm: float = 0.0
    """The mark's height."""
    working_distance_mm: PositiveFloat | None = None
    """From the lens to the mark. It lets recipes have parts of other heights."""
    lens: Path | None = None
    """A file from `station calibrate lens`. By default the lens wizard's."""
    step_mm: PositiveFloat = 5.0
    """Of the first small moves. The mark must stay in view."""
    columns: Annotated[int, Field(ge=3, le=40)] = 11
    """Of the grid of points."""
    rows: Annotated[int, Field(ge=3, le=40)] = 9
    """Likewise."""
    turn_deg: Annotated[float, Field(ge=5, le=180)] = 90.0
    """rz goes this far to either side of the start."""
    max_error_mm: PositiveFloat = 0.04
    """A run with a greater error is refused."""


@dataclass(frozen=True)
class CalibrationStep(Result):
    """`next_pose` is a suggestion to move to, never a pose to pick at."""

    next_pose: RobotPose | None = None
    poses_left: int = 0
    error_mm: float = 0.0  # the leave-one-out rms of a finished calibration


@dataclass(frozen=True)
class Progress:
    """The latest run, for whoever watches it."""

    under_way: bool = False
    points: tuple[Observation, ...] = ()
    poses_left: int = 0
    message: str = ""
    setup: Setup = field(default_factory=Setup)


class Calibrator:
    def __init__(self, settings: CalibratorSettings, folder: Path = Path()) -> None:
        self.settings = settings
        self.lens_path = folder / settings.lens if settings.lens else None
        self.lens = Lens.load(self.lens_path) if self.lens_path else None
        self.progress = Progress()
        self._seen: list[Observation] | None = None
        self._setup = Setup()
        self._plan: list[RobotPose] = []
        self._probing = False

    def begin(self, start: tuple[float, float, float] | None) -> CalibrationStep:
        """From a pose that shows the mark near the middle, the station plans the moves. With none, the robot does."""
        from calibration.grid import plan_probe  # this and the fit load scipy, which a cycle can do without

        self._seen, self._probing = [], start is not None
        self._plan = plan_probe(RobotPose(*start), self.settings.step_mm) if start else []
        return self._step(Verdict.DONE, None, "Calibration has begun.")

    def add_point(self, frame: Frame) -> CalibrationStep:
        seen, settings = self._session(), self.settings
        if frame.robot_pose is None:
            raise CommandError(Reason.NO_ROBOT_POSE, "A calibration point needs the robot's pose. Send it too.")
        if len(seen) >= MAX_POINTS:
            raise CommandError(Cause.CALIBRATION_REFUSED, f"{MAX_POINTS} points are the most. Finish the calibration.")
        height, width = frame.image.shape[:2]
        self._setup = Setup(
            settings.mount,
            (width, height),
            frame.camera_serial,
            settings.plane_mm,
            settings.working_distance_mm,
            self._lens_for((width, height), frame.camera_serial),
        )
        outcome: tuple[Verdict, Reason | None, str]
        try:
            name = "the point at x {:.2f}, y {:.2f}, rz {:.1f}".format(*frame.robot_pose)
            seen.append(Observation(*find_mark(frame.image), *frame.robot_pose, name=name))
            outcome = Verdict.DONE, None, f"Calibration point {len(seen)} is taken."
        except MarkError as error:
            outcome = Verdict.NOT_LOCATED, Reason.ABSENT, str(error)
        del self._plan[:1]
        if self._probing and not self._plan:
            self._plan_grid(seen)
        return self._step(*outcome)

    def fit(self) -> Calibration:
        from calibration.fit import fit_robot

        try:
            calibration = fit_robot(self._session(), self._setup)
        except InputError as error:
            raise CommandError(Cause.CALIBRATION_REFUSED, str(error)) from error
        if calibration.loo_rms_mm > self.settings.max_error_mm:
            raise CommandError(
                Cause.CALIBRATION_REFUSED,
                f"Left out in turn, the points miss by {calibration.loo_rms_mm:.3f} mm rms, which is over "
                "calibrate.max_error_mm. Let the robot settle before each point, and hold the mark firmly.",
            )
        return calibration

    def end(self) -> None:
        self._seen, self.progress = None, replace(self.progress, under_way=False, poses_left=0, message="")

    def _lens_for(self, size: tuple[int, int], serial: str | None) -> Lens | None:
        """One that the wiring names has to suit. Any other is passed over if it does not: the fit can do without."""
        suits = self.lens and self.lens.size == size and self.lens.camera_serial in (None, serial)
        return self.lens if suits or self.lens_path else None

    def _session(self) -> list[Observation]:
        if self._seen is None:
            raise CommandError(Cause.NOT_CALIBRATING, "No calibration is under way. Begin one (command 7).")
        return self._seen

    def _plan_grid(self, probe: list[Observation]) -> None:
        from calibration.grid import plan_grid

        settings, self._probing = self.settings, False
        try:
            self._plan = plan_grid(probe, self._setup, settings.columns, settings.rows, turn_deg=settings.turn_deg)
        except InputError as error:
            self.end()
            raise CommandError(Cause.CALIBRATION_REFUSED, str(error)) from error

    def _step(self, verdict: Verdict, reason: Reason | None, message: str) -> CalibrationStep:
        left = len(self._plan) + self._probing * self.settings.columns * self.settings.rows
        self.progress = Progress(True, tuple(self._session()), left, message, self._setup)
        return CalibrationStep(verdict, reason, message, next_pose=self._plan[0] if left else None, poses_left=left)

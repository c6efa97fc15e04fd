"""What a cycle answers, and how it got there. The numbers of the enums are what a PLC reads."""

from dataclasses import asdict, dataclass, replace
from enum import IntEnum
from typing import Any

from imaging.geometry import Pose
from station.pipeline.findings import Breach, Finding, GaugeReading, ViewResult
from station.pipeline.target import RobotTarget


class Code(IntEnum):
    @property
    def word(self) -> str:
        return self.name.lower()


class Verdict(Code):
    PASS = 1
    """The part is located, or passed its inspection, or both."""
    FAIL = 2
    """It broke a rule of the inspection. It keeps its pose, for the reject bin."""
    NOT_LOCATED = 3
    """There is no pose that the robot may be sent to."""
    ERROR = 4
    """A fault. The part has not been judged."""
    DONE = 5
    """A command other than a cycle has succeeded."""


class PoseSource(Code):
    DIRECT = 1
    """The plain match."""
    ROBUST = 2
    """A match on local contrast."""
    RESTORED = 3
    """Proposed by a restored image."""
    REEXPOSED = 4
    """Found on another exposure."""
    FUSED = 5
    """Proposed by a fusion of exposures."""


class Reason(Code):
    """Why the pipeline did not pass a part. Codes from 100 up belong to the controller."""

    ABSENT = 1
    """A level did not reach its score within its ranges, and recovery did not find it. Or a calibration mark was not
    seen."""
    AMBIGUOUS = 2
    """Two parts, or two readings of one that later levels do not settle."""
    CUT_OFF = 3
    """A level's box reaches outside the frame."""
    UNVERIFIED = 4
    """The measured pixels do not support the pose."""
    UNCERTAIN = 5
    """The measured pixels do not pin the pose down to the recipe's tolerance."""
    PART_MOVED = 6
    """The part moved between exposures: by over half the tolerance in recovery, or a pixel in a bracket."""
    OUTSIDE_CALIBRATION = 20
    """The part is outside the outline of the calibration's points, by over 7% of their extent."""
    OUTSIDE_WORKSPACE = 21
    """No allowed angle gives a pose inside the recipe's workspace."""
    OVER_BUDGET = 22
    """The error budget is over the recipe's tolerance."""
    CAMERA_MOVED = 30
    """A fiducial has moved by more than `max_drift_mm`."""
    CALIBRATION_MISMATCH = 31
    """The calibration is for another camera, resolution or plane."""
    FIDUCIAL_MISSING = 32
    """A fiducial is not within 48 px of its place."""
    NO_ROBOT_POSE = 33
    """The camera is on the arm, or a calibration point is asked for, and registers 24-30 hold no pose."""
    BAD_IMAGE = 40
    """The frame cannot be read or used."""
    WRONG_FRAME_SIZE = 41
    """The frame's size is not that of the recipe's reference."""
    MISSING_VIEW = 42
    """A view, or an exposure of its bracket, has no frame."""
    TOO_DARK = 43
    """A view is under its `min_brightness`."""
    SATURATED = 44
    """A view is over its `max_clipped`."""
    BLURRED = 45
    """A view is over its `max_blur_px`, or has no edges where its reference has some."""
    REGION_CUT_OFF = 46
    """A region or a gauge reaches over a pixel outside the frame."""
    MODEL_FAILED = 47
    """A defect model or a fusion raised an error, or gave no numbers."""
    VIEW_NOT_LOCATED = 48
    """The part was not found in a later view, or is not where the stage should have put it."""
    NO_SCALE = 49
    """The recipe measures in mm, with no calibration and no `mm_per_px`."""
    DEFECT = 50
    """A defect that the recipe does not allow."""
    DEFECT_TOO_LARGE = 51
    """A defect is over a rule's `max_size_mm` or `max_size_px`."""
    TOO_MANY_DEFECTS = 52
    """There are more defects than a rule's `max_count`."""
    OUT_OF_TOLERANCE = 53
    """A gauge is outside its limits."""
    EDGE_NOT_FOUND = 54
    """A gauge did not find its edge."""


@dataclass(frozen=True)
class Refusal:
    """An expected way for a cycle to end with no pose."""

    reason: Code
    message: str
    verdict: Verdict = Verdict.NOT_LOCATED


@dataclass(frozen=True)
class LevelResult:
    """A level's best match, accepted or not. `pose` is the centre of its box."""

    name: str
    found: bool
    pose: Pose | None
    score: float | None
    runner_up: float | None
    ms: float
    confirmed: float | None = None  # the share of its detail that measured pixels bear out, where that was checked


@dataclass(frozen=True)
class StepResult:
    """One rung of the recovery ladder, tried for one level."""

    level: str
    step: str
    outcome: str
    ms: float


@dataclass(frozen=True)
class Uncertainty:
    """Bounds (three sigma) on the pick point, in its worst direction, and on the angle."""

    px: float
    deg: float


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    reason: Code | None = None
    message: str = ""
    failed_level: str | None = None
    pose_source: PoseSource | None = None
    pick: Pose | None = None
    target: RobotTarget | None = None
    score: float | None = None
    uncertainty: Uncertainty | None = None
    ms: float = 0.0
    levels: tuple[LevelResult, ...] = ()
    steps: tuple[StepResult, ...] = ()
    views: tuple[ViewResult, ...] = ()
    defects: tuple[Finding, ...] = ()  # those that reject the part first, then by score
    gauges: tuple[GaugeReading, ...] = ()
    broken_rules: tuple[Breach, ...] = ()

    def refused(self, refusal: Refusal) -> "Result":
        """With that verdict, and so with no pose."""
        kept = replace(self, pose_source=None, pick=None, target=None, score=None, uncertainty=None)
        return replace(kept, verdict=refusal.verdict, reason=refusal.reason, message=refusal.message)

    def to_json(self) -> dict[str, Any]:
        pick, target, uncertainty = self.pick, self.target, self.uncertainty
        return {
            "verdict": self.verdict.word,
            "reason": self.reason and self.reason.word,
            "message": self.message,
            "failed_level": self.failed_level,
            "pose_source": self.pose_source and self.pose_source.word,
            "x_px": pick and pick.x,
            "y_px": pick and pick.y,
            "angle_deg": pick and pick.angle_deg,
            "x_mm": target and target.x_mm,
            "y_mm": target and target.y_mm,
            "rz_deg": target and target.rz_deg,
            "score": self.score,
            "uncertainty_px": uncertainty and uncertainty.px,
            "uncertainty_deg": uncertainty and uncertainty.deg,
            "budget": target and asdict(target.budget),
            "ms": round(self.ms, 3),
            "levels": [asdict(level) for level in self.levels],
            "steps": [asdict(step) for step in self.steps],
            "views": [asdict(view) for view in self.views],
            "defect_count": len(self.defects),
            "defects": [asdict(defect) for defect in self.defects],
            "gauges": [asdict(gauge) for gauge in self.gauges],
            "broken_rules": [asdict(breach) for breach in self.broken_rules],
        }

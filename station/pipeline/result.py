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
    FAIL = 2
    NOT_LOCATED = 3
    ERROR = 4
    DONE = 5


class PoseSource(Code):
    DIRECT = 1
    ROBUST = 2
    RESTORED = 3
    REEXPOSED = 4
    FUSED = 5


class Reason(Code):
    """Why the pipeline did not pass a part. Codes from 100 up belong to the controller."""

    ABSENT = 1
    AMBIGUOUS = 2
    CUT_OFF = 3
    UNVERIFIED = 4
    UNCERTAIN = 5
    PART_MOVED = 6
    OUTSIDE_CALIBRATION = 20
    OUTSIDE_WORKSPACE = 21
    OVER_BUDGET = 22
    CAMERA_MOVED = 30
    CALIBRATION_MISMATCH = 31
    FIDUCIAL_MISSING = 32
    NO_ROBOT_POSE = 33
    BAD_IMAGE = 40
    WRONG_FRAME_SIZE = 41
    MISSING_VIEW = 42
    TOO_DARK = 43
    SATURATED = 44
    BLURRED = 45
    REGION_CUT_OFF = 46
    MODEL_FAILED = 47
    VIEW_NOT_LOCATED = 48
    NO_SCALE = 49
    DEFECT = 50
    DEFECT_TOO_LARGE = 51
    TOO_MANY_DEFECTS = 52
    OUT_OF_TOLERANCE = 53
    EDGE_NOT_FOUND = 54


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

"""What an inspection saw. Every place is in the pixels of the frame of the view that is named with it."""

from dataclasses import dataclass

from imaging.geometry import Point, Pose
from models.defects import Extent


@dataclass(frozen=True)
class ViewResult:
    """`placement` carries a point of the view's reference into its frame; None if that is not known."""

    name: str
    size: tuple[int, int] | None = None  # None if there was no frame
    placement: Pose | None = None
    fused: bool = False
    brightness: float | None = None
    clipped: float | None = None
    blur_px: float | None = None
    problem: str | None = None  # why it could not be judged
    ms: float = 0.0


@dataclass(frozen=True)
class Glimpse:
    """A defect as one view shows it."""

    view: str
    score: float
    box: Extent


@dataclass(frozen=True)
class Finding:
    """One defect, in however many views. `score`, `box` and `view` are of its best glimpse; its size is the largest."""

    label: str
    score: float
    box: Extent
    view: str
    region: str | None  # the one that holds most of it
    size_px: float  # the longer side of its box
    size_mm: float | None
    rejects: bool = False  # whether it breaks a rule
    regions: tuple[str, ...] = ()  # all that it lies in
    seen: tuple[Glimpse, ...] = ()  # best first


@dataclass(frozen=True)
class GaugeReading:
    name: str
    kind: str
    view: str
    value: float | None  # None if an edge was not found
    unit: str  # mm, px, mm2, px2, deg, or empty for a share of white
    min: float | None
    max: float | None
    passed: bool
    marks: tuple[tuple[Point, ...], ...] = ()  # lines along what was measured


@dataclass(frozen=True)
class Breach:
    """One reason to reject the part."""

    rule: str  # a rule's or a gauge's name
    reason: str  # the word of its reason code
    message: str

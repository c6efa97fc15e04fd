"""The `[locate]` table of a recipe: the levels that find the part, and what is tried when they fail."""

from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from imaging.geometry import Box
from imaging.settings import FileName, Settings
from recipes.guidance import ordered
from recipes.values import Angle, Name, PixelBox, Positive, Scale, Score, Share, Stops, refuse_twins

MAX_LEVELS, MAX_IGNORED = 16, 256
FULL_CIRCLE, LATER_ANGLE_RANGE = (-180.0, 180.0), (-10.0, 10.0)


def default_margin_px(box: Box) -> float:
    return max(32, min(box.width, box.height) / 2)


class Level(Settings):
    name: Name
    """For results and messages."""
    box: PixelBox
    """`[x, y, width, height]` on the reference."""
    angle_range: tuple[Angle, Angle] | None = None
    """Degrees counter-clockwise, from the reference or from the level before. By default ±180 for the first level, and
    ±10 for later ones."""
    scale_range: Annotated[tuple[Scale, Scale], AfterValidator(ordered)] = (1.0, 1.0)
    """From the level before, and within 0.5 to 2 over all levels."""
    search_margin: Positive | None = None
    """Pixels each way, along the part's axes. By default the first level may lie anywhere, and a later one within half
    its box's shorter side, and at least 32."""
    min_score: Score = 0.7
    """Below it, the level goes to recovery."""
    min_lead: Share = 0.05
    """Over the runner-up. Another reading of the same pixels needs as little as a fifth of it, if the best is near
    1."""
    min_visible: Annotated[float, Field(ge=0.5, le=1)] = 0.98
    """The share of the box that must be in the frame."""
    method: Literal["intensity", "gradient"] = "intensity"
    """Match grey levels, or their gradients."""
    ignore: Annotated[tuple[PixelBox, ...], Field(max_length=MAX_IGNORED)] = ()
    """Boxes on the reference that count for nothing."""
    mask: FileName | None = None
    """An image, the size of the box or of the reference. Its dark pixels count for nothing."""

    def angles(self, *, first: bool) -> tuple[float, float]:
        return self.angle_range or (FULL_CIRCLE if first else LATER_ANGLE_RANGE)

    def margin_px(self, *, first: bool) -> float | None:
        """None stands for the whole frame."""
        return self.search_margin or (None if first else default_margin_px(self.box))


class Step(StrEnum):
    ROBUST = "robust"
    RESTORE = "restore"
    REEXPOSE = "reexpose"
    FUSE = "fuse"


class Recovery(Settings):
    steps: tuple[Step, ...] = tuple(Step)
    """The ladder, in order. `[]` turns it off."""
    exposures_ev: Stops = (-2.0, 2.0)
    """The other exposures, in stops."""
    always_fuse: bool = False
    """Take and fuse them in every cycle, for shiny parts."""
    restorer: FileName | None = None
    """An ONNX file from `station train restorer`. By default the shipped one."""
    fusion_model: FileName | None = None
    """An ONNX file from `station train fusion`. By default fusion is classical."""


class Locate(Settings):
    pick: tuple[float, float] | None = None
    """The point that is reported, on the reference. It moves with the last level. By default that box's centre."""
    tolerance_px: Positive | None = None
    """How well the pick point must be pinned down. By default 2."""
    tolerance_mm: Positive | None = None
    """In its place, with a calibration."""
    tolerance_deg: Positive = 0.5
    """Likewise for the angle."""
    symmetry: Annotated[int, Field(ge=1, le=360)] = 1
    """How many turns of the part are as good as each other: 2 for a plain rectangle, 360 for a disc. The smallest is
    given."""
    levels: Annotated[tuple[Level, ...], Field(min_length=1, max_length=MAX_LEVELS)]
    """The whole part first, then smaller features."""
    recovery: Recovery = Recovery()
    """What is tried when bad light defeats a level."""
    guides_robot: bool = True
    """If false, the levels only place an inspection's regions: a PLC gets no pose, and needs no calibration."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.tolerance_px and self.tolerance_mm:
            raise ValueError("give tolerance_px or tolerance_mm, not both.")
        refuse_twins((level.name for level in self.levels), "levels")
        return self

"""The `[robot]` table of a recipe: how a located part becomes a robot pose."""

from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from imaging.geometry import Point
from imaging.settings import Settings


def ordered(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError("give the smaller value first.")
    return ends


Range = Annotated[tuple[float, float], AfterValidator(ordered)]


class Output(StrEnum):
    ABSOLUTE = "absolute"  # the pose to move to
    OFFSET = "offset"  # to add to the taught x, y and rz
    TOOL_OFFSET = "tool_offset"  # a move from the taught pose, along the tool's own axes


class Workspace(Settings):
    """Where the robot may be sent."""

    x_mm: Range | None = None
    """`[lowest, highest]`. By default any."""
    y_mm: Range | None = None
    """Likewise."""
    rz_deg: Range | None = None
    """It may reach past ±180. By default rz is in (-180, 180]."""


class Taught(Settings):
    """One good pick, as `station calibrate pick` writes it. In robot coordinates, it outlives a calibration."""

    robot: tuple[float, float, float]
    """The x_mm, y_mm and rz_deg that gripped the part."""
    part: tuple[float, float, float]
    """Where the pick point was, and the heading of the reference image's x axis."""
    pick_px: Point
    """The recipe's pick point then."""
    bound_mm: NonNegativeFloat = 0.0
    """The bound on where the part was."""


class Guidance(Settings):
    output: Output = Output.ABSOLUTE
    """The pose itself, or its difference from the taught one."""
    height_mm: float | None = None
    """Of the located features. By default 0; it must be given if the calibrated plane is not at 0."""
    height_tolerance_mm: NonNegativeFloat = 0.0
    """How far that varies, either way."""
    gripper_mm: Point | None = None
    """The gripper's centre from the robot's tool point, at rz = 0."""
    gripper_symmetry: Annotated[int, Field(ge=1, le=360)] = 1
    """2 if it grips alike every 180°. It needs `gripper_mm`."""
    max_drift_mm: PositiveFloat | None = None
    """Of a fiducial. By default half the recipe's tolerance, or 1 px."""
    workspace: Workspace = Workspace()
    """Limits on the absolute pose, whatever the output."""
    taught: Taught | None = None
    """One good pick, as `station calibrate pick` writes it."""

    @model_validator(mode="after")
    def _pivot_is_known(self) -> Self:
        if self.gripper_symmetry > 1 and self.gripper_mm is None:
            raise ValueError(
                "gripper_symmetry turns the gripper about its own centre, so say where that is: "
                "gripper_mm = [0, 0] if the robot's tool point is there, and else its offset on the tool."
            )
        return self

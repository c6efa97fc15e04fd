"""The world that the simulated devices share. It holds the truth, which the station never reads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from drivers.sim import artwork
from drivers.sim.optics import FULL_SIZE, Optics, Placement
from drivers.sim.part import Part, feed
from drivers.sim.plate import Plate, flawed_plate
from drivers.sim.plate_face import lit_plate
from drivers.sim.render import Sheet, Spoiler, render
from imaging.clock import SYSTEM_CLOCK, Clock
from imaging.geometry import Point, Pose
from imaging.pixels import Image
from imaging.surface.flaws import Kind

AMBIENT = 0.03  # the share of a good exposure's light that is left with the lamps off
BLUR_PX = 0.9
BAD_LIGHT_SIZE_MM = 4.5


@dataclass
class SimRobot:
    """A four-axis arm that goes exactly where it is told. Its gripper sits `gripper_mm` off the flange's axis."""

    flange: Placement = Placement()  # noqa: RUF009 (a tuple)
    gripper_mm: Point = (0.0, 0.0)
    holds_mark: bool = False

    @property
    def gripper(self) -> Placement:
        return self.flange.moved(*self.gripper_mm)

    def flange_for(self, gripper: Placement) -> Placement:
        """The pose to command, for the gripper to arrive there."""
        return gripper.moved(-self.gripper_mm[0], -self.gripper_mm[1])


@dataclass
class SimCell:
    optics: Optics = field(default_factory=Optics)
    camera_on_arm: bool = False  # then `optics.aim` is relative to the flange
    robot: SimRobot = field(default_factory=SimRobot)
    part: Part | Plate | None = None
    feeder: Iterator[Part | Plate | None] | None = None  # asked for the part at each frame but a bracket's others
    posed: Callable[[float], Image] | None = None  # takes the camera's frames instead, from the exposure's gain
    mark: Placement | None = None  # a calibration mark that lies on the table
    mark_height_mm: float = 0.0
    fiducial: Placement | None = None
    light_levels: dict[str, float] = field(default_factory=dict)  # the light is good with all at 1, or with none wired
    stage_deg: float = 0.0  # the stage turns the part about the point at which a fixed camera is aimed
    clock: Clock = SYSTEM_CLOCK
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    @property
    def view(self) -> Optics:
        """The camera, where it is now."""
        return self.optics.carried_by(self.robot.flange) if self.camera_on_arm else self.optics

    @property
    def truth(self) -> Placement | None:
        """The pose that puts the gripper on the plate's middle, or on the module's gold fingers if it has any."""
        part = self._staged_part()
        return None if part is None or (isinstance(part, Part) and part.torn) else self.robot.flange_for(part.pick)

    def photograph(self, gain: float = 1.0) -> Image:
        """A frame with `gain` times the usual exposure."""
        view, part = self.view, self._staged_part()

        def drawn(draw: Callable[[], artwork.Canvas]) -> artwork.Artwork:
            return artwork.through_lens(draw, BLUR_PX * view.mm_per_px)

        sheets, spoiler = [], None
        if self.fiducial is not None:
            sheets.append(Sheet(drawn(artwork.fiducial), self.fiducial))
        if isinstance(part, Plate):
            sheets.append(Sheet(lit_plate(part, self.light_levels, BLUR_PX * view.mm_per_px), part.place))
        elif part:
            cable = drawn(artwork.torn_cable if part.torn else artwork.cable)
            sheets.append(Sheet(cable, part.place, part.height_mm, part.unbend))
            sheets.append(Sheet(drawn(artwork.module), part.place, part.height_mm))
            if part.bad_light:
                fingers = Pose(*view.project(part.pick[:2], part.height_mm).tolist())
                spoiler = Spoiler(part.bad_light, fingers, BAD_LIGHT_SIZE_MM / view.mm_per_px, part.seed)
        if (mark := self.robot.gripper if self.robot.holds_mark else self.mark) is not None:
            sheets.append(Sheet(drawn(artwork.mark), mark, self.mark_height_mm))
        if self.light_levels:
            gain *= AMBIENT + (1 - AMBIENT) * sum(self.light_levels.values()) / len(self.light_levels)
        return render(view, sheets, gain, self.rng, spoiler)

    def warm_up(self) -> None:
        """Draw and compile everything now, so that the first frame takes no longer than the rest."""
        for torn in (False, True):
            replace(self, part=Part(self.view.aim, torn=torn), rng=np.random.default_rng(0)).photograph()

    def _staged_part(self) -> Part | Plate | None:
        if not self.part or not self.stage_deg:
            return self.part
        return replace(self.part, place=self.part.place.turned_about(self.optics.aim[:2], self.stage_deg))


def feeding_cell(size: tuple[int, int] = FULL_SIZE, seed: int | None = None) -> SimCell:
    """The demo's cell: parts with faults among them, under a camera that is turned, mirrored and a little tilted."""
    optics = Optics(size, aim=Placement(420.0, -135.0, 27.0), mirrored=True, tilt_deg=(0.4, -0.3))
    return SimCell(optics, feeder=feed(optics, seed), rng=np.random.default_rng(seed))


def plate_cell(size: tuple[int, int] = FULL_SIZE, seed: int | None = None) -> SimCell:
    """The same cell with one scratched plate, which stays on the stage."""
    cell = feeding_cell(size, seed)
    return replace(cell, feeder=None, part=flawed_plate(cell.optics, cell.rng, Kind.SCRATCH))

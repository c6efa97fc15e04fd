"""Simulated devices that fail when the plan says so, and as real ones do: late, part of the way, or without a word."""

import threading
import time
from dataclasses import dataclass, field

from drivers.protocols import Exposure, Fault
from drivers.settings import CameraSettings, LightSettings, StageSettings
from drivers.sim.cell import SimCell
from drivers.sim.devices import SimCamera, SimDevice, SimLight, SimStage
from imaging.clock import Deadline
from imaging.pixels import Image
from station.soak.computer import fill_disk, step_clock
from station.soak.plan import Trouble, Turn

TIMEOUT_S = 0.05  # for which a driver waits on a silent device


@dataclass
class Script:
    """One cycle as the devices live it."""

    turn: Turn = field(default_factory=lambda: Turn(0, 0))
    frames: int = 0
    views: int = 0  # frames, but for the other exposures of a view
    struck: set[Trouble] = field(default_factory=set)
    triggered: threading.Event = field(default_factory=threading.Event)  # the PLC has sent its second request
    mended: threading.Event = field(default_factory=threading.Event)

    def strike(self, trouble: Trouble, due: bool = True) -> str | None:
        """The way in which that is to happen now, if it is."""
        way = self.turn.troubles.get(trouble) if due and not self.mended.is_set() else None
        if way:
            self.struck.add(trouble)
        return way

    def fill_disk(self, moment: str) -> None:
        if self.strike(Trouble.FULL_DISK, self.turn.troubles.get(Trouble.FULL_DISK) == moment):
            fill_disk(True)


@dataclass
class TroubledCell:
    """Supplies a wiring's devices, which follow `script`."""

    cell: SimCell
    script: Script = field(default_factory=Script)

    def camera(self, name: str, settings: CameraSettings) -> SimCamera:
        return _Camera(name, self.cell, settings, world=self)

    def light(self, name: str, settings: LightSettings) -> SimLight:
        return _Light(name, self.cell, settings, world=self)

    def stage(self, name: str, settings: StageSettings) -> SimStage:
        return _Stage(name, self.cell, settings, world=self)


@dataclass(kw_only=True)
class _Camera(SimCamera):
    world: TroubledCell

    def grab(self, exposure: Exposure, deadline: Deadline) -> Image:
        script = self.world.script
        if not script.frames:  # the station is now in mid-cycle
            script.fill_disk("at_record")
            if way := script.strike(Trouble.CLOCK_STEP):
                step_clock(way)
            if script.strike(Trouble.BUSY_TRIGGER):
                script.triggered.wait(deadline.remaining_s)
        way = script.strike(Trouble.CAMERA_LOSS, script.frames >= script.turn.good_frames)
        if way == "hung":  # past the deadline, and then it gives a good frame after all
            script.mended.wait()
            deadline = Deadline.never()
        elif way:
            _fail(self, Fault(way))
        image = super().grab(exposure, deadline)
        script.frames, script.views = script.frames + 1, script.views + (not exposure.ev)
        return image


@dataclass(kw_only=True)
class _Light(SimLight):
    world: TroubledCell

    def set_level(self, level: float, deadline: Deadline) -> None:
        script = self.world.script
        way = script.strike(Trouble.SILENT_LIGHT, level > 0 and script.frames >= script.turn.good_frames)
        if way == "no_reply":
            _fail(self, Fault.SILENT)
        super().set_level(0.0 if way else level, deadline)


@dataclass(kw_only=True)
class _Stage(SimStage):
    world: TroubledCell

    def move_to(self, angle_deg: float, deadline: Deadline) -> None:
        script = self.world.script
        due = script.frames >= max(1, script.turn.good_frames)
        way = script.strike(Trouble.STALLED_STAGE, due)
        super().move_to((self.cell.stage_deg + angle_deg) / 2 if way else angle_deg, deadline)
        if way == "reported":
            _fail(self, Fault.STALLED)
            self._check(deadline)


def _fail(device: SimDevice, fault: Fault) -> None:
    """Every call on it fails from now on, until it is mended."""
    if fault in (Fault.SILENT, Fault.STALLED):
        time.sleep(TIMEOUT_S)
    device.fault = fault

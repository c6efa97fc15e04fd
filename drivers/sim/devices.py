"""The simulated cell's devices, behind the protocols of the real ones."""

import threading
from dataclasses import dataclass, field
from typing import ClassVar

from drivers.protocols import DeviceError, Exposure, Fault, out_of_time
from drivers.settings import CameraSettings, LightSettings, StageSettings
from drivers.sim.cell import SimCell
from imaging.clock import Deadline
from imaging.pixels import Image

GOOD_EXPOSURE_US = 10_000.0
STAGE_SPEED_DEG_S = 720.0
STAGE_TICK_S = 0.005


@dataclass
class SimDevice:
    """While `fault` is set, every call fails with it."""

    kind: ClassVar[str]
    name: str
    cell: SimCell
    fault: Fault | None = field(default=None, kw_only=True)

    def open(self, deadline: Deadline) -> None:
        self._check(deadline)

    def close(self) -> None:
        pass

    def _check(self, deadline: Deadline) -> None:
        if deadline.expired:
            raise out_of_time(self.kind, self.name)
        if self.fault:
            raise self._error(self.fault, f"has a simulated fault: {self.fault}.")

    def _error(self, fault: Fault, problem: str) -> DeviceError:
        return DeviceError(self.kind, self.name, fault, problem)


@dataclass
class SimCamera(SimDevice):
    kind = "camera"
    settings: CameraSettings = field(default_factory=lambda: CameraSettings(driver="sim"))
    serial: str = "SIM-0001"

    @property
    def hardware_triggered(self) -> bool:
        return self.settings.trigger == "hardware"

    def grab(self, exposure: Exposure, deadline: Deadline) -> Image:
        self._check(deadline)
        usual_us = self.settings.exposure_us or GOOD_EXPOSURE_US
        time_us = (usual_us if exposure.time_us is None else exposure.time_us) * 2**exposure.ev
        gain_db = (self.settings.gain_db or 0.0) if exposure.gain_db is None else exposure.gain_db
        if not (10 <= time_us <= 10e6 and 0 <= gain_db <= 24):
            problem = f"cannot expose for {time_us:g} µs at {gain_db:g} dB. It takes 10 µs to 10 s, and 0 to 24 dB."
            raise self._error(Fault.REFUSED, problem)
        gain = time_us / GOOD_EXPOSURE_US * 10 ** (gain_db / 20)
        if self.cell.posed:
            return self.cell.posed(gain)
        if self.cell.feeder and exposure.ev == 0:
            self.cell.part = next(self.cell.feeder)
        return self.cell.photograph(gain)


@dataclass
class SimLight(SimDevice):
    kind = "light"
    settings: LightSettings = field(default_factory=lambda: LightSettings(driver="sim"))

    def __post_init__(self) -> None:
        self.close()

    def set_level(self, level: float, deadline: Deadline) -> None:
        self._check(deadline)
        if not 0 <= level <= 1:
            raise self._error(Fault.REFUSED, f"cannot be set to {level:g}. A level is 0 to 1.")
        if self.cell.light_levels[self.name] != level:
            self.cell.light_levels[self.name] = level
            deadline.wait(self.settings.settle_s, f'light "{self.name}" to settle')

    def close(self) -> None:
        self.cell.light_levels[self.name] = 0.0


@dataclass
class SimStage(SimDevice):
    """It takes its time on the cell's clock."""

    kind = "stage"
    settings: StageSettings = field(default_factory=lambda: StageSettings(driver="sim"))
    _homed: bool = False
    _stopped: threading.Event = field(default_factory=threading.Event)

    def home(self, deadline: Deadline) -> None:
        self._check(deadline)
        self._travel(0.0, deadline)
        self._homed = True

    def move_to(self, angle_deg: float, deadline: Deadline) -> None:
        self._check(deadline)
        least, greatest = self.settings.travel_deg
        if not least <= angle_deg <= greatest:
            raise self._error(Fault.REFUSED, f"cannot go to {angle_deg:g}°. It travels {least:g}° to {greatest:g}°.")
        if not self._homed:
            raise self._error(Fault.NOT_HOMED, "has not been homed. Home it first.")
        self._travel(angle_deg, deadline)

    def position_deg(self, deadline: Deadline) -> float:
        self._check(deadline)
        return self.cell.stage_deg

    def stop(self) -> None:
        self._stopped.set()

    def close(self) -> None:
        self.stop()

    def _travel(self, angle_deg: float, deadline: Deadline) -> None:
        self._stopped.clear()
        stride_deg = STAGE_SPEED_DEG_S * STAGE_TICK_S
        if self.cell.stage_deg == angle_deg:
            return
        while (left_deg := angle_deg - self.cell.stage_deg) != 0:
            self.cell.clock.sleep(STAGE_TICK_S)
            if self._stopped.is_set() or deadline.expired:
                raise self._error(Fault.STALLED, f"stopped at {self.cell.stage_deg:.1f}°, short of {angle_deg:g}°.")
            arrived = abs(left_deg) <= stride_deg
            self.cell.stage_deg = angle_deg if arrived else self.cell.stage_deg + stride_deg * left_deg / abs(left_deg)
        deadline.wait(self.settings.settle_s, "the stage to settle")


@dataclass(frozen=True)
class CellSimulator:
    """Supplies a wiring's "sim" devices from one cell."""

    cell: SimCell

    def camera(self, name: str, settings: CameraSettings) -> SimCamera:
        return SimCamera(name, self.cell, settings)

    def light(self, name: str, settings: LightSettings) -> SimLight:
        return SimLight(name, self.cell, settings)

    def stage(self, name: str, settings: StageSettings) -> SimStage:
        return SimStage(name, self.cell, settings)

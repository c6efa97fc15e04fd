"""What the station asks of a device. The simulator and every real driver keep these promises."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol, runtime_checkable

from imaging.clock import Deadline, DeadlineError
from imaging.errors import StationError
from imaging.pixels import Image


class Fault(StrEnum):
    UNPLUGGED = "unplugged"
    """The port, connection or camera is not there, or another program has it."""
    SILENT = "silent"
    """No reply, or no frame, in time. A late reply is this too."""
    GARBLED = "garbled"
    """A reply that is damaged, partial or not the one asked for."""
    REFUSED = "refused"
    """The device or a limit in the wiring said no, or a setting did not read back. Nothing is clamped."""
    STALLED = "stalled"
    """The stage reported a fault, stopped turning or ended off its target: home it after the reset. If it was only
    stopped or ran out of time, it needs no homing."""
    NOT_HOMED = "not_homed"
    """The stage was to move before it was homed."""
    BAD_FRAME = "bad_frame"
    """An incomplete frame, or a failed buffer."""
    CRASHED = "crashed"
    """The camera's process died or hung."""


class DeviceError(StationError):
    """A device failed. The next call on it tries to reconnect."""

    def __init__(self, kind: str, name: str, fault: Fault, problem: str) -> None:
        super().__init__(kind, name, fault, problem)
        self.kind, self.name, self.fault, self.problem = kind, name, fault, problem

    def __str__(self) -> str:
        return f'{self.kind.capitalize()} "{self.name}" {self.problem}'


def out_of_time(kind: str, name: str) -> DeadlineError:
    return DeadlineError(f'No time was left for {kind} "{name}". Raise the recipe\'s deadline_s.')


@dataclass(frozen=True)
class Exposure:
    """None stands for the wiring's value. `ev` doubles the time with each stop."""

    time_us: float | None = None
    gain_db: float | None = None
    ev: float = 0.0


class Device(Protocol):
    def open(self, deadline: Deadline) -> None:
        """Connect and check the device. Nothing moves."""

    def close(self) -> None:
        """Leave the device safe (dark, stopped) and let go of it. Never raises."""


@runtime_checkable
class SelfChecking(Protocol):
    """Optional. `station doctor` shows what an open device says of itself."""

    def describe(self, deadline: Deadline) -> str:
        """One line, such as its model and settings. Raises DeviceError if it answers but cannot work."""


class Camera(Device, Protocol):
    @property
    def serial(self) -> str: ...

    @property
    def hardware_triggered(self) -> bool:
        """A wire starts each frame, so the station cannot ask for a further one."""

    def grab(self, exposure: Exposure, deadline: Deadline) -> Image:
        """A complete frame, exposed after this call began, that nothing overwrites while the caller holds it.

        It is grey or BGR, and uint8 or uint16 with white at the type's largest value.
        """


class Light(Device, Protocol):
    def set_level(self, level: float, deadline: Deadline) -> None:
        """Return once the light is steady at that level, 0 to 1."""


class Stage(Device, Protocol):
    def home(self, deadline: Deadline) -> None: ...

    def move_to(self, angle_deg: float, deadline: Deadline) -> None:
        """Return once the stage has settled there."""

    def position_deg(self, deadline: Deadline) -> float: ...

    def stop(self) -> None:
        """Stop any motion. Safe to call from another thread, where it makes a move in progress raise."""

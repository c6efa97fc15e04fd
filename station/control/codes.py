"""The controller's numbers, as a PLC reads and writes them."""

from typing import TYPE_CHECKING

from drivers.protocols import DeviceError, Fault
from imaging.errors import StationError
from station.pipeline.result import Code, Reason


class State(Code):
    STARTING = 0
    """It is opening devices and teaching the recipe. Requests are refused."""
    READY = 1
    """It waits for a request."""
    BUSY = 2
    """A command is running. Only halt is taken."""
    HALTED = 3
    """It takes no pictures until command 5."""
    ERROR = 4
    """An alarm stands until command 3 succeeds."""


class Command(Code):
    RUN = 1
    """One cycle, within the recipe's `deadline_s`, after a change of recipe if register 2 asks."""
    SELECT = 2
    """Change the recipe, and take up its published revision."""
    RESET = 3
    """Reconnect the devices and, if they answer, clear the alarm. A halt stays."""
    HALT = 4
    """At once end the command in progress, stop the stage and darken the lights."""
    START = 5
    """End a halt, once the command that it cut short has let go of the devices."""
    HOME = 6
    """Home the stage. Nothing moves before this."""
    CALIBRATION_BEGIN = 7
    """Begin an automatic calibration."""
    CALIBRATION_POINT = 8
    """Take one of its points."""
    CALIBRATION_FINISH = 9
    """Fit its points, and use the result."""


class Cause(Code):
    """Why the controller answered `error` and carried on."""

    UNKNOWN_COMMAND = 100
    """Register 1 holds no command's number."""
    UNKNOWN_RECIPE = 101
    """No recipe has the id that was asked for."""
    BAD_RECIPE = 102
    """The recipe does not load, or names a device that is not wired."""
    HALTED = 103
    """The station is halted, or was halted in mid-command."""
    ALARM_ACTIVE = 104
    """Register 105 holds an alarm."""
    EXPIRED = 105
    """The pose was withdrawn before the PLC acknowledged it."""
    NO_CALIBRATION = 106
    """There are no robot coordinates to give. A recipe that only inspects needs none."""
    TIMEOUT = 107
    """The cycle used up the recipe's `deadline_s`."""
    NO_STAGE = 108
    """There is no stage to home."""
    POSE_OUT_OF_RANGE = 109
    """The pose does not fit int32."""
    NOT_CALIBRATING = 110
    """Command 8 or 9 came with no calibration begun."""
    CALIBRATION_REFUSED = 111
    """The points give no good calibration. The station's output says why."""


class StationFault(Code):
    WORKER_HUNG = 150
    """A command passed its deadline. If the heartbeat stays still, only a restart helps."""
    INTERNAL_ERROR = 151
    """A model or the station itself failed. The station's output says how."""
    STORAGE_FAILED = 152
    """The data folder cannot be written."""
    PLC_SILENT = 153
    """The PLC's heartbeat stood still."""
    PLC_LINE_LOST = 154
    """The RTU adapter was unplugged."""


_FIRST_CODES = {"camera": 200, "light": 220, "stage": 240, "robot": 260}
if TYPE_CHECKING:

    class DeviceFault(Code):
        CAMERA_UNPLUGGED = 200
else:
    DeviceFault = Code(
        "DeviceFault",
        {
            f"{kind}_{fault}".upper(): first + index
            for kind, first in _FIRST_CODES.items()
            for index, fault in enumerate(Fault)
        },
    )

# These would refuse every later part as well, so someone has to be called.
_LASTING_REFUSALS = (Reason.CAMERA_MOVED, Reason.CALIBRATION_MISMATCH, Reason.WRONG_FRAME_SIZE, Reason.MODEL_FAILED)


def device_fault(error: DeviceError) -> Code:
    return DeviceFault[f"{error.kind}_{error.fault}".upper()]


def raises_alarm(reason: Code | None) -> bool:
    return isinstance(reason, StationFault | DeviceFault) or reason in _LASTING_REFUSALS


class CommandError(StationError):
    """A command that ends in `error`, for that reason."""

    def __init__(self, reason: Code, message: str) -> None:
        super().__init__(message)
        self.reason = reason

"""The controller's numbers, as a PLC reads and writes them."""

from typing import TYPE_CHECKING

from drivers.protocols import DeviceError, Fault
from imaging.errors import StationError
from station.pipeline.result import Code, Reason


class State(Code):
    STARTING = 0
    READY = 1
    BUSY = 2
    HALTED = 3
    ERROR = 4


class Command(Code):
    RUN = 1
    SELECT = 2
    RESET = 3
    HALT = 4
    START = 5
    HOME = 6
    CALIBRATION_BEGIN = 7
    CALIBRATION_POINT = 8
    CALIBRATION_FINISH = 9


class Cause(Code):
    """Why the controller answered `error` and carried on."""

    UNKNOWN_COMMAND = 100
    UNKNOWN_RECIPE = 101
    BAD_RECIPE = 102
    HALTED = 103
    ALARM_ACTIVE = 104
    EXPIRED = 105
    NO_CALIBRATION = 106
    TIMEOUT = 107
    NO_STAGE = 108
    POSE_OUT_OF_RANGE = 109
    NOT_CALIBRATING = 110
    CALIBRATION_REFUSED = 111


class StationFault(Code):
    WORKER_HUNG = 150
    INTERNAL_ERROR = 151
    STORAGE_FAILED = 152
    PLC_SILENT = 153
    PLC_LINE_LOST = 154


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

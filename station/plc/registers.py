"""The holding registers: where everything is, and how it is packed."""

import math
import struct
from collections.abc import Sequence
from enum import IntEnum

from drivers.robot.profiles import RobotPose, WordOrder, in_order, to_registers
from station.control.calibrator import CalibrationStep
from station.control.codes import Cause
from station.control.messages import Answer, Status
from station.pipeline.result import Result, Verdict


class Reg(IntEnum):
    REQUEST_ID = 0
    """A new value other than 0 runs the command. Write it last, or in one write with the rest."""
    COMMAND = 1
    """What to do."""
    RECIPE = 2
    """A recipe's id, for commands 1 and 2. 0 keeps the active recipe."""
    ACKNOWLEDGE = 3
    """The result id that the PLC has taken. This zeroes the result block, 120-139."""
    PLC_HEARTBEAT = 4
    """Watched if the wiring sets `heartbeat_timeout_s`."""
    SERIAL = 8
    """The part's serial: ASCII, two characters a register, high byte first, up to the first zero byte."""
    ROBOT_POSE = 24
    """x and y in µm, rz in 0.001°, int32. For a camera on the arm, and for calibration."""
    ROBOT_POSE_GIVEN = 30
    """1 if 24-29 hold a pose."""
    HEARTBEAT = 100
    """It counts at 10 Hz, and stops while the cycle worker hangs."""
    STATE = 101
    """What the station is doing."""
    ACTIVE_RECIPE = 102
    """Its id."""
    REVISION = 103
    """Of the active recipe."""
    ACCEPTED = 104
    """The last request id that was accepted."""
    ALARM = 105
    """The code of the alarm's first cause, or of a failed reset. 0 with no alarm."""
    FLAGS = 106
    """Bit 0: a device is simulated, or is a folder of images. Bit 1: the exposures are done, and the part may move."""
    REFUSED = 107
    """The last request id that was refused."""
    NEXT_POSE = 108
    """The next move of an automatic calibration, in the form of 24-29."""
    POSES_LEFT = 114
    """In that calibration."""
    CALIBRATION_ERROR = 115
    """Its leave-one-out rms error in µm, once it is finished."""
    RESULT_ID = 120
    """The request that this block answers. 0 means no result."""
    VERDICT = 121
    """The answer."""
    REASON = 122
    """Why it is not a pass, or 0."""
    POSE_SOURCE = 123
    """How the pose was found. 0 means no pose, as from a recipe that only inspects."""
    POSE_INT = 124
    """x and y in µm, rz in 0.001°, int32."""
    SCORE = 130
    """The score x 10000."""
    DEFECTS = 131
    """Every defect found, once each, and allowed ones too."""
    CYCLE_MS = 132
    """From acceptance to the answer, and 65535 at most."""
    POSE_FLOAT = 134
    """x and y in mm, rz in degrees, float32."""


PLC_BLOCK = range(32)
STATION_BLOCK = range(100, 140)
SPARE = (5, 6, 7, 31)
SERIAL_REGISTERS = 16
SIMULATED, EXPOSURES_DONE = 1, 2


def read_serial(block: Sequence[int]) -> str:
    """Up to the first zero byte: PLC strings keep old characters after it."""
    data = struct.pack(f">{SERIAL_REGISTERS}H", *block[Reg.SERIAL : Reg.SERIAL + SERIAL_REGISTERS])
    return data.partition(b"\0")[0].decode("ascii", "backslashreplace")


def serial_registers(serial: str) -> list[int]:
    return list(struct.unpack(f">{SERIAL_REGISTERS}H", serial.encode("ascii").ljust(2 * SERIAL_REGISTERS, b"\0")))


def read_pose(registers: Sequence[int], order: WordOrder) -> RobotPose:
    """From three int32: µm, µm and 0.001°."""
    x_um, y_um, rz_mdeg = struct.unpack(">3i", struct.pack(">6H", *in_order(list(registers[:6]), order)))
    return x_um / 1000, y_um / 1000, rz_mdeg / 1000


def pose_registers(pose: RobotPose, order: WordOrder) -> list[int]:
    return to_registers(tuple(1000 * value for value in pose), "int32", order)


def station_block(status: Status, accepted: int, refused: int, order: WordOrder) -> list[int]:
    values: dict[int, int] = {
        Reg.HEARTBEAT: status.heartbeat % 2**16,
        Reg.STATE: status.state,
        Reg.ACTIVE_RECIPE: status.recipe.id,
        Reg.REVISION: status.recipe.revision,
        Reg.ACCEPTED: accepted,
        Reg.ALARM: status.alarm.code if status.alarm else 0,
        Reg.FLAGS: SIMULATED * status.simulated + EXPOSURES_DONE * status.exposures_done,
        Reg.REFUSED: refused,
        **(_result(status.held, order) if status.held else {}),
    }
    return [int(values.get(address, 0)) for address in STATION_BLOCK]


def _result(answer: Answer, order: WordOrder) -> dict[int, int]:
    result = answer.result
    values: dict[int, int] = {
        Reg.RESULT_ID: answer.request.request_id or 0,
        Reg.VERDICT: result.verdict,
        Reg.REASON: result.reason or 0,
        Reg.SCORE: max(0, round(10_000 * (result.score or 0))),
        Reg.DEFECTS: min(len(result.defects), 2**16 - 1),
        Reg.CYCLE_MS: min(round(answer.cycle_ms), 2**16 - 1),
    }
    try:
        return values | _poses(result, order)
    except OverflowError:
        return values | {Reg.VERDICT: Verdict.ERROR, Reg.REASON: Cause.POSE_OUT_OF_RANGE}


def _poses(result: Result, order: WordOrder) -> dict[int, int]:
    if isinstance(result, CalibrationStep):
        return {
            **dict(enumerate(pose_registers(result.next_pose or (0, 0, 0), order), Reg.NEXT_POSE)),
            Reg.POSES_LEFT: result.poses_left,
            Reg.CALIBRATION_ERROR: min(math.ceil(1000 * result.error_mm), 2**16 - 1),
        }
    if not (result.target and result.pose_source and result.verdict in (Verdict.PASS, Verdict.FAIL)):
        return {}
    pose = result.target.x_mm, result.target.y_mm, result.target.rz_deg
    return {
        Reg.POSE_SOURCE: result.pose_source,
        **dict(enumerate(pose_registers(pose, order), Reg.POSE_INT)),
        **dict(enumerate(to_registers(pose, "float32", order), Reg.POSE_FLOAT)),
    }

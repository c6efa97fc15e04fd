"""Leadshine iCL-RS stepper drives, over Modbus RTU.

The frames go through the station's own line, not pymodbus's client: that one repeats unanswered writes,
and takes a late reply for the answer to the next request.
"""

import struct
import time
from typing import Annotated, Literal

from pydantic import Field
from pymodbus.framer.base import FramerRTU

from drivers.line import Baud
from drivers.protocols import Fault
from drivers.settings import Site
from drivers.stage.base import LineStage, LineStageSettings, Status
from imaging.clock import Deadline

READ, WRITE_ONE, WRITE_MANY, EXCEPTION = 0x03, 0x06, 0x10, 0x80
PULSES_PER_TURN, STATUS, CONTROL, ALARM, TRIGGER, POSITION, PATH = 0x1, 0x1003, 0x1801, 0x2203, 0x6002, 0x602C, 0x6200
FAULT, ENABLED, RUNNING, HOMED = 0x01, 0x02, 0x04, 0x40
ABSOLUTE, GO, STOP, CLEAR_ALARM = 0x01, 0x10, 0x40, 0x1111
HOMING = {"switch": 0x20, "here": 0x21}
ALARMS = {
    0x01: "over-current",
    0x02: "over-voltage",
    0x40: "a current sensing fault",
    0x80: "a shaft locking fault",
    0x100: "an auto-tuning fault",
    0x200: "an EEPROM fault",
}


class LeadshineSettings(LineStageSettings):
    baud: Baud = 38400
    address: Annotated[int, Field(ge=1, le=247)] = 1
    """The drive's address on its line."""
    speed_rpm: Annotated[int, Field(ge=1, le=6000)] = 60
    """The motor's speed."""
    ramp_ms_per_krpm: Annotated[int, Field(ge=1, le=32767)] = 100
    """Acceleration and braking, in ms for 1000 rpm."""
    homing: Literal["switch", "here"] = "switch"
    """`"switch"` runs the homing that is stored in the drive. `"here"` calls the present position zero."""

    def build(self, name: str, site: Site) -> "LeadshineStage":
        return LeadshineStage(name, self, site)


class LeadshineStage(LineStage[LeadshineSettings]):
    def read_pulses_per_turn(self, deadline: Deadline) -> int:
        return self._read(PULSES_PER_TURN, "H", deadline)

    def read_status(self, deadline: Deadline) -> Status:
        bits, fault = self._read(STATUS, "H", deadline), ""
        if bits & FAULT:
            alarm = self._read(ALARM, "H", deadline)
            fault = f"{ALARMS.get(alarm, 'a fault')} (alarm {alarm:#x})"
        elif not bits & ENABLED:
            fault = "that its motor is not enabled"
        return Status(bool(bits & RUNNING), bool(bits & HOMED), self._read(POSITION, "i", deadline), fault)

    def start_homing(self, deadline: Deadline) -> None:
        if self._read(STATUS, "H", deadline) & FAULT:
            self._write(CONTROL, CLEAR_ALARM, deadline)
        self._write(TRIGGER, HOMING[self.settings.homing], deadline)

    def start_move(self, pulses: int, deadline: Deadline) -> None:
        # The path and its trigger go in one frame, so that an old target can never be run.
        ramp = self.settings.ramp_ms_per_krpm
        path = struct.pack(">Hi5H", ABSOLUTE, pulses, self.settings.speed_rpm, ramp, ramp, 0, GO)
        span = struct.pack(">HH", PATH, len(path) // 2)
        self._ask(WRITE_MANY, span + bytes([len(path)]) + path, span, 0, deadline)

    def send_stop(self, deadline: Deadline) -> None:
        self._write(TRIGGER, STOP, deadline, urgent=True)

    def _read(self, register: int, layout: str, deadline: Deadline) -> int:
        size = struct.calcsize(f">{layout}")
        data = self._ask(READ, struct.pack(">HH", register, size // 2), bytes([size]), size, deadline)
        return int(struct.unpack(f">{layout}", data)[0])

    def _write(self, register: int, value: int, deadline: Deadline, *, urgent: bool = False) -> None:
        body = struct.pack(">HH", register, value)
        self._ask(WRITE_ONE, body, body, 0, deadline, urgent=urgent)

    def _ask(
        self, function: int, body: bytes, echo: bytes, data_bytes: int, deadline: Deadline, *, urgent: bool = False
    ) -> bytes:
        """The data that follows `echo` in the reply."""
        head, refusal = (bytes([self.settings.address, code]) for code in (function, function | EXCEPTION))
        size = len(head + echo) + data_bytes + 2
        time.sleep(max(0.00175, 3.5 * 11 / self.settings.baud))  # the silence that parts two RTU frames
        reply = self.link.ask(
            _sealed(head + body), lambda got: len(got) >= (5 if got[:2] == refusal else size), deadline, urgent=urgent
        )
        if reply[:2] == refusal and reply == _sealed(reply[:3]):
            raise self.link.error(
                Fault.REFUSED,
                f"refused register {body[:2].hex().upper()} with Modbus exception {reply[2]}. "
                "Check that the drive is an iCL-RS, and its speed and ramp.",
            )
        if reply != _sealed(reply[: size - 2]) or not reply.startswith(head + echo):
            raise self.link.garbled(reply)
        return reply[len(head + echo) : -2]


def _sealed(frame: bytes) -> bytes:
    return frame + FramerRTU.compute_CRC(frame).to_bytes(2, "big")

"""Zaber rotary stages, over the ASCII protocol."""

import re
from typing import Annotated, NamedTuple

from pydantic import Field

from drivers.line import Baud
from drivers.protocols import Fault
from drivers.settings import Site
from drivers.stage.base import LineStage, LineStageSettings, Status
from imaging.clock import Deadline

REPLY_LINE = re.compile(rb"^[^!#\r\n].*\n", re.MULTILINE)  # lines that start with ! or # are alerts and help
UNREFERENCED = ("WR", "WH")
FAULTS = {"FD": "a disabled driver", "FE": "a limit fault", "FQ": "an encoder fault", "FS": "a stall"}


class ZaberSettings(LineStageSettings):
    baud: Baud = 115200
    address: Annotated[int, Field(ge=1, le=99)] = 1
    """The drive's address on its line."""
    axis: Annotated[int, Field(ge=1, le=9)] = 1
    """The controller's axis. It is never 0, which would move them all."""

    def build(self, name: str, site: Site) -> "ZaberStage":
        return ZaberStage(name, self, site)


class Reply(NamedTuple):
    busy: bool
    warning: str
    number: int


class ZaberStage(LineStage[ZaberSettings]):
    def read_pulses_per_turn(self, deadline: Deadline) -> int:
        return self._ask("get limit.cycle.dist", deadline).number

    def read_status(self, deadline: Deadline) -> Status:
        busy, warning, pulses = self._ask("get pos", deadline)
        fault = f"{FAULTS.get(warning, 'a fault')} ({warning})" if warning.startswith("F") else ""
        return Status(busy, warning not in UNREFERENCED, pulses, fault)

    def start_homing(self, deadline: Deadline) -> None:
        if self.read_status(deadline).fault:
            self._ask("warnings clear", deadline)
        self._ask("home", deadline)

    def start_move(self, pulses: int, deadline: Deadline) -> None:
        self._ask(f"move abs {pulses}", deadline)

    def send_stop(self, deadline: Deadline) -> None:
        self._ask("stop", deadline, urgent=True)

    def _ask(self, command: str, deadline: Deadline, *, urgent: bool = False) -> Reply:
        address, axis = self.settings.address, self.settings.axis
        received = self.link.ask(
            f"/{address} {axis} {command}\r\n".encode(), REPLY_LINE.search, deadline, urgent=urgent
        )
        line = REPLY_LINE.findall(received)[0]
        pattern = rb"@(%02d %d (OK|RJ) (IDLE|BUSY) ([A-Z-]{2}) ([\w -]+))(?::([0-9A-F]{2}))?\r?\n" % (address, axis)
        body, flag, state, warning, data, checksum = self.link.match(pattern, line).groups()
        if checksum and (sum(body) + int(checksum, 16)) & 0xFF:
            raise self.link.garbled(line)
        if flag == b"RJ":
            raise self.link.error(
                Fault.REFUSED,
                f'refused "{command}" with {data.decode()}. Check that it is homed, not parked, and within its limits.',
            )
        return Reply(state == b"BUSY", warning.decode(), int(self.link.match(rb"(-?\d+)(?: [A-Z]{2})*", data)[1]))

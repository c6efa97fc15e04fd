"""The Thorlabs ELL14 piezo rotation mount. It answers a move only when the move has ended."""

import re
from typing import Annotated

from pydantic import Field

from drivers.protocols import Fault
from drivers.settings import Site
from drivers.stage.base import POLL_S, LineStage, LineStageSettings, Status
from imaging.clock import Deadline

OK, BUSY = 0, 9
REFUSALS = {3: "an unknown command", 4: "a value out of range", 12: "a position out of range"}
FAULTS = {
    1: "a communication timeout",
    2: "a mechanical timeout",
    7: "a failed start-up",
    8: "overheating",
    10: "a sensor fault",
    11: "a motor fault",
    13: "over-current",
}
# A move that was given up on still announces its end, at any time. Such a line is passed over.
OLD_POSITIONS = rb"(?:\wPO[0-9A-F]{8}\r\n)*+"
OLD_STATUS = rb"(?:\wGS0[09]\r\n)*+"


class Ell14Settings(LineStageSettings):
    address: Annotated[int, Field(ge=0, le=15)] = 0
    """The drive's address on its line."""
    travel_deg: tuple[float, float] = (0.0, 360.0)

    def build(self, name: str, site: Site) -> "Ell14Stage":
        return Ell14Stage(name, self, site)


class Ell14Stage(LineStage[Ell14Settings]):
    wraps = True
    _move_unanswered = False

    def read_pulses_per_turn(self, deadline: Deadline) -> int:
        return self._ask(b"in", OLD_POSITIONS, rb"IN\w{22}([0-9A-F]{8})", deadline)

    def read_status(self, deadline: Deadline) -> Status:
        # It has no "homed" flag: it finds its reference by itself when power comes on.
        code = self._hear_move(deadline) if self._move_unanswered else self._status_code(b"gs", deadline)
        if code == BUSY:
            return Status(moving=True, homed=True, pulses=None)
        pulses = self._ask(b"gp", OLD_STATUS, rb"PO([0-9A-F]{8})", deadline)
        fault = "" if code == OK else f"{FAULTS.get(code, 'a fault')} (status {code})"
        return Status(moving=False, homed=True, pulses=pulses - (pulses >> 31 << 32), fault=fault)

    def start_homing(self, deadline: Deadline) -> None:
        self._start(b"ho0", deadline)

    def start_move(self, pulses: int, deadline: Deadline) -> None:
        self._start(b"ma%08X" % (pulses & 0xFFFFFFFF), deadline)

    def send_stop(self, deadline: Deadline) -> None:
        self._move_unanswered = False
        self._ask(b"st", OLD_POSITIONS, rb"GS([0-9A-F]{2})", deadline, urgent=True)

    def _start(self, command: bytes, deadline: Deadline) -> None:
        self.link.tell(self._address + command, deadline)
        self._move_unanswered = True

    def _hear_move(self, deadline: Deadline) -> int:
        reply = self.link.listen(lambda got: got.endswith(b"\r\n"), POLL_S, deadline)
        if reply is None:
            return BUSY
        found = self.link.match(OLD_STATUS + rb"(?:%s(PO[0-9A-F]{8}|GS([0-9A-F]{2}))\r\n)?" % self._address, reply)
        self._move_unanswered = not found[1]
        return self._accepted(int(found[2] or b"0", 16)) if found[1] else BUSY

    def _status_code(self, command: bytes, deadline: Deadline) -> int:
        return self._accepted(self._ask(command, OLD_POSITIONS, rb"GS([0-9A-F]{2})", deadline))

    def _accepted(self, code: int) -> int:
        if code in REFUSALS:
            raise self.link.error(Fault.REFUSED, f"refused {REFUSALS[code]}. Check travel_deg and pulses_per_turn.")
        return code

    def _ask(self, command: bytes, old: bytes, wanted: bytes, deadline: Deadline, *, urgent: bool = False) -> int:
        is_whole = re.compile(old + rb".*\r\n", re.DOTALL).fullmatch
        reply = self.link.ask(self._address + command, is_whole, deadline, urgent=urgent)
        return int(self.link.match(old + self._address + wanted + rb"\r\n" + old, reply)[1], 16)

    @property
    def _address(self) -> bytes:
        return b"%X" % self.settings.address

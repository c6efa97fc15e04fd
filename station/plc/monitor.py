"""The registers and the handshake as a person reads them. Only a new request or acknowledgement is noted."""

import struct
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

from drivers.robot.profiles import WordOrder, in_order
from station.control.codes import Cause, Command, DeviceFault, State, StationFault
from station.control.machine import Machine
from station.control.messages import Alarm, Answer, Request
from station.pipeline.result import Code, PoseSource, Reason, Verdict
from station.plc.registers import EXPOSURES_DONE, SERIAL_REGISTERS, SIMULATED, Reg, read_pose, read_serial
from station.records.times import now_us

KEPT_EXCHANGES = 200
_REASONS = (Reason, Cause, StationFault, DeviceFault)
_CODES: dict[Reg, tuple[type[Code], ...]] = {
    Reg.COMMAND: (Command,),
    Reg.STATE: (State,),
    Reg.ALARM: _REASONS,
    Reg.VERDICT: (Verdict,),
    Reg.REASON: _REASONS,
    Reg.POSE_SOURCE: (PoseSource,),
}
_POSES = (Reg.ROBOT_POSE, Reg.NEXT_POSE, Reg.POSE_INT, Reg.POSE_FLOAT)

Event = Literal["requested", "refused", "answered", "acknowledged"]


class Exchange(NamedTuple):
    time_us: int
    event: Event
    request_id: int
    words: tuple[str, ...] = ()  # the command, or the verdict and its reason
    detail: str = ""


class Register(NamedTuple):
    """One value, which may take several registers."""

    address: int
    size: int
    name: str
    value: str
    words: tuple[str, ...] = ()  # what the value means


@dataclass(frozen=True)
class Snapshot:
    registers: list[Register]
    exchanges: list[Exchange]  # newest first


class Exchanges:
    def __init__(self, machine: Machine) -> None:
        self._log: deque[Exchange] = deque(maxlen=KEPT_EXCHANGES)
        machine.listeners.append(self._hear)

    def note(self, event: Event, request: Request) -> None:
        words = _words(request.command, Command) or (str(request.command),)
        self._log.appendleft(Exchange(now_us(), event, request.request_id or 0, words, request.serial))

    def acknowledged(self, request_id: int) -> None:
        if request_id:
            self._log.appendleft(Exchange(now_us(), "acknowledged", request_id))

    def recent(self) -> list[Exchange]:
        return list(self._log.copy())

    def _hear(self, news: Answer | Alarm) -> None:
        if isinstance(news, Answer) and news.request.request_id:
            words = tuple(code.word for code in (news.result.verdict, news.result.reason) if code)
            took = f"{news.cycle_ms:.0f} ms"
            self._log.appendleft(Exchange(now_us(), "answered", news.request.request_id, words, took))


def reason_word(code: int) -> str | None:
    return next(iter(_words(code, *_REASONS)), None)


def name_registers(words: dict[int, int], order: WordOrder) -> list[Register]:
    return [_named(register, words, order) for register in Reg]


def _named(register: Reg, words: dict[int, int], order: WordOrder) -> Register:
    address, name, value = int(register), register.name.lower(), words[register]
    if register is Reg.SERIAL:
        return Register(address, SERIAL_REGISTERS, name, read_serial(list(words.values())))
    if register in _POSES:
        six = [words[address + index] for index in range(6)]
        pose = _read_floats(six, order) if register is Reg.POSE_FLOAT else read_pose(six, order)
        return Register(address, len(six), name, "{:.3f}, {:.3f}, {:.3f}".format(*pose))
    if register is Reg.FLAGS:
        flags = {"simulated": SIMULATED, "exposures_done": EXPOSURES_DONE}
        return Register(address, 1, name, str(value), tuple(word for word, bit in flags.items() if value & bit))
    meaning = _words(value, *_CODES.get(register, ())) if value or register is Reg.STATE else ()
    return Register(address, 1, name, str(value), meaning)


def _read_floats(registers: list[int], order: WordOrder) -> tuple[float, ...]:
    return struct.unpack(">3f", struct.pack(">6H", *in_order(registers, order)))


def _words(value: int, *kinds: type[Code]) -> tuple[str, ...]:
    for kind in kinds:
        with suppress(ValueError):
            return (kind(value).word,)
    return ()

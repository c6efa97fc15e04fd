"""What the HMI can have the controller do: functions that it names, and that the controller runs on its `Cell`."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from imaging.errors import StationError
from station.control.codes import Command
from station.control.messages import Alarm, Answer, Request
from station.link.roles import Role

if TYPE_CHECKING:
    from station.control.commands import Commands
    from station.control.machine import Machine
    from station.control.rig import Rig
    from station.link.lookout import Lookout
    from station.plc.handshake import Handshake
    from station.records.recorder import Recorder

Function = TypeVar("Function", bound=Callable[..., Any])
GAP_PATIENCE_S = 5.0
BUSY = "The station is busy. Try again, or halt it first."


class BusyError(StationError):
    """The request was not accepted, and will never run."""


def call(role: Role) -> Callable[[Function], Function]:
    """Let those with that role run a module's function in the controller. Its first parameter is the `Cell`."""

    def allow(function: Function) -> Function:
        vars(function)["least_role"] = role
        return function

    return allow


def least_role(function: Callable[..., Any]) -> Role:
    if (role := getattr(function, "least_role", None)) is None:
        raise StationError(f"{function!r} is not one of the controller's calls.")
    return Role(role)


@dataclass
class Cell:
    """The controller's parts."""

    machine: "Machine"
    rig: "Rig"
    commands: "Commands"
    recorder: "Recorder"
    handshake: "Handshake"
    lookout: "Lookout"

    def __post_init__(self) -> None:
        self._awaited: dict[int, Future[Answer]] = {}
        self._halts = 0
        with self.machine.changed:
            self.machine.listeners.append(self._hear)

    def ask(self, request: Request, patience_s: float = GAP_PATIENCE_S) -> Answer:
        """Submit a request at the first gap between the PLC's, and wait for its answer."""
        machine, answer, due_s = self.machine, Future[Answer](), time.monotonic() + patience_s
        with machine.changed:
            halts, self._awaited[id(request)] = self._halts, answer
            while not machine.submit(request):
                left_s = due_s - time.monotonic()
                machine.changed.wait(max(0, left_s))
                if left_s <= 0 or self._halts != halts:  # nothing that was asked before a halt may run after it
                    del self._awaited[id(request)]
                    raise BusyError(BUSY)
        return answer.result()

    def _hear(self, news: Answer | Alarm) -> None:
        if isinstance(news, Answer):
            self._halts += news.request.command == Command.HALT
            if answer := self._awaited.pop(id(news.request), None):
                answer.set_result(news)

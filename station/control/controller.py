"""The threads around the state machine: one works, one keeps time, one makes the devices safe, one teaches.

They are separate so that a worker stuck in a device delays neither a deadline's answer nor a stop.
"""

import logging
import threading
from collections.abc import Callable
from typing import Protocol

from drivers.protocols import DeviceError
from imaging.clock import Deadline, DeadlineError
from imaging.errors import StationError
from station.control.codes import Cause, CommandError, StationFault, device_fault
from station.control.machine import Machine
from station.control.messages import Task, error
from station.control.rig import MAKE_SAFE_S, Rig
from station.control.session import Chore
from station.pipeline.result import Result
from station.records.database import StorageError

TICK_S = 0.02
MIND_S = 0.1
REFRESH_S = 0.25
JOIN_S = 5.0
log = logging.getLogger(__name__)


class Work(Protocol):
    def perform(self, task: Task) -> Result: ...

    def refresh(self) -> None:
        """Get ready whatever has been published. It runs beside `perform`."""


def explain(fault: Exception) -> Result:
    """The answer to a command that raised."""
    match fault:
        case CommandError():
            return error(fault.reason, str(fault))
        case DeviceError():
            return error(device_fault(fault), str(fault))
        case DeadlineError():
            return error(Cause.TIMEOUT, str(fault))
        case StorageError():
            return error(StationFault.STORAGE_FAILED, f"{fault} Check the disk.")
        case StationError():
            return error(StationFault.INTERNAL_ERROR, str(fault))
    log.error("A command failed unexpectedly.", exc_info=fault)
    return error(StationFault.INTERNAL_ERROR, f"The station failed with {fault!r}. Please report it, with the log.")


class Controller:
    """A context in which time passes for the machine. On leaving it, the devices are safe and closed."""

    def __init__(self, machine: Machine, rig: Rig) -> None:
        self._machine, self._rig = machine, rig
        self._closing = threading.Event()
        self._threads: list[threading.Thread] = []

    @property
    def alive(self) -> bool:
        """None of its threads has died, and no command has outlived its deadline."""
        return not self._machine.hung and all(thread.is_alive() for thread in self._threads)

    def __enter__(self) -> "Controller":
        self._spawn("watchdog", self._keep_time)
        return self

    def start(self, work: Work) -> None:
        self._spawn("minder", self._mind_devices)
        self._spawn("worker", lambda: self._work(work))
        self._spawn("librarian", lambda: self._refresh(work))

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._machine.close()
        patience = Deadline.after(JOIN_S)
        for thread in self._threads:
            thread.join(patience.remaining_s)
        self._rig.close()

    def _spawn(self, name: str, loop: Callable[[], None]) -> None:
        thread = threading.Thread(target=loop, name=name, daemon=True)  # a hung one must not block exit
        thread.start()
        self._threads.append(thread)

    def _alarm(self, fault: Exception) -> None:
        result = explain(fault)
        self._machine.fault(result.reason or StationFault.INTERNAL_ERROR, result.message)

    def _keep_time(self) -> None:
        while not self._closing.wait(TICK_S):
            self._machine.tick()

    def _refresh(self, work: Work) -> None:
        while not self._closing.wait(REFRESH_S):
            try:
                work.refresh()
            except Exception as fault:
                if not self._closing.is_set():
                    self._alarm(fault)

    def _work(self, work: Work) -> None:
        machine = self._machine
        while True:
            with machine.changed:
                while not (task := machine.take()):
                    if self._closing.is_set():
                        return
                    machine.changed.wait()
            try:
                result = task.run() if isinstance(task, Chore) else work.perform(task)
            except Exception as fault:
                result = explain(fault)
            machine.finish(task, result)

    def _mind_devices(self) -> None:
        machine = self._machine
        while True:
            with machine.changed:
                if not machine.unsafe:
                    machine.changed.wait(MIND_S)
                unsafe, working, closing = machine.unsafe, machine.working, self._closing.is_set()
            try:
                if unsafe:
                    self._rig.make_safe()
                self._rig.withdraw_void_pose(Deadline.after(MAKE_SAFE_S))
            except Exception as fault:
                self._alarm(fault)
            with machine.changed:
                if unsafe and working:  # the abandoned command may yet start a move, so stop again until it returns
                    machine.changed.wait(MIND_S)
                elif unsafe:
                    machine.unsafe = False
                    machine.changed.notify_all()
            if closing and not working:
                return

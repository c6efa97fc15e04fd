"""Taking a halted station in hand, and having its worker do things. Only the worker touches the devices."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Condition
from typing import TypeVar

from drivers.protocols import DeviceError, Fault
from imaging.clock import Deadline
from imaging.errors import StationError
from station.control.codes import device_fault
from station.control.commands import Commands
from station.control.messages import Request
from station.control.session import CHORE_S, LEASE_S, Chore, ManualError, Session
from station.records.recorder import Recorder

T = TypeVar("T")

_SLIPS = (Fault.REFUSED, Fault.NOT_HOMED)  # the person asked for what cannot be, and the device is sound


@dataclass(frozen=True)
class Custody:
    """Any thread may call it, and all of its state is the machine's."""

    commands: Commands
    recorder: Recorder

    def begin(self, who: str, purpose: str = "") -> str:
        """A token for the other calls. The session lasts while it is used, and leaves the devices safe."""
        with self.lock:
            session = self.commands.machine.begin_manual(who)
            self.recorder.note_change(who, "manual control", purpose)
            session.on_end.append(lambda why: self.recorder.note_change(who, "end manual control", purpose, why))
            return session.token

    def end(self, token: str) -> None:
        with self.lock, suppress(ManualError):
            self.commands.machine.end_manual(f"It was ended by {self.session(token).who}.")

    @contextmanager
    def held(self, who: str, purpose: str) -> Iterator[str]:
        token = self.begin(who, purpose)
        try:
            yield token
        finally:
            self.end(token)

    def session(self, token: str) -> Session:
        """Each use renews the lease."""
        machine = self.commands.machine
        with self.lock:
            session = machine.session
            if session is None or session.token != token:
                raise ManualError("Manual control was taken in another window.")
            if session.ended:
                raise ManualError(session.ended)
            session.due_s = machine.clock.now_s() + LEASE_S
            return session

    def do(self, token: str, action: Callable[[Chore], T], *, moves: bool = False) -> T:
        """Have the worker do it, and wait. The lease does not run out meanwhile."""
        session = self.session(token)
        outcome: Future[T] = self._queue(session, action, moves)
        patience = Deadline.after(3 * CHORE_S)
        while not patience.expired:
            try:
                return outcome.result(LEASE_S / 4)
            except TimeoutError:
                with suppress(ManualError):
                    self.session(token)
            except CancelledError:
                break
        raise ManualError(session.ended or "The stage was stopped.")

    def deadline(self, chore: Chore) -> Deadline:
        return Deadline(chore.due_s - 1.0, self.commands.machine.clock)  # ahead of the watchdog, to name the device

    @property
    def lock(self) -> Condition:
        return self.commands.machine.changed

    def post(self, session: Session, action: Callable[[Chore], None], *, moves: bool = False) -> None:
        """Have the worker do it, and leave any problem for the session's next look."""

        def report(chore: Chore) -> None:
            try:
                action(chore)
            except StationError as error:
                session.problem = "" if chore.void.is_set() else str(error)
                raise

        self._queue(session, report, moves)

    def _queue(self, session: Session, action: Callable[[Chore], T], moves: bool) -> Future[T]:
        machine = self.commands.machine

        def guarded(chore: Chore) -> T:
            try:
                chore.proceed()
                return action(chore)
            except StationError as error:
                if chore.void.is_set():
                    raise ManualError(session.ended or "The stage was stopped.") from None
                if isinstance(error, DeviceError) and error.fault not in _SLIPS:
                    machine.fault(device_fault(error), str(error))
                raise ManualError(str(error)) from error

        chore = Chore(Request(0, who=session.who), machine.clock.now_s(), math.inf, action=guarded, moves=moves)
        with self.lock:
            self.session(session.token).add(chore)
            machine.changed.notify_all()
        return chore.outcome

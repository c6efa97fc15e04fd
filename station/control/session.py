"""A person's hold on a halted station, and the chores that the worker does for them."""

import secrets
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from imaging.errors import StationError
from recipes.schema import View
from station.control.messages import Task, done
from station.pipeline.result import Result

LEASE_S = 10.0  # a session that is not renewed for so long has lost its browser
CHORE_S = 50.0  # less than a command's deadline, since a command may have to wait for one
MAX_CHORES = 16


class ManualError(StationError):
    """Manual control is refused, or has ended."""


@dataclass(eq=False, kw_only=True)
class Chore(Task):
    """No request stands behind it, so it is never answered to the PLC, the robot or the listeners."""

    action: Callable[["Chore"], Any]
    moves: bool = False
    outcome: Future[Any] = field(default_factory=Future)

    def run(self) -> Result:
        try:
            self.outcome.set_result(self.action(self))
        except Exception as fault:
            self.outcome.set_exception(fault)
        return done()

    def abandon(self) -> None:
        self.void.set()
        self.outcome.cancel()


@dataclass(eq=False)
class Session:
    """Changed only under the machine's lock, or by its own chores."""

    who: str
    due_s: float
    token: str = field(default_factory=secrets.token_hex)
    on_end: list[Callable[[str], None]] = field(default_factory=list)  # called inside a step, so they must not wait
    ended: str = ""  # why
    levels: dict[str, float] = field(default_factory=dict)
    stage_deg: float | None = None
    problem: str = ""  # with the last chore that nobody waited for
    last_view: View | None = None
    _waiting: deque[Chore] = field(default_factory=deque)
    _taken: Chore | None = None

    @property
    def moves(self) -> list[Chore]:
        """Those that wait or are under way."""
        return [chore for chore in (self._taken, *self._waiting) if chore and chore.moves and not chore.outcome.done()]

    def add(self, chore: Chore) -> None:
        if chore.moves and self.moves:
            raise ManualError("The stage is still moving. Wait for it, or stop it.")
        if len(self._waiting) >= MAX_CHORES:
            raise ManualError("The devices are still busy. Wait for them.")
        self._waiting.append(chore)

    def take(self, now_s: float) -> Chore | None:
        while self._waiting:
            chore = self._waiting.popleft()
            if chore.outcome.set_running_or_notify_cancel():
                self._taken, chore.due_s = chore, now_s + CHORE_S
                chore.outcome.add_done_callback(self._let_go)
                return chore
        return None

    def end(self, why: str) -> None:
        self.ended = why
        for chore in (self._taken, *self._waiting):
            if chore:
                chore.abandon()
        for callback in self.on_end:
            callback(why)

    def _let_go(self, _: object) -> None:
        self._taken = None  # it may hold a frame

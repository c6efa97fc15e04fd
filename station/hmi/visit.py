"""One open page in one browser."""

import asyncio
import time
from collections.abc import Callable
from typing import ClassVar, Concatenate

from nicegui import Client, background_tasks, core

from imaging.errors import StationError
from station.control.codes import Command
from station.hmi.hub import hub, refused
from station.hmi.reasons import advice_for, name_of
from station.hmi.sessions import Caller, caller_of
from station.hmi.words import language, retell, t
from station.link.calls import Cell, least_role
from station.link.client import Arguments, Json, Value
from station.link.roles import Role

STALE_PRESS_S = 5.0
BACKLOG_S = 1.0  # for the handler of a stale event to get as far as its call, before a fresh one counts
LEAVE_S = 3.0


class Visit:
    open: ClassVar[dict[str, "Visit"]] = {}

    def __init__(self, client: Client, least: Role) -> None:
        self.client, self.least, self.hub, self.language = client, least, hub(), language.get()
        self.opened_by = caller_of(client.request)
        self._held_back_s: float | None = None
        self._dismissed = False
        self.open[client.id] = self
        client.on_delete(lambda: self.open.pop(client.id, None))

    @property
    def caller(self) -> Caller:
        """As of now: the session may have ended, or its role changed, since the page was opened."""
        if session := self.opened_by.session:
            return self.hub.sessions.find(session) or Caller()
        return self.opened_by

    @property
    def who(self) -> str:
        return self.opened_by.name or ""

    def may(self, role: Role) -> bool:
        return self.caller.may(role)

    def require(self, role: Role) -> None:
        self.caller.require(role)

    async def call(
        self,
        function: Callable[Concatenate[Cell, Arguments], Value],
        /,
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Value:
        if least_role(function) > Role.VIEWER:
            self._require_fresh()
        return await self.hub.call(self.caller, function, *arguments, **keywords)

    async def request(self, command: int, recipe_id: int = 0) -> None:
        if command != Command.HALT:
            self._require_fresh()
        if refused(row := await self.hub.request(self.caller, command, recipe_id)):
            raise StationError(f"{name_of(row['reason'])}. {advice_for(row['reason'])} ({retell(row['message'])})")

    async def audit(self, action: str, subject: str = "", note: str = "") -> None:
        await asyncio.to_thread(self.hub.changes.note, self.who, action, subject, note)

    def on_status(self, show: Callable[[Json], None]) -> None:
        """Now, and at each change."""
        show(self.hub.status)
        self.follow(self.hub.status_listeners, show)

    def follow(self, listeners: list[Callable[[Value], None]], show: Callable[[Value], None]) -> None:
        """Be among the listeners, as this page, for as long as it is open."""

        def listener(news: Value) -> None:
            before = language.set(self.language)
            try:
                if self.may(self.least):
                    with self.client:
                        show(news)
            finally:
                language.reset(before)

        listeners.append(listener)
        self.client.on_delete(lambda: listeners.remove(listener))

    def note_event(self, beat_s: object) -> None:
        """With the time of the last beat that the page had heard when it sent the event."""
        now_s = time.monotonic()
        if isinstance(beat_s, int | float) and now_s - beat_s > STALE_PRESS_S:
            self._held_back_s = now_s
        elif self._held_back_s is not None and now_s - self._held_back_s > BACKLOG_S:
            self._held_back_s = None

    def dismiss_if_outdated(self) -> None:
        if not self._dismissed and self.caller != self.opened_by:
            self._dismissed = True
            self.client.run_javascript("station.reload()")  # which leads to the sign-in, if the page needs one
            background_tasks.create(self._hang_up())

    async def _hang_up(self) -> None:
        """On a browser that did not take the hint."""
        await asyncio.sleep(LEAVE_S)
        for socket, _ in list(core.sio.manager.get_participants("/", self.client.id)):
            await core.sio.disconnect(socket)

    def _require_fresh(self) -> None:
        """A press that a broken network held back must not move anything when it comes through at last."""
        if self._held_back_s is not None:
            raise StationError(t("The connection was down when that was pressed, so nothing was done. Press it again."))

"""One open page in one browser, and the guard on all that its websocket sends."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, ClassVar, Concatenate

from nicegui import Client, background_tasks, core

from imaging.errors import StationError
from station.control.codes import Command
from station.hmi.gate import caller_of
from station.hmi.hub import hub
from station.hmi.sessions import AccessError, Caller
from station.hmi.words import language, t
from station.link.calls import Cell, least_role
from station.link.client import Arguments, Json, Value
from station.link.roles import Role

BEAT_S = 0.25
STALE_PRESS_S = 5.0
DISTRUST_S = 1.0  # for the handler of a stale event to get as far as its call
LEAVE_S = 3.0


class Visit:
    open: ClassVar[dict[str, "Visit"]] = {}

    def __init__(self, client: Client, least: Role) -> None:
        self.client, self.least, self.hub, self.language = client, least, hub(), language.get()
        self.opened_by = caller_of(client.request)
        self.distrusted_until_s = 0.0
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

    @property
    def role(self) -> Role | None:
        return self.caller.role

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

    async def request(self, command: int, recipe_id: int = 0, serial: str = "") -> Json:
        if command != Command.HALT:
            self._require_fresh()
        return await self.hub.request(self.caller, command, recipe_id, serial)

    async def audit(self, action: str, subject: str = "", note: str = "") -> None:
        await asyncio.to_thread(self.hub.changes.note, self.who, action, subject, note)

    def on_status(self, show: Callable[[Json], None]) -> None:
        """Now, and at each change."""
        show(self.hub.status)
        self.follow(self.hub.status_listeners, show)

    def on_answer(self, show: Callable[[Json], None]) -> None:
        self.follow(self.hub.answer_listeners, show)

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

    def dismiss_if_outdated(self) -> None:
        if not self._dismissed and self.caller != self.opened_by:
            self._dismissed = True
            self.client.run_javascript("location.reload()")  # which leads to the sign-in, if the page needs one
            background_tasks.create(self._hang_up())

    async def _hang_up(self) -> None:
        """On a browser that did not take the hint."""
        await asyncio.sleep(LEAVE_S)
        for socket, _ in list(core.sio.manager.get_participants("/", self.client.id)):
            await core.sio.disconnect(socket)

    def _require_fresh(self) -> None:
        """A press that a broken network held back must not move anything when it comes through at last."""
        if time.monotonic() < self.distrusted_until_s:
            raise StationError(t("The connection was down when that was pressed, so nothing was done. Press it again."))


def check_page(caller: Caller, page_id: str, uploading: bool) -> None:
    """A socket or an upload must come from whoever opened the page."""
    visit = Visit.open.get(page_id)
    caller.require(max(Role.OPERATOR if uploading else Role.VIEWER, visit.least if visit else Role.VIEWER))
    # A socket of a page that is gone may come in, to be told to load it again.
    owner = visit and (visit.opened_by.name, visit.opened_by.session)
    if (visit or uploading) and owner != (caller.name, caller.session):
        raise AccessError(t("That page was opened by someone else. Load it again."), 403)


def guard_sockets() -> None:
    """NiceGUI takes a message's word for which page it is from, and knows nothing of roles."""
    handlers = core.sio.handlers["/"]

    def guarded(handle: Callable[[str, Json], None]) -> Callable[[str, Any], None]:
        def guard(socket: str, message: Any = None) -> None:
            page_id = message.get("client_id") if isinstance(message, dict) else None
            visit = Visit.open.get(page_id) if page_id in core.sio.rooms(socket) and page_id else None
            if visit and visit.may(visit.least):
                language.set(visit.language)
                beat, now_s = message.get("beat"), time.monotonic()
                if isinstance(beat, int | float) and now_s - beat > STALE_PRESS_S:
                    visit.distrusted_until_s = now_s + DISTRUST_S
                if handle is touch:
                    visit.hub.sessions.touch(visit.opened_by.session)
                handle(socket, message)

        return guard

    def touch(socket: str, message: Json) -> None:
        """Sent when a person touches the page or types."""

    handlers.update({name: guarded(handlers[name]) for name in ("event", "javascript_response", "ack")})
    handlers["touch"] = guarded(touch)
    del handlers["log"]  # a browser's text has no place in the station's log


async def keep_beating() -> None:
    """Pages show a lost connection when these stop."""
    while True:
        hub().link.beat()
        hub().spread_status()
        for visit in list(Visit.open.values()):
            visit.dismiss_if_outdated()
        await core.sio.emit("beat", {"time": time.monotonic(), "controller": hub().link.connected})
        await asyncio.sleep(BEAT_S)

"""The pages' websockets: the guard on all that they send, and the beat that they hear."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from nicegui import core

from station.hmi.hub import hub
from station.hmi.sessions import AccessError, Caller
from station.hmi.visit import Visit
from station.hmi.words import language, t
from station.link.client import Json
from station.link.roles import Role

BEAT_S = 0.25
Handler = Callable[[str, Json], None]


def own_page(caller: Caller, page_id: str, role: Role) -> Visit | None:
    """A socket or an upload must come from whoever opened the page. None if the page is gone."""
    visit = Visit.open.get(page_id)
    caller.require(max(role, visit.least) if visit else role)
    if visit and (visit.opened_by.name, visit.opened_by.session) != (caller.name, caller.session):
        raise AccessError(t("That page was opened by someone else. Load it again."), 403)
    return visit


def guard_sockets() -> None:
    """NiceGUI takes a message's word for which page it is from, and knows nothing of roles."""
    handlers = core.sio.handlers["/"]
    handle_event: Handler = handlers["event"]

    def event(socket: str, message: Json) -> None:
        Visit.open[message["client_id"]].note_event(message.get("beat"))
        handle_event(socket, message)

    def touch(socket: str, message: Json) -> None:
        """Sent when a person touches the page or types."""
        hub().sessions.touch(Visit.open[message["client_id"]].opened_by.session)

    handlers.update(event=event, touch=touch)
    handlers.update({name: _guarded(handlers[name]) for name in ("event", "touch", "javascript_response", "ack")})
    del handlers["log"]  # a browser's text has no place in the station's log


def _guarded(handle: Handler) -> Callable[[str, Any], None]:
    def guard(socket: str, message: Any = None) -> None:
        page_id = message.get("client_id") if isinstance(message, dict) else None
        visit = Visit.open.get(page_id) if page_id in core.sio.rooms(socket) and page_id else None
        if visit and visit.may(visit.least):
            language.set(visit.language)
            handle(socket, message)

    return guard


async def keep_beating() -> None:
    """Pages show a lost connection when these stop."""
    while True:
        hub().link.beat()
        hub().spread_status()
        for visit in list(Visit.open.values()):
            visit.dismiss_if_outdated()
        await core.sio.emit("beat", {"time": time.monotonic(), "controller": hub().link.connected})
        await asyncio.sleep(BEAT_S)

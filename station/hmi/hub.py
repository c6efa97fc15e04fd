"""What every page and route shares: the link, the records and the users."""

import logging
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Concatenate

from station.control.codes import Command
from station.hmi.sessions import Caller, Sessions
from station.hmi.users import Users
from station.link import operating
from station.link.calls import Cell, least_role
from station.link.client import Arguments, Json, LinkClient, Value
from station.records.changes import Changes
from station.records.reader import Records

if TYPE_CHECKING:
    from station.wiring import Wiring

FLICKER_S = 1.5
log = logging.getLogger(__name__)


class Hub:
    current: "Hub"

    def __init__(self, wiring: "Wiring", link: LinkClient) -> None:
        self.wiring, self.link = wiring, link
        self.records = Records(wiring.data_path)
        self.changes = Changes(self.records.folder)
        self.users = Users(wiring.data_path)
        self.sessions = Sessions(self.users, 60 * wiring.hmi.idle_minutes)
        self.status_listeners: list[Callable[[Json], None]] = []
        self.answer_listeners: list[Callable[[Json], None]] = []
        self._told: Json = {}
        self._rested = "starting", float("-inf")  # the last state but busy, and when
        link.on_status, link.on_answer = self.spread_status, lambda row: _tell(self.answer_listeners, row)

    @property
    def status(self) -> Json:
        """As pages show it: a short cycle does not make the state flicker."""
        status, now_s = self.link.status, time.monotonic()
        if status.get("state") != "busy":
            self._rested = status.get("state", "starting"), now_s
        elif now_s - self._rested[1] < FLICKER_S:
            status = {**status, "state": self._rested[0]}
        return {**status, "connected": self.link.connected}

    def spread_status(self) -> None:
        if (status := self.status) != self._told:
            self._told = status
            _tell(self.status_listeners, status)

    async def call(
        self,
        caller: Caller,
        function: Callable[Concatenate[Cell, Arguments], Value],
        /,
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Value:
        caller.require(least_role(function))
        return await self.link.call(function, *arguments, **keywords)

    async def request(self, caller: Caller, command: int, recipe_id: int = 0, serial: str = "") -> Json:
        if command == Command.HALT:
            caller.require(least_role(operating.halt))
            return await self.link.insist(operating.halt, caller.name or "")
        return await self.call(caller, operating.command, command, caller.name or "", recipe_id, serial)


def hub() -> Hub:
    return Hub.current


def _tell(listeners: list[Callable[[Any], None]], news: Json) -> None:
    for listener in list(listeners):
        try:
            listener(news)
        except Exception:  # one broken page must not freeze the others
            log.exception("A page failed to show news.")


def refused(answer: Json) -> bool:
    """Whether the station would not carry a command out. A cycle that ran and ended in an error has a record."""
    return answer["verdict"] == "error" and not answer["record"]

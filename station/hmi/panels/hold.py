"""A page's manual control: taking it, keeping it while the browser is there, and showing who has it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Concatenate

from nicegui import ui

from imaging.errors import StationError
from station.control.codes import Command
from station.hmi.dialogs import confirm
from station.hmi.visit import Visit
from station.hmi.widgets import button, explain, toast
from station.hmi.words import t
from station.link import manual
from station.link.calls import Cell
from station.link.client import Arguments, Json, Value

if TYPE_CHECKING:
    from station.control.manual import ManualState

KEEP_S = 0.3


class LineButton(ui.element):
    """Halts, starts or resets, whichever the station's state allows."""

    def __init__(self, visit: Visit) -> None:
        super().__init__()
        self._visit, self.state = visit, "ready"
        with self.classes("flex-none"):
            self._buttons = {
                "ready": button(t("Halt the line"), self._halt, icon="pause"),
                "halted": button(t("Start the line"), self._start, icon="play_arrow"),
                "error": button(t("Reset the fault"), lambda: visit.request(Command.RESET), icon="restart_alt"),
            }
        visit.on_status(self._show)

    async def _halt(self) -> None:
        if await confirm(t("Halt the line? The PLC gets no poses until it is started again."), t("Halt")):
            await self._visit.request(Command.HALT)

    async def _start(self) -> None:
        if await confirm(t("Start the line? Take everything out of the cell that does not belong there."), t("Start")):
            await self._visit.request(Command.START)

    def _show(self, status: Json) -> None:
        if status.get("state") in self._buttons:  # `busy` passes, and does not say what follows it
            self.state = status["state"]
        for state, each in self._buttons.items():
            each.visible = state == self.state


class Hold:
    """It draws its words and buttons where it is made. The controller, not this, decides what is allowed."""

    def __init__(self, visit: Visit, purpose: str, *, offered: bool = True) -> None:
        """Unless it is `offered`, manual control is taken only by a press that needs it."""
        self.visit, self._purpose, self._offered = visit, purpose, offered
        self.token: str | None = None
        self.on_change: list[Callable[[], object]] = []
        self.on_taken: list[Callable[[], Awaitable[object]]] = []
        self.on_state: list[Callable[[ManualState], object]] = []
        self._taking = asyncio.Lock()
        self._words = ui.label().classes("holder")
        self._line = LineButton(visit)
        self._take = button(t("Take manual control"), self.take, icon="back_hand")
        self._end = button(t("End manual control"), self.end)
        visit.on_status(self._show)
        visit.client.on_disconnect(self.end)
        ui.timer(KEEP_S, self._keep)

    async def take(self) -> str:
        async with self._taking:
            if token := self.token:
                return token
            token = await self.visit.call(manual.begin, self.visit.who, self._purpose)
            self._become(token)
        for taken in self.on_taken:
            await taken()
        return token

    async def end(self) -> None:
        if token := self.token:
            self._become(None)
            with suppress(StationError):  # its lease runs out in any case
                await self.visit.hub.link.call(manual.end, token)

    async def do(
        self,
        function: Callable[Concatenate[Cell, str, Arguments], Value],
        /,
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Value:
        """For a press. It takes manual control first, if the page does not have it."""
        return await self.visit.call(function, await self.take(), *arguments, **keywords)

    async def _keep(self) -> None:
        if token := self.token:
            try:
                state = await self.visit.hub.call(self.visit.caller, manual.keep, token)
            except StationError as error:
                if token == self.token:
                    toast(f"{t('Manual control has ended.')} {explain(error)}", bad=True)
                    await self.end()
                return
            if state.problem:
                toast(explain(StationError(state.problem)), bad=True)
            for show in self.on_state:
                show(state)

    def _become(self, token: str | None) -> None:
        self.token = token
        self._show(self.visit.hub.status)
        for changed in self.on_change:
            changed()

    def _show(self, status: Json) -> None:
        held, other, halted = self.token is not None, status.get("manual"), self._line.state == "halted"
        self._words.classes(replace="holder held" if held else "holder muted")
        if held:
            self._words.text = t("You have manual control")
        elif other and other != self.visit.who:
            self._words.text = t("{name} has manual control", name=other)
        else:
            self._words.text = "" if halted or not self._offered else t("Needs the line halted")
        self._line.visible = not held
        self._take.visible, self._end.visible = self._offered and not held, held
        self._take.set_background_color("primary" if halted else None)

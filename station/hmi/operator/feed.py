"""What the operator's screen shows, worked out once for all browsers, and only while one is looking."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Generic, TypeVar

from nicegui import background_tasks

from imaging.errors import StationError
from station.control.codes import Command
from station.hmi.hub import hub
from station.hmi.operator import thumbnails
from station.hmi.operator.shift import Shift
from station.hmi.operator.still import Photo
from station.hmi.visit import Visit
from station.link import operating
from station.link.client import Json
from station.link.glimpse import Glimpse

News = TypeVar("News")
LARGE_PX, SMALL_PX = 912, 320
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Part:
    row: Json
    time_us: int
    photos: tuple[Photo, ...]  # the large one first

    @classmethod
    def develop(cls, glimpse: Glimpse) -> "Part":
        row, recipe, close_up = glimpse.row, glimpse.recipe, glimpse.close_up
        if not recipe or not glimpse.views:
            return cls(row, glimpse.time_us, ())
        (first, large), *others = glimpse.views.items()
        photos = [Photo.of(large, LARGE_PX, recipe, row, first, named=bool(others))]
        for view, cutout in [close_up, *others] if close_up else others:
            photos.append(Photo.of(cutout, SMALL_PX, recipe, row, view, named=view != first))
        if row["record"] and row["verdict"] != "pass":
            thumbnails.keep(row["record"], (close_up[1] if close_up else large).pixels)
        return cls(row, glimpse.time_us, tuple(photos))


@dataclass
class Feed(Generic[News]):
    """Fetches when woken, and after `period_s` anyway. Wakes within `pause_s` of a fetch count as one."""

    fetch: Callable[[], Awaitable[News]]
    pause_s: float
    period_s: float | None = None
    listeners: list[Callable[[News], None]] = field(default_factory=list)
    _woken: asyncio.Event = field(default_factory=asyncio.Event)

    def wake(self, *_: object) -> None:
        self._woken.set()

    def show_on(self, visit: Visit, show: Callable[[News], None]) -> None:
        visit.follow(self.listeners, show)
        self.wake()

    async def run(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), self.period_s)
            self._woken.clear()
            if self.listeners:
                try:
                    news = await self.fetch()
                    for listener in list(self.listeners):
                        listener(news)
                except StationError:  # the controller is silent, which the pages show by themselves
                    asyncio.get_running_loop().call_later(1, self.wake)
                except Exception:
                    log.exception("The operator's screen could not be brought up to date.")
                await asyncio.sleep(self.pause_s)


@cache
def feeds() -> tuple[Feed[Part | None], Feed[Shift]]:
    async def last_part() -> Part | None:
        glimpse = await hub().link.call(operating.last_part)
        return await asyncio.to_thread(Part.develop, glimpse) if glimpse else None

    async def shift() -> Shift:
        recipe_id = hub().status.get("recipe_id", 0)
        return await asyncio.to_thread(Shift.read, hub().records, hub().wiring.hmi.shifts, recipe_id)

    def hear(row: Json) -> None:
        if row["command"] == Command.RUN:
            parts.wake()
        asyncio.get_running_loop().call_later(0.05, shifts.wake)  # the picture goes first

    parts, shifts = Feed(last_part, pause_s=0.06), Feed(shift, pause_s=0.3, period_s=2.0)
    hub().answer_listeners.append(hear)
    background_tasks.create(parts.run())
    background_tasks.create(shifts.run())
    return parts, shifts

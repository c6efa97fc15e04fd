"""The HMI's end of the link. Its methods are for the event loop, and none of them blocks it."""

import asyncio
import itertools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from imaging.errors import StationError
from station.link.pipe import Pipe

if TYPE_CHECKING:
    from station.link.calls import Cell

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")
Json = dict[str, Any]

SILENCE_S = 1.2  # six statuses missed
PATIENCE_S = 2.0
REPLY_S = 120.0


class LinkLostError(StationError):
    def __init__(self) -> None:
        super().__init__("The controller does not answer. If that lasts, restart the station.")


class LinkClient:
    def __init__(self) -> None:
        self.status: Json = {}
        self.on_status: Callable[[], None] = lambda: None
        self.on_answer: Callable[[Json], None] = lambda row: None
        self._heard_s = float("-inf")
        self._loop: asyncio.AbstractEventLoop | None = None
        self._awaited: dict[int, asyncio.Future[Any]] = {}
        self._numbers = itertools.count()
        self._sender = ThreadPoolExecutor(1, "link")

    @property
    def connected(self) -> bool:
        return time.monotonic() - self._heard_s < SILENCE_S

    async def await_connected(self) -> bool:
        """A silence may be this process's own: at its low priority, it can be kept from reading for a while."""
        due_s = time.monotonic() + PATIENCE_S
        while not self.connected and time.monotonic() < due_s:
            await asyncio.sleep(0.02)
        return self.connected

    def open(self, pipe: Pipe) -> None:
        self._pipe, self._loop = pipe, asyncio.get_running_loop()

    def hear(self, message: tuple[Any, ...]) -> None:
        """For the thread that reads the pipe."""
        if message[0] == "status":
            self.status, self._heard_s = message[1], time.monotonic()
        if self._loop:
            self._loop.call_soon_threadsafe(self._dispatch, message)

    def beat(self) -> None:
        """Show that the event loop still turns. The controller restarts an HMI that falls silent."""
        if self.connected:
            self._sender.submit(self._pipe.send, "alive")

    async def call(
        self,
        function: Callable[Concatenate["Cell", Arguments], Value],
        /,
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Value:
        if not await self.await_connected():  # or it would lie in the pipe, and run when nobody expects it
            raise LinkLostError
        return await self.insist(function, *arguments, **keywords)

    async def insist(
        self,
        function: Callable[Concatenate["Cell", Arguments], Value],
        /,
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Value:
        """Call even a silent controller. It is for what is better done late than never."""
        number, loop = next(self._numbers), asyncio.get_running_loop()
        reply: asyncio.Future[Value] = loop.create_future()
        self._awaited[number] = reply
        try:
            async with asyncio.timeout(REPLY_S):
                await loop.run_in_executor(self._sender, self._pipe.send, "call", number, function, arguments, keywords)
                return await reply
        except (TimeoutError, EOFError):
            raise LinkLostError from None
        finally:
            del self._awaited[number]

    def _dispatch(self, message: tuple[Any, ...]) -> None:
        match message:
            case "status", _:
                self.on_status()
            case "answer", row:
                self.on_answer(row)
            case "reply", number, value, fault if (reply := self._awaited.get(number)) and not reply.done():
                if fault:
                    reply.set_exception(fault)
                else:
                    reply.set_result(value)

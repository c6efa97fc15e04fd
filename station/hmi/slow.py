"""Slow work, in other processes, so that neither the line nor any page waits for it."""

import asyncio
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar, TypeVarTuple

from nicegui import ui

from imaging.errors import StationError
from station.hmi.widgets import button
from station.hmi.words import language, t
from station.link.pipe import Pipe, spawn

Value = TypeVar("Value")
Arguments = TypeVarTuple("Arguments")
Progress = Callable[[float, str], None]

MAX_WORKERS = 3
IDLE_S = 600.0  # after which a worker gives its memory back

_turns = asyncio.Semaphore(MAX_WORKERS)
_talkers = ThreadPoolExecutor(2 * MAX_WORKERS, "slow")


@dataclass(eq=False)
class _Worker:
    process: subprocess.Popen[bytes]
    pipe: Pipe
    retirement: asyncio.TimerHandle | None = None

    def end(self) -> None:
        with suppress(ValueError):
            _idle.remove(self)
        self.process.kill()
        threading.Thread(target=self._bury, daemon=True).start()

    def _bury(self) -> None:
        self.process.wait()
        self.pipe.close()


_idle: list[_Worker] = []


async def run_slow(
    function: Callable[[*Arguments], Value], *arguments: *Arguments, on_progress: Progress | None = None
) -> Value:
    """The function must be a module's own, and its arguments and value must pickle. Cancelling ends the process."""
    loop = asyncio.get_running_loop()
    async with _turns:
        for dead in [worker for worker in _idle if worker.process.poll() is not None]:
            dead.end()
        worker = _idle.pop() if _idle else _Worker(*spawn("station.hmi.worker"))
        if worker.retirement:
            worker.retirement.cancel()
        try:
            await loop.run_in_executor(_talkers, worker.pipe.send, language.get(), function, arguments)
            while (message := await loop.run_in_executor(_talkers, worker.pipe.receive))[0] == "progress":
                if on_progress:
                    on_progress(*message[1:])
        except BaseException as error:
            worker.end()
            if isinstance(error, EOFError):
                raise StationError(t("The work ended early, perhaps for lack of memory.")) from None
            raise
        worker.retirement = loop.call_later(IDLE_S, worker.end)
        _idle.append(worker)
    outcome: tuple[Any, Value, StationError | None] = message
    if outcome[2]:
        raise outcome[2]
    return outcome[1]


async def with_progress(title: str, function: Callable[[*Arguments], Value], *arguments: *Arguments) -> Value | None:
    """`run_slow` behind a dialog. None if the work was cancelled, or its page closed."""

    def show(share: float, text: str) -> None:
        bar.props(remove="indeterminate").set_value(share)
        note.text = text

    client = ui.context.client
    with client.content, ui.dialog(value=True).props("persistent") as dialog, ui.card().classes("w-96"):
        ui.label(title).classes("heading")
        bar = ui.linear_progress(show_value=False, size="12px").props("indeterminate instant-feedback")
        note = ui.label().classes("muted")
        work = asyncio.create_task(run_slow(function, *arguments, on_progress=show))
        button(t("Cancel"), work.cancel).classes("self-end")
    client.on_delete(lambda: work.cancel())
    try:
        await asyncio.wait([work])
    finally:
        work.cancel()
        if not dialog.is_deleted:
            dialog.delete()
    return None if work.cancelled() else work.result()

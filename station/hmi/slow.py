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
from station.hmi.dialogs import sheet
from station.hmi.widgets import button
from station.hmi.words import language, t
from station.link.calls import BusyError
from station.link.pipe import Pipe, spawn

Value = TypeVar("Value")
Arguments = TypeVarTuple("Arguments")
Progress = Callable[[float, str], None]

MAX_WORKERS, MAX_WAITING = 3, 30
IDLE_S = 600.0  # after which a worker gives its memory back

_turns, _places = asyncio.Semaphore(MAX_WORKERS), asyncio.Semaphore(MAX_WORKERS + MAX_WAITING)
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
    if _places.locked():
        raise BusyError(t("Too much slow work is waiting. Try again in a minute."))
    async with _places, _turns:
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


def end_with_page(task: asyncio.Task[Any]) -> None:
    """Cancel the task if its page closes first. The page does not hold on to one that is done."""
    client = ui.context.client

    def cancel() -> None:
        task.cancel()

    client.on_delete(cancel)
    task.add_done_callback(lambda _: client.delete_handlers.remove(cancel))


async def with_progress(title: str, function: Callable[[*Arguments], Value], *arguments: *Arguments) -> Value | None:
    """`run_slow` behind a dialog. None if the work was cancelled, or its page closed."""

    def show(share: float, text: str) -> None:
        bar.props(remove="indeterminate").set_value(share)
        note.text = text

    with sheet(title, "w-96") as dialog:
        dialog.props("persistent")
        bar = ui.linear_progress(show_value=False, size="12px").props("indeterminate instant-feedback")
        note = ui.label().classes("muted")
        work = asyncio.create_task(run_slow(function, *arguments, on_progress=show))
        button(t("Cancel"), work.cancel).classes("self-end")
        end_with_page(work)
    try:
        await asyncio.wait([work])
    finally:
        work.cancel()
        if not dialog.is_deleted:
            dialog.delete()
    return None if work.cancelled() else work.result()

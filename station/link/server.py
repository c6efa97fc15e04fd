"""The controller's end of the link. Only its own threads ever wait for the HMI."""

import logging
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from imaging.errors import StationError
from station.control.messages import Alarm, Answer
from station.link.calls import BUSY, BusyError, Cell, least_role
from station.link.pipe import Pipe
from station.link.replies import failure
from station.records.times import to_text

STATUS_S = 0.2
MAX_NEWS = 256
MAX_RUNNING = 8  # of each call
log = logging.getLogger(__name__)


class LinkServer:
    """Serves one HMI process."""

    def __init__(self, cell: Cell, pipe: Pipe) -> None:
        self._cell, self._pipe = cell, pipe
        self._news: queue.Queue[Answer | Alarm] = queue.Queue(MAX_NEWS)
        self._turns: dict[Callable[..., Any], threading.Semaphore] = defaultdict(
            lambda: threading.Semaphore(MAX_RUNNING)
        )
        self._telling, self._ended = threading.Lock(), threading.Event()
        self.heard_s = time.monotonic()
        self.port: int | None = None

    def serve(self) -> None:
        """Return when the HMI has gone, or has sent what cannot be read."""
        machine = self._cell.machine
        with machine.changed:
            machine.listeners.append(self._hear)
        threading.Thread(target=self._herald, name="link-news", daemon=True).start()
        try:
            while True:
                match self._pipe.receive():
                    case "call", number, function, arguments, keywords:
                        self._begin(number, function, arguments, keywords)
                    case "listening", port:
                        self.port = port
                self.heard_s = time.monotonic()
        except EOFError:
            pass
        except Exception as error:
            log.warning("The web interface sent a damaged message: %r", error)
        finally:
            self._ended.set()
            with machine.changed:
                machine.listeners.remove(self._hear)

    def _hear(self, news: Answer | Alarm) -> None:
        with suppress(queue.Full):
            self._news.put_nowait(news)

    def _herald(self) -> None:
        with suppress(EOFError):
            while not self._ended.is_set():
                self._send_status()
                with suppress(queue.Empty):
                    if isinstance(news := self._news.get(timeout=STATUS_S), Answer):
                        self._pipe.send("answer", news.to_json())

    def _send_status(self) -> None:
        with self._telling:  # so that an older one never follows a newer
            self._pipe.send("status", self._status())

    def _status(self) -> dict[str, Any]:
        status = self._cell.machine.status
        alarm = status.alarm and {
            "code": int(status.alarm.code),
            "reason": status.alarm.code.word,
            "message": status.alarm.message,
            "time": to_text(self._cell.lookout.alarm_time_us),
        }
        return {
            "state": status.state.word,
            "recipe_id": status.recipe.id,
            "revision": status.recipe.revision,
            "alarm": alarm,
            "manual": status.manual,
            "simulated": status.simulated,
            "calibrated": self._cell.commands.library.calibration is not None,
        }

    def _begin(self, number: int, function: Callable[..., Any], arguments: Any, keywords: Any) -> None:
        turns = self._turns[function]

        def run() -> None:
            with suppress(EOFError):
                try:
                    try:
                        least_role(function)
                        value = function(self._cell, *arguments, **keywords)
                    finally:
                        turns.release()
                    self._send_status()  # whoever hears "halted" must not then read "ready"
                    self._pipe.send("reply", number, value, None)
                except Exception as fault:
                    if not isinstance(fault, StationError | EOFError):
                        log.error("A call from the web interface failed.", exc_info=fault)
                    self._pipe.send("reply", number, None, failure(fault))

        if turns.acquire(blocking=False):
            threading.Thread(target=run, name="link-call", daemon=True).start()  # a hung one must not block exit
        else:
            self._pipe.send("reply", number, None, BusyError(BUSY))

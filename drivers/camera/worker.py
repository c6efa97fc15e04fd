"""The camera's own process. Requests come pickled on stdin and replies leave on stdout; frames go through slots.

It ends when stdin closes, which happens however the station ends. If the SDK has hung, a watchdog ends it.
"""

import faulthandler
import os
import pickle
import queue
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from drivers.camera.sdk import CameraError, Listing, summary
from drivers.camera.session import Opened, Session
from drivers.camera.settings import SdkCameraSettings
from drivers.camera.slots import Slots
from drivers.protocols import Exposure, Fault
from imaging.children import take_pipes
from imaging.clock import Deadline

GRACE_S = 2.0  # past its deadline, or to let go of the camera


class Worker:
    """Each public method is a request."""

    session: Session | None = None

    def search(self, deadline: Deadline, settings: SdkCameraSettings, folder: Path) -> list[Listing]:
        return settings.load_sdk(folder).search()

    def open(
        self, deadline: Deadline, settings: SdkCameraSettings, folder: Path, slots: Slots, usual: Exposure | None
    ) -> Opened:
        self._slots = slots
        self._session = self.session = Session(settings.load_sdk(folder), settings)
        return self._session.open(usual)

    def check(self, deadline: Deadline) -> None:
        self._session.check()

    def grab(self, deadline: Deadline, exposure: Exposure, slot: int) -> tuple[tuple[int, ...], str]:
        image = self._session.grab(exposure, deadline, partial(self._slots.image, slot))
        return image.shape, image.dtype.str


def _die_in(seconds: float) -> None:
    """faulthandler's timer needs no GIL, which a hung SDK may hold. It also shows where the SDK hung."""
    faulthandler.dump_traceback_later(seconds, exit=True)


def _listen(incoming: BinaryIO, requests: "queue.SimpleQueue[Any]") -> None:
    try:
        while True:
            requests.put(pickle.load(incoming))
    except (EOFError, OSError, pickle.UnpicklingError):
        _die_in(GRACE_S)
    finally:
        requests.put(None)


def _serve(worker: Worker, incoming: BinaryIO, replies: BinaryIO) -> None:
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    listener = threading.Thread(target=_listen, args=(incoming, requests), daemon=True)
    listener.start()
    while request := requests.get():
        method, at_s, arguments = request
        deadline = Deadline(at_s)  # both processes read the same monotonic clock
        if not listener.is_alive():
            return
        _die_in(deadline.remaining_s + GRACE_S)
        try:
            reply = getattr(worker, method)(deadline, *arguments)
        except CameraError as error:
            reply = error
        except Exception as error:  # each SDK has its own exceptions, and throws any of them when a cable is pulled
            reply = CameraError.lost(error)
            if isinstance(error, ImportError):
                reply = CameraError(Fault.REFUSED, f"needs a library that does not load: {summary(error)}.")
        pickle.dump(reply, replies)
        replies.flush()
        if worker.session:
            with suppress(Exception):  # the next request meets the same fault, and reports it
                worker.session.rest()
        faulthandler.cancel_dump_traceback_later()


def main() -> None:
    incoming, replies = take_pipes()
    worker = Worker()
    with suppress(BrokenPipeError):
        _serve(worker, incoming, replies)
    _die_in(GRACE_S)
    if worker.session:
        with suppress(Exception):  # closing an unplugged camera raises, and there is no one left to tell
            worker.session.close()
    os._exit(0)  # skips the SDKs' destructors, which can hang too


if __name__ == "__main__":
    main()

"""The station's handle on one camera process."""

import logging
import pickle
import queue
import subprocess
import sys
import threading
import time
import weakref
from contextlib import suppress
from typing import Any

from numpy.typing import DTypeLike

from drivers.camera.sdk import CameraError
from drivers.camera.slots import SLOT_COUNT, Slots
from drivers.protocols import Fault
from imaging.children import start_child
from imaging.clock import Deadline
from imaging.pixels import Image

SPARE_SLOT = 0  # never lent: when the caller holds all the others, frames are copied out of this one
EXIT_S = 3.0
WORKER = "drivers.camera.worker"
MAX_LINE_BYTES = 2000
log = logging.getLogger(__name__)


class Child:
    def __init__(self, environment: dict[str, str]) -> None:
        self.slots = Slots.create()
        self._free_slots = list(range(SLOT_COUNT - 1, SPARE_SLOT, -1))
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        # The SDKs' bindings warn as they load, and crash if warnings are errors.
        environment = environment | {"PYTHONWARNINGS": "ignore"}
        self.process = start_child(WORKER, environment, stderr=subprocess.PIPE, pass_fds=self.slots.files)
        threading.Thread(target=self._log_output, name="camera-output", daemon=True).start()
        self._listener = threading.Thread(target=self._listen, name="camera-replies", daemon=True)
        self._listener.start()

    def send(self, method: str, within_s: float, *arguments: object) -> None:
        assert self.process.stdin
        with suppress(OSError, ValueError):  # it has died or been closed, and `receive` says so
            pickle.dump((method, time.monotonic() + within_s, arguments), self.process.stdin)
            self.process.stdin.flush()

    def receive(self, deadline: Deadline) -> Any:
        """Raises the camera's own CameraError, or TimeoutError."""
        try:
            reply = self._replies.get(timeout=deadline.remaining_s)
        except queue.Empty:
            raise TimeoutError from None
        if isinstance(reply, CameraError):
            raise reply
        return reply

    @property
    def has_replied(self) -> bool:
        return not self._replies.empty()

    def next_slot(self) -> int:
        return self._free_slots.pop() if self._free_slots else SPARE_SLOT

    def give_back(self, slot: int) -> None:
        if slot != SPARE_SLOT:
            self._free_slots.append(slot)

    def lend(self, slot: int, shape: tuple[int, ...], dtype: DTypeLike) -> Image:
        """The frame in a slot. The slot is not written again until the array, and every view of it, is gone."""
        image = self.slots.image(slot, shape, dtype)
        if sys.platform == "win32" and self.process.poll() is not None:  # its memory went with it, and this is blank
            raise self._died()
        if slot == SPARE_SLOT:
            return image.copy()
        weakref.finalize(image, self._free_slots.append, slot)
        return image

    def close(self, *, gently: bool) -> None:
        """Gently lets the camera go, so that it can be opened again at once. Otherwise this does not wait."""
        assert self.process.stdin
        if not gently:
            self.process.kill()
        with suppress(OSError):
            self.process.stdin.close()
        if gently:
            self._listener.join(EXIT_S)
            self.process.kill()
        self.slots.close()

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout as replies, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self._replies.put(pickle.load(replies))
        self.process.wait()
        self._replies.put(self._died())

    def _log_output(self) -> None:
        """What an SDK prints, and where it hung. The station's log then has one writer."""
        assert self.process.stderr
        with self.process.stderr as output:
            while line := output.readline(MAX_LINE_BYTES):
                if text := line.decode(errors="replace").rstrip():
                    log.warning("Camera process %d: %s", self.process.pid, text)

    def _died(self) -> CameraError:
        return CameraError(
            Fault.CRASHED,
            f"lost its process (exit status {self.process.returncode}). If it happens again, update the camera's SDK.",
        )

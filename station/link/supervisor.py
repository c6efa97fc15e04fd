"""Keeps an HMI process running beside the controller."""

import logging
import pickle
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from station.link.calls import Cell
from station.link.pipe import spawn
from station.link.server import LinkServer
from station.link.settings import HmiSettings

HMI_MODULE = "station.hmi"
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.5, 60.0
HUNG_S = 120.0  # it must outlast a start on a loaded machine
WATCH_S = 0.1
log = logging.getLogger(__name__)


class Supervisor:
    """Inside its context there is an HMI, or soon will be. Entering does not wait for it."""

    def __init__(self, cell: Cell, settings: HmiSettings, folder: Path, data: Path, wiring: object) -> None:
        self._cell, self._settings = cell, settings
        # The wiring stays packed until the HMI has printed its address, as unpacking it loads every driver.
        self._setup = folder, data, pickle.dumps(wiring)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_running, name="hmi", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()

    def _keep_running(self) -> None:
        pause_s = FIRST_PAUSE_S
        while not self._closing.is_set():
            began_s = time.monotonic()
            try:
                ending = self._run_once()
            except OSError as error:
                ending = f"could not start ({error.strerror})"
            if time.monotonic() - began_s > LONGEST_PAUSE_S:
                pause_s = FIRST_PAUSE_S
            if not self._closing.wait(pause_s):
                log.warning("The web interface %s, and is being started again. The line runs on.", ending)
            pause_s = min(2 * pause_s, LONGEST_PAUSE_S)

    def _run_once(self) -> str:
        process, pipe = spawn(HMI_MODULE)
        server = LinkServer(self._cell, pipe)

        def serve() -> None:
            with suppress(EOFError):
                pipe.send("setup", self._settings, *self._setup)
                server.serve()

        serving = threading.Thread(target=serve, name="link", daemon=True)
        serving.start()
        silent_s, heard_s = 0.0, server.heard_s
        while serving.is_alive() and silent_s < HUNG_S and not self._closing.wait(WATCH_S):
            # Counted in turns of this loop, so that a pause of the controller itself is not blamed on the HMI.
            silent_s, heard_s = (silent_s + WATCH_S if server.heard_s == heard_s else 0.0), server.heard_s
        process.kill()
        process.wait()
        serving.join()
        pipe.close()
        if server.port:  # open browsers come back to the same address
            self._settings = self._settings.model_copy(update={"port": server.port})
        return "hung" if silent_s >= HUNG_S else f"ended with status {process.returncode}"

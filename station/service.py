"""A running station: the wiring, put together."""

import gc
import logging
import queue
import sys
from contextlib import ExitStack, suppress
from typing import Any, Generic, Self, TypeVar

import station
from calibration import Calibration
from drivers.line import Trace
from drivers.robot.client import ModbusRobot
from drivers.wiring import Devices, Simulator
from imaging.errors import StationError
from station.control.calibrator import Calibrator
from station.control.commands import Commands
from station.control.controller import Controller
from station.control.journal import log_news
from station.control.library import Library
from station.control.machine import Machine
from station.control.rig import Rig
from station.link.calls import Cell
from station.link.lookout import Lookout
from station.link.supervisor import Supervisor
from station.logs import logging_to
from station.plc.handshake import Handshake
from station.plc.ledger import Ledger
from station.plc.server import ModbusServer
from station.records.folder import DataFolder
from station.records.recorder import Recorder
from station.records.revisions import Revisions
from station.wiring import Wiring

MAX_NEWS = 1000
T = TypeVar("T")
log = logging.getLogger(__name__)


class News(Generic[T]):
    """Carries answers and alarms to whoever shows them. A blocked terminal loses news; it never stops the line."""

    def __init__(self) -> None:
        self._queue: queue.Queue[T] = queue.Queue(MAX_NEWS)

    def post(self, news: T) -> None:
        with suppress(queue.Full):
            self._queue.put_nowait(news)

    def take(self) -> T:
        while True:
            with suppress(queue.Empty):
                return self._queue.get(timeout=0.2)  # on Windows, Ctrl-C cannot break an endless wait


class Station:
    """Inside its context it serves Modbus, in the state `starting` until `start` returns.

    `machine` takes requests from any other way in. Its listeners hear every answer and alarm.
    """

    def __init__(self, wiring: Wiring, simulator: Simulator | None = None, trace: Trace | None = None) -> None:
        self.wiring = wiring
        self.machine = Machine(wiring.plc.pose_ttl_s, wiring.imitated)
        self.machine.listeners.append(log_news)
        self.rig = Rig(
            Devices.build(wiring, simulator or wiring.simulator(), trace),
            {name: light.level for name, light in wiring.lights.items()},
            ModbusRobot(wiring.robot) if wiring.robot else None,
        )
        self.recorder = Recorder(DataFolder(wiring.data_path), wiring.records)
        self.scribe = Lookout(self.machine, self.recorder)
        self._ledger = Ledger(wiring.data_path / "requests.toml")
        self._handshake = Handshake(self.machine, self._ledger, wiring.plc)
        self.server = ModbusServer(self._handshake, wiring.plc)
        self._controller = Controller(self.machine, self.rig)

    def __enter__(self) -> Self:
        with ExitStack() as parts:
            parts.enter_context(self.recorder)  # first, as it refuses a second station on this data folder
            parts.enter_context(logging_to(self.wiring.data_path, "station"))
            parts.push(_log_stop)
            self._hmi = parts.enter_context(ExitStack())  # so that it is ended after the devices are safe
            parts.callback(self._ledger.close)
            parts.enter_context(self.server)
            parts.enter_context(self._controller)
            self._parts = parts.pop_all()
        return self

    def __exit__(self, *ending: Any) -> None:
        self._parts.__exit__(*ending)

    @property
    def alive(self) -> bool:
        """A PLC's request would be heard and worked on. A halted station is alive, and so is one with an alarm."""
        return self._controller.alive and self.server.alive

    def start(self, recipe_id: int | None = None) -> None:
        """Start on that recipe, or else on the one that was last active."""
        wiring, path = self.wiring, self.wiring.calibration_path
        calibration = Calibration.load(path) if path and path.exists() else None
        self.commands = Commands(
            self.machine,
            self.rig,
            Library(wiring.recipes_path, Revisions(self.recorder.changes), calibration, self.rig.check),
            Calibrator(wiring.calibrate, wiring.folder),
            self.scribe,
            memory_path=wiring.data_path / "recipe-in-use.toml",
            calibration_path=path,
        )
        self.commands.start_up(recipe_id)
        self._controller.start(self.commands)
        self.cell = Cell(self.machine, self.rig, self.commands, self.recorder, self._handshake, self.scribe)
        status = self.machine.status
        facts = {"version": station.__version__, "recipe_id": status.recipe.id, "simulated": status.simulated}
        log.info("Started, with %s.", self.server.place, extra={"event": "started", **facts})

    def take_over_process(self, recipe_id: int | None = None) -> None:
        """`start`, with the interpreter tuned for a process that runs nothing else."""
        sys.setswitchinterval(0.001)  # Modbus waits this long for the GIL, at each step of a reply
        self.start(recipe_id)
        gc.freeze()  # or a full collection walks through all of numba's objects, in mid-cycle

    def open_hmi(self) -> None:
        """After `start`. It does not wait for the HMI, which runs until the station closes."""
        wiring = self.wiring
        if wiring.hmi.enabled:
            self._hmi.enter_context(Supervisor(self.cell, wiring.hmi, wiring.folder, wiring.data_path, wiring))


def _log_stop(_kind: object, cause: BaseException | None, _trace: object) -> None:
    if isinstance(cause, Exception):
        surprise = None if isinstance(cause, StationError) else cause
        log.error("Stopped. %s", cause, exc_info=surprise, extra={"event": "stopped"})
    else:
        log.info("Stopped.", extra={"event": "stopped"})

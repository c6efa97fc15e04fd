"""The line around the demo's station: it brings the part that the active recipe is for, and takes it away after."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from drivers.sim.cell import SimCell
from drivers.sim.devices import SimCamera, SimStage
from drivers.sim.part import Part, feed
from drivers.sim.plate import Plate, feed_plates
from imaging.clock import Deadline
from recipes.folder import load_recipe
from station.control.codes import Command
from station.control.library import Loaded
from station.control.machine import COMMAND_DEADLINE_S
from station.control.messages import Alarm, Answer
from station.demo import lcm, plate
from station.service import Station
from station.wiring import Wiring

PLATE_SHARE = 0.1  # of the frame, that is bright: a plate is twice this, and a module a third
STAGE = {"driver": "sim", "settle_s": 0.02}


def commission(wiring: Wiring, cell: SimCell) -> None:
    """Write whatever is missing of both recipes and the calibration."""
    lcm.commission(wiring, cell, SimCamera.serial)
    plate.commission(wiring, cell)


def connect(station: Station, seed: int | None = None) -> None:
    """Before the station starts: home a simulated stage, and bring parts to a simulated camera."""
    devices = station.rig.devices
    if isinstance(devices.stage, SimStage):
        devices.stage.home(Deadline.after(COMMAND_DEADLINE_S))
    if cell := next((camera.cell for camera in devices.cameras.values() if isinstance(camera, SimCamera)), None):
        cell.warm_up()
        cell.feeder = Line(station, cell, seed)


class Line:
    """A cell's feeder. A part stays under the camera until a cycle is answered, so all its views are of one part."""

    def __init__(self, station: Station, cell: SimCell, seed: int | None) -> None:
        self._station, self._cell = station, cell
        self._modules, self._plates = self._upright(feed(cell.optics, seed)), feed_plates(cell.optics, seed)
        self._laid: tuple[bool, Part | Plate | None] | None = None  # whether as a plate, and what
        self._for_plates = {lcm.NAME: False, plate.NAME: True}
        station.machine.listeners.append(self._hear)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Part | Plate | None:
        library = self._station.commands.library
        plates, laid = self._is_for_plates(library.load(self._station.machine.status.recipe.id)), self._laid
        if not laid or laid[0] != plates:
            self._laid = laid = plates, next(self._plates if plates else self._modules)
        return laid[1]

    def _hear(self, news: Answer | Alarm) -> None:
        if isinstance(news, Answer) and news.request.command == Command.RUN:
            self._laid = None

    def _is_for_plates(self, loaded: Loaded) -> bool:
        """A recipe that a user has taught is for what its reference shows."""
        name = loaded.job.recipe.name
        if name not in self._for_plates:
            files = load_recipe(self._station.commands.library.revisions.folder(loaded.revision))
            greys = files.reference[::8, ::8] if files.references else None
            self._for_plates[name] = greys is None or bool(np.mean(greys > 1.5 * np.median(greys)) > PLATE_SHARE)
        return self._for_plates[name]

    def _upright(self, modules: Iterator[Part | None]) -> Iterator[Part | None]:
        """Modules are put down in view, at whatever angle the stage was left."""
        for part in modules:
            pivot, turn_deg = self._cell.optics.aim[:2], -self._cell.stage_deg
            yield part and replace(part, place=part.place.turned_about(pivot, turn_deg))

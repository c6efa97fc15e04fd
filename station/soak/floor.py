"""The soak's child process: a real station in the simulated cell, and the hands that break and mend things.

It is apart from the judge, so that its memory, its disk and its clock are its own.
"""

import pickle
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import tomlkit

from drivers.sim.cell import feeding_cell
from drivers.sim.devices import SimDevice
from drivers.sim.optics import Placement
from drivers.sim.plate import Plate
from imaging.children import take_pipes
from imaging.clock import Deadline, ManualClock
from imaging.errors import StationError
from imaging.heap import share_one_heap
from recipes.folder import RECIPE_FILE
from station.control.codes import Command
from station.control.library import find_recipes
from station.control.machine import COMMAND_DEADLINE_S
from station.control.messages import Alarm, Answer
from station.demo import lcm
from station.demo.line import STAGE, commission
from station.demo.show import true_pose
from station.records.revisions import freeze
from station.service import Station
from station.soak.computer import fill_disk
from station.soak.devices import Script, TroubledCell
from station.soak.plan import Trouble, Turn

SIZE = (1824, 1216)
RECORDS = {"max_image_gb": 0.2, "keep_passes": 20}  # so small that retention is soon at work


@dataclass(frozen=True)
class Truth:
    """What really lay under the camera, and what really happened."""

    pose: Placement | None
    flaws: tuple[str, ...] = ()  # for which a plate must be rejected
    struck: frozenset[Trouble] = frozenset()  # a planned fault may never be reached
    views: int = 1  # photographed


class Floor:
    """Its public methods are what the soak may call."""

    def __init__(self, parts: ExitStack) -> None:
        self._parts, self._published = parts, 0
        self._cell = replace(feeding_cell(SIZE, 0), feeder=None, clock=ManualClock())  # so the stage takes no time
        self._world = TroubledCell(self._cell)

    def open(self, data: Path, deadline_s: float) -> int:
        """Commission and start the station. Returns its Modbus port."""
        wiring = lcm.sim_wiring(data, stage=STAGE | {"settle_s": 0}, plc={"port": 0}, records=RECORDS)
        self._station = station = self._parts.enter_context(Station(wiring, self._world))
        commission(wiring, self._cell)
        self._drafts = find_recipes(wiring.recipes_path)
        for recipe_id in self._drafts:
            self._edit(recipe_id, deadline_s=deadline_s)
        self._cell.warm_up()
        station.machine.listeners.append(self._hear)
        station.take_over_process()
        return station.server.port

    def begin(self, turn: Turn) -> None:
        """Lay the part, and make its troubles ready."""
        self._cell.part, self._cell.rng = turn.part(self._cell.optics), turn.rng()
        if turn.troubles.get(Trouble.RECIPE_CHANGE) == "publish":
            self._publish(turn)
        self._world.script = Script(turn)
        self._world.script.fill_disk("at_request")

    def let_expose(self) -> None:
        """The camera has kept the station busy for the PLC's second request."""
        self._world.script.triggered.set()

    def mend(self) -> Truth:
        """Put right whatever is broken, once the station has written all that it can."""
        script, part = self._world.script, self._cell.part
        self.settle()
        flaws = tuple(map(str, part.faults)) if isinstance(part, Plate) else ()
        truth = Truth(true_pose(self._cell), flaws, frozenset(script.struck), script.views)
        fill_disk(False)
        for device in self._station.rig.devices:
            cast(SimDevice, device).fault = None
        script.mended.set()
        self._await_revision(script.turn.recipe_id)
        return truth

    def settle(self) -> None:
        self._station.recorder.await_written()

    def _hear(self, news: Answer | Alarm) -> None:
        if isinstance(news, Answer) and news.request.command == Command.RUN:
            self._world.script.fill_disk("at_images")

    def _publish(self, turn: Turn) -> None:
        """The station teaches it beside the cycle."""
        revisions = self._station.commands.library.revisions
        self._edit(turn.recipe_id, name=f"as of cycle {turn.number}")
        snapshot = freeze(self._drafts[turn.recipe_id])
        self._published = revisions.publish(revisions.store(snapshot, snapshot.digest()), "soak").number

    def _await_revision(self, recipe_id: int) -> None:
        patience = Deadline.after(COMMAND_DEADLINE_S)
        while self._published and self._station.commands.library.load(recipe_id).revision.number != self._published:
            if patience.expired:
                raise StationError(f"The station did not take up revision {self._published} of recipe {recipe_id}.")
            time.sleep(0.01)
        self._published = 0

    def _edit(self, recipe_id: int, **keys: object) -> None:
        path = self._drafts[recipe_id] / RECIPE_FILE
        table = tomlkit.parse(path.read_text(encoding="utf-8")).unwrap()
        path.write_text(tomlkit.dumps(table | keys), encoding="utf-8")


def main() -> None:
    """Answer calls until the soak has gone."""
    incoming, outgoing = take_pipes()
    share_one_heap()
    with ExitStack() as parts, suppress(EOFError, BrokenPipeError):
        floor = Floor(parts)
        try:
            while True:
                name, arguments = pickle.load(incoming)
                try:
                    reply = getattr(floor, name)(*arguments)
                except StationError as error:
                    reply = StationError(str(error))
                pickle.dump(reply, outgoing)
                outgoing.flush()
        finally:
            fill_disk(False)

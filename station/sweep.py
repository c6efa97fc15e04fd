"""Trying stage angles, lights and exposures on one part, to find the view that shows it best."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import tomlkit

from drivers.protocols import DeviceError, Fault
from drivers.wiring import Simulator
from imaging.clock import Deadline
from imaging.geometry import Box
from imaging.pixels import Image
from imaging.sharpness import THOROUGH_PX, Measures, measure
from recipes.schema import View
from station.control.codes import Command
from station.control.messages import Request, Task
from station.control.rig import Rig

Levels = Mapping[str, float]

FIRST_EXPOSURE_US = 10_000.0  # where the wiring names none
MAX_STOPS = 4  # either way from the first exposure
MIN_MEAN = 0.02
TIE = 0.97  # of the best clarity; one view measured twice differs by about this


@dataclass(frozen=True)
class Trial:
    view: View
    measures: Measures


@dataclass(frozen=True)
class Sweep:
    rig: Rig
    camera: str
    box: Box | None = None
    max_clipped: float = 0.005
    timeout_s: float = 60.0  # for each frame, with its move
    on_frame: Callable[[View, Image], None] = lambda view, image: None

    def run(
        self, angles_deg: Sequence[float], lightings: Sequence[Levels], exposures_us: Sequence[float], first_us: float
    ) -> Iterator[Trial]:
        """With no angles the stage stays still. With no exposures, each view's are searched from `first_us`."""
        for angle_deg in angles_deg or (None,):
            for levels in lightings:
                view = View(camera=self.camera, stage_deg=angle_deg, lights=dict(levels))
                if exposures_us:
                    yield from (self._shoot(view, exposure_us) for exposure_us in exposures_us)
                else:
                    yield from self._search(view, first_us)

    def fault(self, trial: Trial) -> str | None:
        if trial.measures.clipped > self.max_clipped:
            return "clipped"
        return "dark" if trial.measures.mean < MIN_MEAN else None

    def best(self, trials: Sequence[Trial]) -> Trial | None:
        """The clearest usable view. Of those that tie, the one with the shortest exposure."""
        usable = [trial for trial in trials if not self.fault(trial) and trial.measures.clarity > 0]
        top = max((trial.measures.clarity for trial in usable), default=0)
        tied = [trial for trial in usable if trial.measures.clarity >= TIE * top]
        return min(tied, key=lambda trial: (trial.view.exposure_us, -trial.measures.clarity), default=None)

    def _search(self, view: View, exposure_us: float) -> Iterator[Trial]:
        """Step by stops to where clipping starts, then try the half stop between."""
        yield (trial := self._shoot(view, exposure_us))
        clipped = self.fault(trial) == "clipped"
        factor = 0.5 if clipped else 2.0
        for _ in range(MAX_STOPS):
            exposure_us *= factor
            try:
                yield (trial := self._shoot(view, exposure_us))
            except DeviceError as error:
                if (error.kind, error.fault) == ("camera", Fault.REFUSED):
                    return  # the end of its range
                raise
            if (self.fault(trial) == "clipped") != clipped:
                yield self._shoot(view, round(exposure_us / math.sqrt(factor)))
                return

    def _shoot(self, view: View, exposure_us: float) -> Trial:
        view = view.model_copy(update={"exposure_us": exposure_us})
        task = Task(Request(Command.RUN), 0, math.inf)
        image = self.rig.shoot(view, task, Deadline.after(self.timeout_s)).image
        self.on_frame(view, image)
        return Trial(view, measure(image, self.box, np.iinfo(image.dtype).max, THOROUGH_PX))


def usual_lightings(levels: Levels) -> list[Levels]:
    """Each light alone at full, and all as the wiring has them."""
    alone: list[Levels] = [{other: float(other == name) for other in levels} for name in levels]
    return alone if levels in alone else [*alone, levels]


def recipe_lines(view: View) -> str:
    lights = tomlkit.inline_table()
    lights.update(view.lights)
    keys = {
        "camera": view.camera,
        "exposure_us": view.exposure_us,
        "lights": lights or None,
        "stage_deg": view.stage_deg,
    }
    return tomlkit.dumps({"views": {"main": {key: value for key, value in keys.items() if value is not None}}})


def still_simulator() -> Simulator:
    """For devices wired as "sim": a shiny plate that stays on the stage, where the demo's cell feeds a part a frame."""
    from drivers.sim.cell import plate_cell  # loads numba, which a real station can do without
    from drivers.sim.devices import CellSimulator

    return CellSimulator(plate_cell(seed=0))

"""A simulated plate of shiny steel: where it lies on the stage, its true sizes, and what is wrong with it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from drivers.sim.optics import Optics, Placement
from imaging.geometry import Point
from imaging.surface.flaws import Flaw, Floor, Hollow, Kind, Scratch

# The drawing, in millimetres about the plate's middle. u runs along its length.
LENGTH_MM, WIDTH_MM, WIDTH_TOLERANCE_MM = 60.0, 36.0, 0.1
BORE_AT, BORE_MM, BORE_TOLERANCE_MM = (-20.0, 0.0), 10.0, 0.05
SCREW_HOLE_AT, SCREW_HOLE_MM, COUNTERSINK_MM = (23.0, -10.0), 4.5, 7.0
PIN_HOLE_AT, PIN_HOLE_MM = (23.0, 5.0), 3.0
KEYED_CORNER_MM = 6.0
FACE = (-13.0, -16.0, 18.0, 16.0)  # between the holes, where the plate must be flawless: least u and v, greatest

PLAY_MM, PLAY_DEG = 1.5, 6.0  # in the stage's fixture


class Misfit(StrEnum):
    BORE = "bore"
    WIDTH = "width"
    NO_PIN_HOLE = "no_pin_hole"


@dataclass(frozen=True)
class Plate:
    """`place` is its middle, with the stage at 0°. The flaws are in the drawing's millimetres."""

    place: Placement
    width_mm: float = WIDTH_MM
    bore_mm: float = BORE_MM
    has_pin_hole: bool = True
    flaws: tuple[Flaw, ...] = ()
    seed: int = 0  # of its texture

    @property
    def pick(self) -> Placement:
        return self.place

    @property
    def faults(self) -> list[str]:
        """The truth: why it must be rejected."""
        misfits = {
            Misfit.BORE: abs(self.bore_mm - BORE_MM) > BORE_TOLERANCE_MM,
            Misfit.WIDTH: abs(self.width_mm - WIDTH_MM) > WIDTH_TOLERANCE_MM,
            Misfit.NO_PIN_HOLE: not self.has_pin_hole,
        }
        return [*(flaw.kind for flaw in self.flaws), *(misfit for misfit, holds in misfits.items() if holds)]


def random_plate(optics: Optics, rng: np.random.Generator) -> Plate:
    """A good plate, loose in the fixture. Its sizes use up to 80% of their tolerances."""
    u, v, turn, width, bore = rng.uniform(-1, 1, 5).tolist()
    place = optics.aim.moved(PLAY_MM * u, PLAY_MM * v, PLAY_DEG * turn)
    sizes_mm = WIDTH_MM + 0.8 * WIDTH_TOLERANCE_MM * width, BORE_MM + 0.8 * BORE_TOLERANCE_MM * bore
    return Plate(place, *sizes_mm, seed=int(rng.integers(2**32)))


def flawed_plate(optics: Optics, rng: np.random.Generator, fault: Kind | Misfit) -> Plate:
    plate, excess = random_plate(optics, rng), rng.uniform(1.2, 3) * float(rng.choice((-1, 1)))
    match fault:
        case Misfit.BORE:
            return replace(plate, bore_mm=BORE_MM + excess * BORE_TOLERANCE_MM)
        case Misfit.WIDTH:
            return replace(plate, width_mm=WIDTH_MM + excess * WIDTH_TOLERANCE_MM)
        case Misfit.NO_PIN_HOLE:
            return replace(plate, has_pin_hole=False)
        case _:
            return replace(plate, flaws=(_random_flaw(rng, fault),))


def feed_plates(optics: Optics, seed: int | None = None) -> Iterator[Plate]:
    """Plates without end. Every 25 hold two each with a scratch, a dent and a pit, and one with each misfit."""
    rng = np.random.default_rng(seed)
    faults: list[Kind | Misfit] = [*Kind, *Kind, *Misfit]
    while True:
        troubles = dict(zip((1, 4, 6, 9, 12, 15, 17, 20, 23), rng.permutation(len(faults)), strict=True))
        for turn in range(25):
            yield flawed_plate(optics, rng, faults[troubles[turn]]) if turn in troubles else random_plate(optics, rng)


def _random_flaw(rng: np.random.Generator, kind: Kind) -> Flaw:
    """At any heading, and wholly on the face."""
    heading_deg, slope = rng.uniform(0, 360), rng.uniform(0.2, 0.3)
    flaw: Flaw
    if kind is Kind.SCRATCH:
        floor = list(Floor)[rng.integers(len(Floor))]
        length_mm, width_mm, bow = rng.uniform((2.5, 0.2, -0.03), (9, 0.4, 0.03)).tolist()
        flaw = Scratch((0, 0), heading_deg, length_mm, width_mm, slope, floor, bow)
    else:
        radius_mm = rng.uniform(0.35, 0.6) if kind is Kind.DENT else rng.uniform(0.15, 0.22)
        flaw = Hollow(kind, (0, 0), heading_deg, radius_mm, slope, stretch=rng.uniform(3, 3.8))
    border_mm = math.ceil(flaw.reach)
    centre: Point = tuple(rng.uniform(np.add(FACE[:2], border_mm), np.subtract(FACE[2:], border_mm)).tolist())
    return replace(flaw, centre=centre)

"""What goes wrong in each cycle. It follows from the seed and the cycle's number alone, so it can be repeated."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import lru_cache

import numpy as np

from drivers.sim.optics import Optics
from drivers.sim.part import Part, random_part
from drivers.sim.plate import Misfit, Plate, flawed_plate, random_plate
from imaging.badlight import BadLight
from imaging.surface import flaws
from station.demo import lcm, plate

ROUND, PLATES_A_ROUND = 100, 10
BAD_PLATE_SHARE, ACKNOWLEDGED_SHARE = 0.35, 0.8
PLATE_WEIGHT = 5  # plates are few, and have more steps in which to fail


class Trouble(StrEnum):
    BAD_LIGHT = "bad_light"
    MISSING_PART = "missing_part"
    CAMERA_LOSS = "camera_loss"
    SILENT_LIGHT = "silent_light"
    STALLED_STAGE = "stalled_stage"
    PLC_RECONNECT = "plc_reconnect"
    BUSY_TRIGGER = "busy_trigger"
    STRAY_CLIENTS = "stray_clients"
    RECIPE_CHANGE = "recipe_change"
    FULL_DISK = "full_disk"
    CLOCK_STEP = "clock_step"


# How many of each a round holds, and the ways that take turns. A batch of plates adds a change of recipe at each end.
DECK: dict[Trouble, tuple[int, tuple[str, ...]]] = {
    Trouble.MISSING_PART: (4, ("absent", "torn")),
    Trouble.BAD_LIGHT: (12, tuple(BadLight)),
    Trouble.CAMERA_LOSS: (2, ("hung", *2 * ("unplugged", "silent", "bad_frame", "crashed"))),  # a hang takes long
    Trouble.SILENT_LIGHT: (2, ("no_reply", "dark")),
    Trouble.STALLED_STAGE: (2, ("reported", "unreported")),
    Trouble.FULL_DISK: (3, ("at_request", "at_record", "at_images")),
    Trouble.CLOCK_STEP: (2, ("hour_back", "years_on", "to_1970", "hour_on", "set_right")),
    Trouble.PLC_RECONNECT: (4, ("mid_frame", "reply_lost", "while_busy", "after_answer")),
    Trouble.BUSY_TRIGGER: (4, ("run", "select", "home", "reset")),
    Trouble.STRAY_CLIENTS: (1, ("idle", "junk")),
    Trouble.RECIPE_CHANGE: (1, ("publish", "unknown")),
}
_CLASHES = {
    Trouble.BAD_LIGHT: {Trouble.MISSING_PART},
    Trouble.STALLED_STAGE: {Trouble.MISSING_PART},
    Trouble.BUSY_TRIGGER: {Trouble.FULL_DISK, Trouble.SILENT_LIGHT},  # they can end the cycle before the trigger
}


@dataclass(frozen=True)
class Turn:
    """One cycle's part and troubles, each with its way. A device fails once it has given `good_frames`."""

    seed: int
    number: int
    recipe_id: int = lcm.RECIPE_ID
    troubles: dict[Trouble, str] = field(default_factory=dict)
    good_frames: int = 0
    acknowledged: bool = True

    @property
    def serial(self) -> str:
        return f"SOAK{self.number:08}"

    @property
    def of_plate(self) -> bool:
        return self.recipe_id == plate.RECIPE_ID

    def rng(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.number, 1])

    def part(self, optics: Optics) -> Part | Plate | None:
        rng, missing, light = self.rng(), self.troubles.get(Trouble.MISSING_PART), self.troubles.get(Trouble.BAD_LIGHT)
        if missing == "absent":
            return None
        if not self.of_plate:
            return replace(random_part(optics, rng), torn=bool(missing), bad_light=BadLight(light) if light else None)
        if rng.random() >= BAD_PLATE_SHARE:
            return random_plate(optics, rng)
        faults: list[flaws.Kind | Misfit] = [*flaws.Kind, *Misfit]
        return flawed_plate(optics, rng, faults[rng.integers(len(faults))])


def turn(seed: int, number: int) -> Turn:
    """Cycles count from 1."""
    return _deal(seed, (number - 1) // ROUND)[(number - 1) % ROUND]


@lru_cache(maxsize=1)
def _deal(seed: int, round_index: int) -> list[Turn]:
    """Each trouble is dealt by itself, so some cycles get several."""
    rng = np.random.default_rng([seed, round_index])
    first_plate = int(rng.integers(1, ROUND - PLATES_A_ROUND))
    plates = range(first_plate, first_plate + PLATES_A_ROUND)
    hands: list[dict[Trouble, str]] = [{} for _ in range(ROUND)]
    for slot, way in zip((plates.start, plates.stop), rng.permutation(["select", "with_cycle"]), strict=True):
        hands[slot][Trouble.RECIPE_CHANGE] = str(way)
    for trouble, (count, ways) in DECK.items():
        for dealt in range(round_index * count, (round_index + 1) * count):
            way = str(ways[dealt % len(ways)])
            odds = np.array([_odds(trouble, way, slot in plates, hand) for slot, hand in enumerate(hands)])
            hands[rng.choice(ROUND, p=odds / odds.sum())][trouble] = way
    turns = []
    for slot, hand in enumerate(hands):
        good_frames = int(rng.integers(len(plate.STAGE_DEG))) if slot in plates else int(Trouble.BAD_LIGHT in hand)
        number, recipe_id = round_index * ROUND + slot + 1, plate.RECIPE_ID if slot in plates else lcm.RECIPE_ID
        turns.append(Turn(seed, number, recipe_id, hand, good_frames, rng.random() < ACKNOWLEDGED_SHARE))
    return turns


def _odds(trouble: Trouble, way: str, of_plate: bool, hand: dict[Trouble, str]) -> int:
    if hand.keys() & {trouble, *_CLASHES.get(trouble, ())}:
        return 0
    if trouble is Trouble.BAD_LIGHT or way == "torn":
        return not of_plate
    if trouble is Trouble.STALLED_STAGE:
        return of_plate
    return PLATE_WEIGHT if of_plate and trouble in (Trouble.CAMERA_LOSS, Trouble.SILENT_LIGHT) else 1

"""From the matcher's pose in the image to the part's place on the table.

The matcher moves and turns a template rigidly. A tilted camera or a distorting lens also stretches the part, by up
to a percent and differently at each place, and that pulls the match by as much as a pixel. So the last level is
measured once more, with each of its tiles where the calibration says a rigid part puts it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from calibration import Calibration
from calibration.points import P, Points, turn, xy
from imaging.geometry import Point, Pose
from imaging.pixels import Image
from recipes.locating import Level
from station.matching.witness import Witness
from station.pipeline.gripper import Part
from station.pipeline.result import Uncertainty
from station.pipeline.verify import SIGMAS, supported

NEGLIGIBLE_PX = 0.1  # a smaller stretch is only counted in the budget
WORSE = 1.5  # a second measurement this much less certain than the first is not taken


class Placed(NamedTuple):
    part: Part  # in the calibration's coordinates
    match_mm: float


class _Patch(NamedTuple):
    """The calibration around one pixel."""

    at_mm: complex
    rigid: complex  # the turn and scale nearest to it, once any mirroring is undone


class Placer:
    def __init__(
        self, calibration: Calibration, above_mm: float, level: Level, pick: Point, witness: Witness | None
    ) -> None:
        self._calibration, self._above_mm, self._witness = calibration, above_mm, witness
        self._scales = level.scale_range[0] != level.scale_range[1]
        # The matcher measures the level's centre. From there the pick point is a fixed distance in millimetres,
        # which is not a fixed distance in pixels.
        centre = complex(*level.box.centre)
        self._to_pick_px = complex(*pick) - centre
        self._taught = self._patch(centre)
        heading = self._handed(self._taught.rigid / abs(self._taught.rigid))
        self.reference = Part(calibration.to_mm(complex(*pick), above_mm), heading)
        self._to_pick_mm = (self.reference.pick_mm - self._taught.at_mm) / heading
        if witness:
            self._tiles_px: Points = witness.tiles.centres @ np.array([1, 1j])
            self._tiles_mm = (calibration.to_mm(centre + self._tiles_px, above_mm) - self._taught.at_mm) / heading

    def anchor(self, pick: Pose) -> Pose:
        """The pose that was measured."""
        return pick.moved(*xy(-self._to_pick_px))

    def place(self, anchor: Pose, uncertainty: Uncertainty, image: Image) -> Placed:
        error_px = uncertainty.px
        if self._witness:
            anchor, error_px = self._measured_again(self._witness, anchor, error_px, image)
        here, heading, size = self._lie(anchor)
        return Placed(Part(here.at_mm + heading * size * self._to_pick_mm, heading), error_px * abs(here.rigid))

    def _lie(self, anchor: Pose) -> tuple[_Patch, complex, float]:
        """The part's place, its heading, and its size over the reference's."""
        here = self._patch(complex(anchor.x, anchor.y))
        heading = self._handed(here.rigid / abs(here.rigid) * turn(-anchor.angle_deg))
        return here, heading, anchor.scale * abs(here.rigid / self._taught.rigid) if self._scales else 1.0

    def _measured_again(self, witness: Witness, anchor: Pose, error_px: float, image: Image) -> tuple[Pose, float]:
        here, heading, size = self._lie(anchor)
        centre, axis = complex(anchor.x, anchor.y), anchor.scale * turn(-anchor.angle_deg)
        wanted_mm, tiles_px = here.at_mm + heading * size * self._tiles_mm, self._tiles_px
        for _ in range(2):
            miss_mm = wanted_mm - self._calibration.to_mm(centre + axis * tiles_px, self._above_mm)
            tiles_px = tiles_px + self._handed(miss_mm) / (here.rigid * axis)
        stretch_px = float(abs(tiles_px - self._tiles_px).max())
        pull_px = stretch_px * (1 + abs(self._to_pick_px) / witness.rim_px)
        if pull_px > NEGLIGIBLE_PX:
            centres = np.stack([tiles_px.real, tiles_px.imag], axis=1)
            evidence = replace(witness, tiles=witness.tiles._replace(centres=centres)).examine([image], anchor)
            again_px = SIGMAS * evidence.sigma_px(evidence.pose.to_image(*xy(self._to_pick_px)))
            # The pose may have come from another exposure, and this frame may show too little.
            if supported(evidence) and again_px <= WORSE * error_px + NEGLIGIBLE_PX:
                return evidence.pose, again_px
        return anchor, error_px + pull_px

    def _patch(self, pixel: complex) -> _Patch:
        at_mm, right, down = self._calibration.local(pixel, self._above_mm)
        return _Patch(at_mm, (self._handed(right) - 1j * self._handed(down)) / 2)

    def _handed(self, step: P) -> P:
        return step.conjugate() if self._calibration.mirrored else step

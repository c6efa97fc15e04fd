"""Further exposures of a part, taken once each, and checked against the place where the part was first seen."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING

import numpy as np

from imaging.clock import Deadline
from imaging.geometry import Box, Pose
from imaging.pixels import Image, at_depth_of, to_grey, white_level
from models.fusion import estimate_shift
from station.pipeline.examine import cross_examine
from station.pipeline.frames import FrameSource, Shot
from station.pipeline.proposals import by_local_contrast
from station.pipeline.verify import Miss, supported

if TYPE_CHECKING:
    from station.pipeline.job import Job

RESERVE_S = 0.05  # for a step to finish, and the answer to go out


class Sighting(Enum):
    SAME = auto()
    MOVED = auto()
    UNCLEAR = auto()


@dataclass
class Exposures:
    job: "Job"
    first: Image
    source: FrameSource
    deadline: Deadline
    slowest_take_s: float
    _taken: dict[float, Image | None] = field(default_factory=dict)
    _sightings: dict[tuple[int, Pose | None], Sighting] = field(default_factory=dict)

    def likeliest_first(self, region: Box | None) -> list[float]:
        """The recipe's other exposures: the darker first if the region is clipped, else the brighter."""
        x, y, width, height = region or Box(0, 0, *self.job.size)
        step = max(1, min(width, height) // 100)
        pixels = self.first[max(0, y) : max(1, y + height) : step, max(0, x) : max(1, x + width) : step]
        clipped = np.count_nonzero(pixels >= 0.99 * white_level(pixels)) > 0.01 * pixels.size
        return sorted(self.job.recipe.locating.recovery.exposures_ev, key=lambda ev: (ev > 0) == clipped)

    def take(self, ev: float) -> Image | None:
        """None if the source cannot give it, or not in time."""
        if ev not in self._taken and self.deadline.remaining_s > 1.5 * self.slowest_take_s + RESERVE_S:
            began = self.deadline.clock.now_s()
            frame = self.source.take(Shot(ev=ev), self.deadline)
            self.slowest_take_s = max(self.slowest_take_s, self.deadline.clock.now_s() - began)
            fits = frame and frame.image.shape[:2] == self.first.shape
            self._taken[ev] = at_depth_of(to_grey(frame.image), self.first) if frame and fits else None
        return self._taken.get(ev)

    def sighting(self, image: Image, seen_at: Pose | None) -> Sighting:
        """Whether the first level lies in this exposure where it was seen; failing that, where the first has it."""
        if (key := (id(image), seen_at)) not in self._sightings:  # every exposure is held for the whole cycle
            self._sightings[key] = self._sight(image, seen_at)
        return self._sightings[key]

    def _sight(self, image: Image, seen_at: Pose | None) -> Sighting:
        if seen_at is None:
            shift = estimate_shift(self.first, image)
            return Sighting.UNCLEAR if shift is None else Sighting.SAME if shift.distance_px < 1 else Sighting.MOVED
        level, tolerance = self.job.levels[0], self.job.tolerance
        evidence = level.witness.examine([image], seen_at)
        pose = evidence.pose
        if not supported(evidence) or evidence.edges_to_spare(1) <= 0:
            area = level.area(None)
            found = cross_examine(level, area, by_local_contrast(level, area, image), [image], tolerance)
            if isinstance(found, Miss):
                return Sighting.UNCLEAR
            pose = min((reading.pose for reading in found), key=lambda other: level.apart_px(seen_at, other))
        # The same judge on both frames, so that its own bias cancels.
        before = level.witness.examine([self.first], seen_at)
        moved_px = level.apart_px(before.pose if supported(before) else seen_at, pose)
        return Sighting.SAME if moved_px <= tolerance.px / 2 + 0.1 * level.witness.factor else Sighting.MOVED

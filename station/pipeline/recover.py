"""The recovery ladder: cheaper steps first, each checked on measured pixels, until one works or time runs out."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from imaging.geometry import Pose
from imaging.pixels import Image
from recipes.locating import Step
from station.pipeline.chain import Chain, follow
from station.pipeline.direct import follow_directly
from station.pipeline.examine import cross_examine
from station.pipeline.exposures import RESERVE_S, Exposures, Sighting
from station.pipeline.level import SearchArea, TaughtLevel
from station.pipeline.proposals import by_fusion, by_local_contrast, by_restoration
from station.pipeline.result import PoseSource, Reason, Refusal, StepResult
from station.pipeline.verify import Miss, Reading

Proposer = Callable[[TaughtLevel, SearchArea], list[Pose]]
Attempts = Iterator[tuple[str, Chain]]

_SOURCES = {
    Step.ROBUST: PoseSource.ROBUST,
    Step.RESTORE: PoseSource.RESTORED,
    Step.REEXPOSE: PoseSource.REEXPOSED,
    Step.FUSE: PoseSource.FUSED,
}
_TRUSTED_SCORE = 0.9  # a weaker direct match may itself have been misled by the light, so it is read again
_NEARBY_PX = 32


class Recovery:
    """One cycle's climb, after the `direct` reading. `tried` is the account of it."""

    def __init__(self, exposures: Exposures, direct: Chain) -> None:
        self._exposures, self._job, self._image, self._direct = exposures, exposures.job, exposures.first, direct
        weak = (index for index, reading in enumerate(direct.readings) if reading.score < _TRUSTED_SCORE)
        self._trusted = self._short_of_last(direct.first(next(weak, len(direct.readings))))
        self._furthest = direct
        self.tried: list[StepResult] = []

    def climb(self, steps: Sequence[Step], most_steps: int | None) -> tuple[Chain, PoseSource]:
        """The first whole chain and its source, or else the chain that best says why there is none."""
        rungs = {
            Step.ROBUST: self._robust,
            Step.RESTORE: self._restore,
            Step.REEXPOSE: self._reexpose,
            Step.FUSE: self._fuse,
        }
        for step in steps:
            attempts = rungs[step]()
            while self._exposures.deadline.remaining_s > RESERVE_S and len(self.tried) != most_steps:
                level, began = self._level_in_doubt(), time.perf_counter()
                if (attempt := next(attempts, None)) is None:
                    break
                label, chain = attempt
                outcome = chain.miss.refusal.reason.word if chain.miss else "found"
                self.tried.append(StepResult(level.name, label, outcome, round(1e3 * (time.perf_counter() - began), 3)))
                if chain.miss is None or chain.miss.final:
                    return chain, _SOURCES[step]
                if len(chain.readings) > len(self._furthest.readings):
                    self._furthest = chain
        return self._furthest, PoseSource.DIRECT

    def _robust(self) -> Attempts:
        yield Step.ROBUST.value, self._robustly(self._image)

    def _restore(self) -> Attempts:
        start = self._short_of_last(self._furthest)
        if (restorer := self._job.restorer) and start.readings:
            yield (
                Step.RESTORE.value,
                self._follow(
                    start, [self._image], lambda level, area: by_restoration(level, area, self._image, restorer)
                ),
            )

    def _reexpose(self) -> Attempts:
        level = self._level_in_doubt()
        region = level.area(self._short_of_last(self._furthest).pose).bounds(level.rim_px / 2)
        for ev in self._exposures.likeliest_first(region):
            if (image := self._exposures.take(ev)) is None:
                continue
            # With no level in hand, nothing of another frame can be mixed with this one.
            sighting = self._exposures.sighting(image, self._anchor) if self._anchor else Sighting.SAME
            chain = self._afresh(image) if sighting is Sighting.SAME else self._unusable(sighting)
            yield f"{Step.REEXPOSE} {ev:+g} EV", chain

    def _fuse(self) -> Attempts:
        taken = [self._exposures.take(ev) for ev in self._job.recipe.locating.recovery.exposures_ev]
        if not (fuser := self._job.fuser) or all(image is None for image in taken):
            return
        anchor = self._anchor
        seen = [
            (image, self._exposures.sighting(image, anchor)) for image in (self._image, *taken) if image is not None
        ]
        images = [image for image, sighting in seen if sighting is Sighting.SAME]
        if any(sighting is Sighting.MOVED for _, sighting in seen):
            yield Step.FUSE.value, self._unusable(Sighting.MOVED)
        elif len(images) < 2:
            yield Step.FUSE.value, self._unusable(Sighting.UNCLEAR)
        else:

            def propose(level: TaughtLevel, area: SearchArea) -> list[Pose]:
                if level.first and anchor:
                    area = replace(area, expected=replace(area.expected, x=anchor.x, y=anchor.y), margin_px=_NEARBY_PX)
                return by_fusion(level, area, images, fuser)

            yield Step.FUSE.value, self._follow(self._trusted, images, propose)

    def _afresh(self, image: Image) -> Chain:
        chain = follow_directly(self._job.levels, self._trusted, image, self._job.tolerance)
        return self._robustly(image) if chain.miss and not chain.miss.final else chain

    def _robustly(self, image: Image) -> Chain:
        return self._follow(self._trusted, [image], lambda level, area: by_local_contrast(level, area, image))

    def _follow(self, start: Chain, images: Sequence[Image], propose: Proposer) -> Chain:
        direct, job = self._direct, self._job

        def read(level: TaughtLevel, area: SearchArea) -> list[Reading] | Miss:
            index = job.levels.index(level)
            known = [*direct.readings, direct.miss and direct.miss.best][index : index + 1]
            guesses = [*propose(level, area), *(reading.pose for reading in known if reading)]
            outcome = cross_examine(level, area, guesses, images, job.tolerance)
            if isinstance(outcome, Miss) and not level.last and index < len(direct.readings):
                return [direct.readings[index]]  # the last level still has to prove itself
            return outcome

        return follow(job.levels, start, read, job.tolerance)

    @property
    def _anchor(self) -> Pose | None:
        return self._furthest.readings[0].pose if self._furthest.readings else None

    def _short_of_last(self, chain: Chain) -> Chain:
        return chain.first(min(len(chain.readings), len(self._job.levels) - 1))

    def _level_in_doubt(self) -> TaughtLevel:
        return self._job.levels[len(self._short_of_last(self._furthest).readings)]

    def _unusable(self, sighting: Sighting) -> Chain:
        if sighting is Sighting.MOVED:
            refusal = Refusal(Reason.PART_MOVED, "The part moved between exposures. Let it settle before the trigger.")
        else:
            refusal = Refusal(Reason.UNVERIFIED, "Another exposure does not show that the part is where it was.")
        return Chain((), self._furthest.ms[:1], Miss(refusal, final=sighting is Sighting.MOVED))

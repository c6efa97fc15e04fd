"""Choosing among guesses on measured pixels alone."""

from collections.abc import Sequence
from dataclasses import replace

from imaging.geometry import Pose
from imaging.pixels import Image
from station.matching.witness import Evidence
from station.pipeline.level import SearchArea, TaughtLevel
from station.pipeline.result import Reason, Refusal
from station.pipeline.verify import (
    LACKING_WEIGHT,
    Miss,
    Reading,
    Tolerance,
    ambiguous,
    cut_off,
    out_of_range,
    pin_down,
    supported,
)

_MOST_HOPS = 4
_DISTINCT_CELLS = 3
_LEAST_LEAD_TILES = 1.0
_ENOUGH_TO_GO_ON = 0.2  # of a level that only says where to look for the next


def cross_examine(
    level: TaughtLevel, area: SearchArea, guesses: Sequence[Pose], images: Sequence[Image], tolerance: Tolerance
) -> list[Reading] | Miss:
    """The guess that the exposures support, if it also beats every other guess and its own lookalikes."""
    distinct_px = _DISTINCT_CELLS * level.witness.factor
    heard: list[Evidence] = []
    for guess in guesses:
        if area.holds(guess, tolerance.deg) and all(level.apart_px(guess, e.pose) > distinct_px / 2 for e in heard):
            heard.append(level.witness.examine(images, guess))
    if not heard:
        return Miss(Refusal(Reason.ABSENT, f'Nothing like level "{level.name}" was found.'))
    best = _climb_lookalikes(level, area, images, heard) if level.last else max(heard, key=_standing)
    rivals = _rivals(level, best, heard, tolerance)
    tied = [other for other in rivals if best.lead_over(other) < _LEAST_LEAD_TILES]

    def score(evidence: Evidence) -> float:
        return max(level.template.score(image, evidence.pose) for image in images)

    def read(evidence: Evidence, rival: Evidence | None) -> Reading:
        return Reading(evidence.pose, score(evidence), score(rival) if rival else None, evidence.confirmed)

    reading = read(best, rivals[0] if rivals else None)
    enough = not level.last and best.confirmed >= _ENOUGH_TO_GO_ON
    bound = None if enough else pin_down(level, best, tolerance, recovered=True)
    if isinstance(bound, Refusal):
        return Miss(bound, reading)
    if refusal := cut_off(level, best.pose, (images[0].shape[1], images[0].shape[0])):
        return Miss(refusal, reading)
    if not area.holds(best.pose, tolerance.deg):
        return Miss(out_of_range(level), reading)
    for other in tied:
        if level.last or (supported(other) and not level.same_place(best.pose, other.pose)):
            return Miss(ambiguous(level, best.pose, other.pose), reading)
    branches = [read(other, best) for other in tied if other.confirmed >= _ENOUGH_TO_GO_ON]
    return [replace(reading, uncertainty=bound), *branches]


def unbeaten_rival(
    level: TaughtLevel, area: SearchArea, image: Image, match: Evidence, others: Sequence[Pose], tolerance: Tolerance
) -> Pose | None:
    """A lookalike of a plain match, or another of its peaks, that the pixels bear out about as well."""
    heard = [match, *(level.witness.examine([image], pose, fit=False) for pose in others)]
    _climb_lookalikes(level, area, [image], heard)
    rivals = _rivals(level, match, heard, tolerance)
    return next((other.pose for other in rivals if match.lead_over(other) < _LEAST_LEAD_TILES), None)


def _rivals(level: TaughtLevel, best: Evidence, heard: Sequence[Evidence], tolerance: Tolerance) -> list[Evidence]:
    return [
        other
        for other in sorted(heard, key=_standing, reverse=True)
        if level.apart_px(best.pose, other.pose) > _DISTINCT_CELLS * level.witness.factor
        and not (level.same_place(best.pose, other.pose) and tolerance.equivalent(best.pose, other.pose))
    ]


def _standing(evidence: Evidence) -> float:
    against = (1 - evidence.agreement[evidence.plain]).sum()
    return float(evidence.agreement.sum() - 2 * against + evidence.edges_to_spare(LACKING_WEIGHT))


def _climb_lookalikes(level: TaughtLevel, area: SearchArea, images: Sequence[Image], heard: list[Evidence]) -> Evidence:
    """Step from the best guess to any better pose one pitch along, or turned, adding all that are tried to `heard`.

    A step may leave the search area: the true pose lying there is what makes its neighbour a wrong one.
    """
    best, report = max(heard, key=_standing), level.template.report
    for hops_left in range(_MOST_HOPS, -1, -1):
        turned = (best.pose.moved(like.u, like.v, like.turn_deg) for like in report.symmetries[:24])
        poses = [*(best.pose.moved(like.u, like.v) for like in report.repeats[:2]), *filter(area.holds, turned)]
        unheard = (pose for pose in poses if all(level.apart_px(pose, other.pose) > 1 for other in heard))
        heard += [level.witness.examine(images, pose, fit=False) for pose in unheard]
        better = max(heard, key=_standing)
        if better is best or not hops_left:
            break
        heard[:] = [other for other in heard if other is not better]
        heard.append(best := level.witness.examine(images, better.pose))
    return best

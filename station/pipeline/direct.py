"""Reading a level by its plain match, as every good frame is."""

from collections.abc import Sequence
from dataclasses import replace

from imaging.geometry import Pose
from imaging.pixels import Image
from station.pipeline.chain import Chain, follow
from station.pipeline.examine import unbeaten_rival
from station.pipeline.level import SearchArea, TaughtLevel
from station.pipeline.result import Reason, Refusal
from station.pipeline.verify import Miss, Reading, Tolerance, ambiguous, cut_off, out_of_range, pin_down

RUNNER_UP_WITHIN = 0.2  # a rival further below the best is not looked for
_NEAR_MISS = 0.1  # a match this far under min_score is still reported
_ESTIMATE_ERROR = 0.04
_HIGH_SCORE, _MOST_MISSING = 0.85, 0.2
_BEYOND_DOUBT = 0.95  # under this score, a shadow's edge can have lifted the pose one pitch along over the true one


def follow_directly(levels: Sequence[TaughtLevel], start: Chain, image: Image, tolerance: Tolerance) -> Chain:
    return follow(levels, start, lambda level, area: _read(level, area, image, tolerance), tolerance)


def _read(level: TaughtLevel, area: SearchArea, image: Image, tolerance: Tolerance) -> list[Reading] | Miss:
    """The level's pose. Several mean that one part can be read in several ways, which later levels may settle."""
    settings, size = level.settings, (image.shape[1], image.shape[0])
    count, within = 3 + min(tolerance.symmetry, 24), max(RUNNER_UP_WITHIN, settings.min_lead + _ESTIMATE_ERROR)
    rivals = level.template.rivals(
        image, settings.min_score - _NEAR_MISS, count, within, area.bounds(), area.angle_range
    )
    rivals = [match for match in rivals if area.holds(match.pose)]
    if not rivals:
        return _absent(level, area, size, None)
    close = rivals[0].score - settings.min_lead - _ESTIMATE_ERROR
    scored = (Reading(m.pose, level.template.score(image, m.pose) if m.score >= close else m.score) for m in rivals)
    best, *others = sorted(scored, key=lambda reading: -reading.score)
    twins = [r for r in others if level.same_place(best.pose, r.pose) and tolerance.equivalent(best.pose, r.pose)]
    others = [reading for reading in others if reading not in twins]
    best = replace(best, runner_up=others[0].score if others else None)
    if best.score < settings.min_score:
        return _absent(level, area, size, best)
    if refusal := cut_off(level, best.pose, size):
        return Miss(refusal, best, final=True)

    tied = [other for other in others if best.score - other.score < _lead_needed(level, best, other)]
    for other in tied:
        if level.last or not level.same_place(best.pose, other.pose):
            two_parts = not level.same_place(best.pose, other.pose) and other.score >= settings.min_score
            return Miss(ambiguous(level, best.pose, other.pose), best, final=two_parts and level.first)
    # Of the turns that the recipe calls equal, the smallest is given, so that the answer does not flip with noise.
    equals = [best, *(twin for twin in twins if best.score - twin.score < settings.min_lead)]
    best = replace(min(equals, key=lambda reading: abs(reading.pose.angle_deg)), runner_up=best.runner_up)
    if not level.last:
        return [best, *(replace(other, runner_up=best.score) for other in tied)]
    shifted = [other.pose for other in others if level.same_place(best.pose, other.pose)]
    return _verified(level, area, image, best, shifted, tolerance)


def _verified(
    level: TaughtLevel, area: SearchArea, image: Image, best: Reading, shifted: Sequence[Pose], tolerance: Tolerance
) -> list[Reading] | Miss:
    """Real parts differ in their fine texture. With a high score and nothing missing, coarser detail may vouch."""
    miss = None
    for witness in level.witnesses:
        evidence = witness.examine([image], best.pose)
        reading = replace(best, confirmed=evidence.confirmed)
        bound = pin_down(level, evidence, tolerance, recovered=False)
        if not isinstance(bound, Refusal):
            if not area.holds(evidence.pose, tolerance.deg):
                return Miss(out_of_range(level), reading, final=True)
            doubtful = best.score < _BEYOND_DOUBT and witness is level.witness
            if doubtful and (rival := unbeaten_rival(level, area, image, evidence, shifted, tolerance)):
                return Miss(ambiguous(level, evidence.pose, rival), reading)
            return [replace(reading, pose=evidence.pose, uncertainty=bound)]
        if miss is None or (miss.refusal.reason, bound.reason) == (Reason.UNVERIFIED, Reason.UNCERTAIN):
            miss = Miss(bound, reading)
        if best.score < _HIGH_SCORE or evidence.missing > _MOST_MISSING:
            break
    assert miss is not None
    return miss


def _lead_needed(level: TaughtLevel, best: Reading, other: Reading) -> float:
    """Another reading of the same pixels is ruled out by less, when the best leaves next to nothing unexplained."""
    lead = level.settings.min_lead
    return min(lead, max(lead / 5, 2 * (1 - best.score))) if level.same_place(best.pose, other.pose) else lead


def _absent(level: TaughtLevel, area: SearchArea, size: tuple[int, int], best: Reading | None) -> Miss:
    if not level.first and (refusal := cut_off(level, area.expected, size)):
        return Miss(refusal, best)
    seen = f"its best match scores {best.score:.2f}" if best else "nothing comes near"
    message = f'Level "{level.name}" was not found: it needs a score of {level.settings.min_score:.2f}, and {seen}.'
    return Miss(Refusal(Reason.ABSENT, message), best)

"""Locating the part in the main view: directly if it can, and else up the recovery ladder."""

from dataclasses import replace
from typing import TYPE_CHECKING

from imaging.clock import Deadline
from imaging.pixels import to_grey
from recipes.locating import Step
from station.pipeline.chain import Chain
from station.pipeline.direct import follow_directly
from station.pipeline.exposures import Exposures
from station.pipeline.frames import FrameSource, Shot
from station.pipeline.recover import Recovery
from station.pipeline.result import PoseSource, Reason, Refusal, Result, Verdict

if TYPE_CHECKING:
    from station.pipeline.job import Job


def locate(job: "Job", frames: FrameSource, deadline: Deadline, most_steps: int | None = None) -> Result:
    asked_s = deadline.clock.now_s()
    frame = frames.take(Shot(), deadline)
    take_s = deadline.clock.now_s() - asked_s
    if frame is None:
        return Result(Verdict.ERROR, Reason.BAD_IMAGE, "There is no frame of the main view.")
    height, width = frame.image.shape[:2]
    if (width, height) != job.size:
        message = (
            f'The frame is {width} x {height}, but recipe "{job.recipe.name}" was taught on '
            f"{job.size[0]} x {job.size[1]}. Use the same camera settings, or teach a new recipe."
        )
        return Result(Verdict.ERROR, Reason.WRONG_FRAME_SIZE, message)
    image, recovery = to_grey(frame.image), job.recipe.locating.recovery
    chain = follow_directly(job.levels, Chain(), image, job.tolerance)
    steps = recovery.steps if chain.miss else ()
    if recovery.always_fuse:
        steps = (Step.FUSE, *(step for step in steps if step is not Step.FUSE))
    ladder, source = Recovery(Exposures(job, image, frames, deadline, take_s), chain), PoseSource.DIRECT
    if steps and not (chain.miss and chain.miss.final):
        chain, source = ladder.climb(steps, most_steps)
    account = Result(Verdict.NOT_LOCATED, levels=chain.report(job.levels), steps=tuple(ladder.tried))
    if chain.miss:
        return replace(account.refused(chain.miss.refusal), failed_level=job.levels[len(chain.readings)].name)
    last = chain.readings[-1]
    assert last.uncertainty is not None
    pick = last.pose.moved(*job.tolerance.pick)
    target = job.guide.aim(pick, last.uncertainty, replace(frame, image=image)) if job.guide else None
    if isinstance(target, Refusal):
        return account.refused(target)
    return replace(
        account,
        verdict=Verdict.PASS,
        pose_source=source,
        pick=pick,
        target=target,
        score=last.score,
        uncertainty=last.uncertainty,
    )

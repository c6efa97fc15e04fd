"""The one pipeline: live cycles, replay and benchmarks all call `run_cycle`."""

import time
from dataclasses import dataclass, replace

from imaging.clock import Deadline
from imaging.pixels import Image, to_grey
from recipes.schema import Step
from station.pipeline.chain import Chain
from station.pipeline.direct import follow_directly
from station.pipeline.exposures import Exposures
from station.pipeline.frames import Frame, FrameSource, HeldFrames, Shot
from station.pipeline.job import Job
from station.pipeline.recover import Recovery
from station.pipeline.result import PoseSource, Reason, Refusal, Result, Verdict


@dataclass
class _TimedFrames:
    """Keeps the wait for frames out of the reported times."""

    source: FrameSource
    waited_s: float = 0.0

    def take(self, shot: Shot, deadline: Deadline) -> Frame | None:
        began = time.perf_counter()
        try:
            return self.source.take(shot, deadline)
        finally:
            self.waited_s += time.perf_counter() - began


def run_cycle(job: Job, frames: FrameSource, deadline: Deadline, most_steps: int | None = None) -> Result:
    """Locate the part. A fault of the frame source is raised; every other outcome is a result.

    `most_steps` ends recovery where a recorded cycle's deadline did.
    """
    timed, began = _TimedFrames(frames), time.perf_counter()
    result = _locate(job, timed, deadline, most_steps)
    return replace(result, ms=1e3 * (time.perf_counter() - began - timed.waited_s))


def run_on_image(job: Job, image: Image) -> Result:
    """A cycle on one frame in memory, with no other exposures and no hurry."""
    return run_cycle(job, HeldFrames({Shot(): Frame(image)}), Deadline.never())


def _locate(job: Job, frames: FrameSource, deadline: Deadline, most_steps: int | None) -> Result:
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
        return replace(_refused(account, chain.miss.refusal), failed_level=job.levels[len(chain.readings)].name)
    last = chain.readings[-1]
    assert last.uncertainty is not None
    pick = last.pose.moved(*job.tolerance.pick)
    target = job.guide.aim(pick, last.uncertainty, replace(frame, image=image)) if job.guide else None
    if isinstance(target, Refusal):
        return _refused(account, target)
    return replace(
        account,
        verdict=Verdict.PASS,
        pose_source=source,
        pick=pick,
        target=target,
        score=last.score,
        uncertainty=last.uncertainty,
    )


def _refused(account: Result, refusal: Refusal) -> Result:
    return replace(account, verdict=refusal.verdict, reason=refusal.reason, message=refusal.message)

"""The one pipeline: live cycles, replay and benchmarks all call `run_cycle`."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from imaging.clock import Deadline
from station.pipeline.frames import Frame, FrameSource, Shot
from station.pipeline.inspection.tour import inspect_part
from station.pipeline.job import Job
from station.pipeline.locating import locate
from station.pipeline.result import Result, Verdict


@dataclass
class _CycleFrames:
    """Takes each shot once, and keeps the wait for it out of the reported times."""

    source: FrameSource
    waited_s: float = 0.0
    taken: dict[Shot, Frame | None] = field(default_factory=dict)

    def take(self, shot: Shot, deadline: Deadline) -> Frame | None:
        if shot not in self.taken:
            began = time.perf_counter()
            self.taken[shot] = self.source.take(shot, deadline)
            self.waited_s += time.perf_counter() - began
        return self.taken[shot]


def run_cycle(
    job: Job,
    frames: FrameSource,
    deadline: Deadline,
    most_steps: int | None = None,
    release: Callable[[], object] = lambda: None,
) -> Result:
    """Locate the part, and inspect it. A fault of the frame source or the deadline is raised; all else is a result.

    `most_steps` ends recovery where a recorded cycle's deadline did. An inspection calls `release` once it has its
    last frame, and works on meanwhile.
    """
    source, located = _CycleFrames(frames), None
    if job.levels:
        began = time.perf_counter()
        located = locate(job, source, deadline, most_steps)
        located = replace(located, ms=1e3 * (time.perf_counter() - began - source.waited_s))
        if located.verdict is not Verdict.PASS or job.inspector is None:
            return located
    assert job.inspector
    return inspect_part(job.inspector, located, source, deadline, release)

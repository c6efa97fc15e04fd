"""Many parts from files, one result each, whatever is wrong with any of them."""

import threading
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from calibration import Calibration
from imaging.clock import Deadline
from imaging.errors import InputError
from imaging.files import write_image
from recipes.folder import RecipeFiles, load_recipe
from station.pipeline.cycle import run_cycle
from station.pipeline.files import PartFiles
from station.pipeline.frames import Frame, FrameSource, Shot
from station.pipeline.job import Job
from station.pipeline.overlay import draw_views
from station.pipeline.result import Reason, Result, Verdict
from station.pipeline.workers import ALL_CORES, Workers

KEPT_JOBS = 32  # a line may mix many products
_teaching = threading.Lock()


@dataclass(frozen=True)
class JobSource:
    """How any worker comes by the same job. Each process teaches it once."""

    folder: Path
    calibration: Path | str | None = None  # a file, or its JSON
    provider: str | None = None  # in place of the recipe's
    in_pixels: bool = False  # as a station runs it before it is calibrated
    version: str = field(default_factory=lambda: uuid.uuid4().hex)  # a cluster's workers outlive an edit of the folder

    def job(self) -> Job:
        with _teaching:
            return _taught(self)


@lru_cache(KEPT_JOBS)
def _taught(source: JobSource) -> Job:
    files, given = load_recipe(source.folder), source.calibration
    if source.provider:
        files = replace(files, recipe=files.recipe.model_copy(update={"provider": source.provider}))
    if given is None:
        return Job.prepare(in_pixels(files) if source.in_pixels else files)
    return Job.prepare(files, Calibration.load(given) if isinstance(given, Path) else Calibration.from_json(given))


def in_pixels(files: RecipeFiles) -> RecipeFiles:
    """Without its tolerance in mm. A station has to start before it can be calibrated, and gives no pose till then."""
    locate = files.recipe.locate and files.recipe.locate.model_copy(update={"tolerance_mm": None})
    return replace(files, recipe=files.recipe.model_copy(update={"locate": locate}), uncalibrated=True)


def run_again(job: Job, frames: FrameSource, most_steps: int | None = None) -> Result:
    """A cycle with no deadline, so that a slow disk cannot change an answer."""
    return run_cycle(job, frames, Deadline.never(), most_steps)


@dataclass(frozen=True)
class _Remembered:
    part: PartFiles
    frames: dict[Shot, Frame | None] = field(default_factory=dict)

    def take(self, shot: Shot, deadline: Deadline) -> Frame | None:
        self.frames[shot] = self.part.take(shot, deadline)
        return self.frames[shot]


def replay_files(
    source: JobSource, parts: Sequence[PartFiles], overlays: Path | None = None, workers: Workers = ALL_CORES
) -> Iterator[tuple[PartFiles, Result]]:
    def tasks() -> Iterator[tuple[JobSource, PartFiles, Path | None]]:
        names: Counter[str] = Counter()
        for part in parts:
            stem = part.source.stem
            names[stem.casefold()] += 1
            copy = f"-{count}" if (count := names[stem.casefold()]) > 1 else ""
            yield source, part, overlays and overlays / f"{stem}.overlay{copy}.jpg"

    for (_, part, _), result in workers.map(_replay_part, tasks(), len(parts)):
        yield part, result


def _replay_part(task: tuple[JobSource, PartFiles, Path | None]) -> Result:
    source, part, overlay = task
    job, frames = source.job(), _Remembered(part)
    try:
        result = run_again(job, frames)
    except InputError as error:
        result = Result(Verdict.ERROR, Reason.BAD_IMAGE, str(error))
    if overlay and frames.frames.get(Shot()):
        write_image(overlay, draw_views(job, frames.frames, result))
    return result

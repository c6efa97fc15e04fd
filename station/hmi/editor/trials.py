"""What the slow process does with a draft: try it, stress it, and replay stored cycles with it."""

import hashlib
import tomllib
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from imaging.errors import InputError, StationError
from imaging.pixels import Image
from recipes.folder import RECIPE_FILE, RecipeFiles, assemble
from recipes.schema import Recipe
from station.hmi.editor.faults import Fault, faults_in
from station.hmi.editor.samples import ReferenceFrames, read_reference
from station.hmi.worker import report
from station.pipeline.frames import FrameSource
from station.records.query import Filter
from station.records.reader import Records
from station.records.record import Json

if TYPE_CHECKING:
    from station.pipeline.job import Job

STRESS_SEED = 0


@dataclass(frozen=True)
class Subject:
    """A draft as it was when the work was asked for, and the station's calibration as JSON."""

    folder: Path
    text: str
    calibration: str | None


@dataclass(frozen=True)
class Tried:
    result: Json | None = None
    faults: list[Fault] = field(default_factory=list)
    warnings: list[tuple[str, str]] = field(default_factory=list)  # a level's name, and what teaching noticed
    labels: tuple[str, ...] = ()  # the classes that its models know


@dataclass(frozen=True)
class Stressed:
    """One kind of damage on one level: the tally, and each trial's outcome and picture, the worst first."""

    tally: Json
    trials: list[tuple[str, Image]]


@dataclass(frozen=True)
class Compared:
    changes: Counter[str]
    rows: list[Json]  # the gravest first


def warm_up() -> None:
    import station.pipeline.replay  # noqa: F401


def try_out(subject: Subject, frames: FrameSource | None) -> Tried:
    """With no frames, on its own references. Those show no place on the robot's table, so they get no robot pose."""
    from station.pipeline.replay import run_again

    try:
        files, job = _taught(subject)
        if frames is None and files.references:
            job, frames = replace(job, guide=None), ReferenceFrames(files)
        result = run_again(job, frames).to_json() if frames else None
    except StationError as error:
        return Tried(faults=faults_in(error, subject.folder))
    warnings = [(level.name, warning) for level in job.levels for warning in level.warnings]
    labels = [label for model in (job.inspector.models if job.inspector else ()) for label in model.finder.labels]
    return Tried(result, [], warnings, tuple(dict.fromkeys(labels)))


def stress(subject: Subject, count: int) -> list[Stressed]:
    from station.stress.trials import WORST_FIRST, plan, run_trials, tally

    files, job = _taught(subject)
    done: list[Stressed] = []
    for series in run_trials(job, files.reference, count, True, STRESS_SEED):
        trials = sorted(series.trials, key=lambda trial: WORST_FIRST.index(trial.outcome))
        done.append(Stressed(tally(series), [(trial.outcome.value, trial.thumbnail) for trial in trials]))
        report(len(done) / len(plan(job)))
    return done


def compare(subject: Subject, data: Path, recipe_id: int, most: int) -> Compared:
    """The newest stored cycles of that recipe, run again with the draft."""
    from station.pipeline.replay import JobSource
    from station.pipeline.workers import Workers
    from station.records.compare import gravest_first
    from station.records.replay import StoredCycle, Trial, replay_records

    trial = Trial(JobSource(subject.folder, version=hashlib.sha256(subject.text.encode()).hexdigest()))
    with Records(data) as records:
        newest = records.page(Filter(recipe_id=recipe_id, with_frames=True), most)
        cycles = [StoredCycle.in_folder(record, records.folder) for record in newest]
    rows: list[Json] = []
    for row in replay_records(cycles, len(cycles), trial, Workers(1)):
        rows.append(row)
        report(len(rows) / len(cycles), f"{len(rows)} / {len(cycles)}")
    if (subject.folder / RECIPE_FILE).read_bytes().decode("utf-8-sig") != subject.text:
        raise InputError("This draft was changed in another window. Load the page again.")
    changed = [row for row in gravest_first(rows) if row["changed"] is not False]
    return Compared(Counter(row["change"] for row in rows), changed)


@lru_cache(2)
def _taught(subject: Subject) -> "tuple[RecipeFiles, Job]":
    from calibration import Calibration
    from station.pipeline.job import Job
    from station.pipeline.replay import in_pixels

    recipe = Recipe.parse(tomllib.loads(subject.text), RECIPE_FILE)
    reference = read_reference(subject.folder / recipe.reference) if recipe.reference else None
    files = assemble(recipe, subject.folder, reference)
    if subject.calibration is None:
        return files, Job.prepare(in_pixels(files))
    return files, Job.prepare(files, Calibration.from_json(subject.calibration))

"""What the slow process does with a draft: try it, stress it, and replay stored cycles with it."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from imaging.errors import InputError, StationError
from imaging.pixels import Image
from imaging.settings import parse_toml
from recipes.folder import RECIPE_FILE, RecipeFiles, assemble
from recipes.schema import Recipe
from station.hmi.editor.faults import Fault, faults_in
from station.hmi.editor.samples import read_reference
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
    """One kind of damage on one level: the tally, and the worst trial's outcome and picture."""

    tally: Json
    worst: str
    picture: Image


@dataclass(frozen=True)
class Compared:
    changes: Counter[str]
    rows: list[Json]  # the gravest first


def warm_up() -> None:
    """Load the matcher while the engineer still takes a reference."""
    from station.matching.template import Template

    Template.teach(np.random.default_rng(0).integers(256, size=(48, 48), dtype=np.uint8), None, (0, 0))


def try_out(subject: Subject, frames: FrameSource | None) -> Tried:
    """With no frames, on its own references. Those show no place on the robot's table, so they get no robot pose."""
    from station.pipeline.references import ReferenceFrames
    from station.pipeline.replay import run_again

    try:
        files, job = _taught(subject)
        if frames is None and files.references:
            job, frames = replace(job, guide=None), ReferenceFrames(files)
        result = run_again(job, frames).to_json() if frames else None
    except StationError as error:
        return Tried(faults=faults_in(error, subject.folder))
    anchors = [locator.anchor for locator in job.inspector.locators.values()] if job.inspector else []
    levels = dict.fromkeys((*job.levels, *anchors))
    warnings = [(level.name, warning) for level in levels for warning in level.warnings]
    return Tried(result, [], warnings, tuple(job.inspector.labels) if job.inspector else ())


def stress(subject: Subject, count: int) -> tuple[list[Stressed], list[Json]]:
    """Of locating, with `count` trials of each damage, and of inspecting, whose trials take longer, with a third."""
    from station.stress.inspection import Spoiler, run_spoilers
    from station.stress.trials import WORST_FIRST, plan, run_trials, tally

    files, job = _taught(subject)
    if not files.references:
        raise InputError("The stress map spoils the reference. Take one first.")
    total = (len(plan(job)) if job.levels else 0) + (len(Spoiler) * len(job.inspector.views) if job.inspector else 0)
    done: list[Stressed] = []
    spoiled: list[Json] = []
    for series in run_trials(job, files.reference, count, True, STRESS_SEED) if job.levels else ():
        worst = min(series.trials, key=lambda trial: WORST_FIRST.index(trial.outcome))
        done.append(Stressed(tally(series), worst.outcome.value, worst.thumbnail))
        report(len(done) / total)
    for row in run_spoilers(job, files, count // 3, STRESS_SEED) if job.inspector else ():
        spoiled.append(row)
        report((len(done) + len(spoiled)) / total)
    return done, spoiled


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
    changed = [row for row in gravest_first(rows) if row["changed"] is not False]
    return Compared(Counter(row["change"] for row in rows), changed)


@lru_cache(2)
def _taught(subject: Subject) -> "tuple[RecipeFiles, Job]":
    from calibration import Calibration
    from station.pipeline.job import Job
    from station.pipeline.replay import in_pixels

    recipe = Recipe.parse(parse_toml(subject.text, RECIPE_FILE), RECIPE_FILE)
    reference = read_reference(subject.folder / recipe.reference) if recipe.reference else None
    files = assemble(recipe, subject.folder, reference)
    if subject.calibration is None:
        return files, Job.prepare(in_pixels(files))
    return files, Job.prepare(files, Calibration.from_json(subject.calibration))

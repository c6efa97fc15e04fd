"""Cycles on a spoiled reference, each judged against where the part really is."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import cv2
import numpy as np

from imaging.badlight import BadLight
from imaging.clock import Deadline
from imaging.errors import InputError
from imaging.geometry import Pose
from imaging.pixels import Image, white_level
from models.restoration import cut_context
from station.pipeline.cycle import run_cycle
from station.pipeline.job import Job
from station.pipeline.level import TaughtLevel
from station.pipeline.references import carried
from station.pipeline.result import PoseSource, Result
from station.stress.damage import Damage, Drift, Loss, damage

THUMBNAIL_PX = 96
_PLACINGS = 3
_SHIFT_PX, _TURN_DEG = 3.0, 1.0


class Outcome(StrEnum):
    FOUND = "found"
    RECOVERED = "recovered"
    REFUSED = "refused"
    WRONG = "wrong"


WORST_FIRST = tuple(reversed(Outcome))
WHOLE_FRAME = "whole frame"


@dataclass(frozen=True)
class Trial:
    outcome: Outcome
    error_px: float | None
    result: Result
    thumbnail: Image


@dataclass(frozen=True)
class Series:
    level: str
    damage: Damage
    trials: list[Trial]


def plan(job: Job) -> list[tuple[str, TaughtLevel, Damage]]:
    if not job.levels:
        raise InputError(f'Recipe "{job.recipe.name}" has no levels, and the stress test is of locating.')
    whole: list[tuple[str, TaughtLevel, Damage]] = [(WHOLE_FRAME, job.levels[-1], kind) for kind in Drift]
    return whole + [(level.name, level, kind) for level in job.levels for kind in (*BadLight, *Loss)]


def run_trials(job: Job, reference: Image, count: int, brackets: bool, seed: int) -> Iterator[Series]:
    """Each kind of damage on each level. With the last level erased, any pose at all is wrong."""
    job, rng = replace(job, guide=None, inspector=None), np.random.default_rng(seed)
    damages = plan(job)
    placings = [_moved(job, reference, rng) for _ in range(_PLACINGS)]
    for name, level, kind in damages:
        trials = [_trial(job, level, kind, *placings[index % _PLACINGS], brackets, rng) for index in range(count)]
        yield Series(name, kind, trials)


def tally(series: Series) -> dict[str, Any]:
    counts = {outcome.value: sum(trial.outcome is outcome for trial in series.trials) for outcome in Outcome}
    worst = max((trial.error_px for trial in series.trials if trial.error_px is not None), default=None)
    return {"level": series.level, "damage": series.damage.value, **counts, "worst_px": worst}


def _moved(job: Job, reference: Image, rng: np.random.Generator) -> tuple[Image, Pose]:
    """The reference off its own pixel grid, and where its origin has gone."""
    area = job.levels[0].area(None)
    spare_deg = max(0.0, area.reach_deg - abs(area.expected.angle_deg))
    turn, shift = rng.uniform(-1, 1) * min(_TURN_DEG, spare_deg), min(_SHIFT_PX, (area.margin_px or math.inf) / 2)
    x, y = job.levels[0].settings.box.centre
    origin = Pose(x + rng.uniform(-shift, shift), y + rng.uniform(-shift, shift), turn).moved(-x, -y)
    return carried(reference, origin), origin


def _trial(
    job: Job, level: TaughtLevel, kind: Damage, image: Image, origin: Pose, brackets: bool, rng: np.random.Generator
) -> Trial:
    box = level.settings.box
    frames, place = damage(image, origin.moved(*box.centre), box, kind, brackets, rng)
    result, truth = run_cycle(job, frames, Deadline.never()), origin.moved(*job.levels[-1].settings.box.centre)
    outcome, error_px = Outcome.REFUSED, None
    if (pick := result.pick) and (pose := result.levels[-1].pose):
        error_px = math.dist((pick.x, pick.y), origin.to_image(*job.pick))
        if (level.last and kind is Loss.ERASED) or not job.tolerance.same_answer(pose, truth):
            outcome = Outcome.WRONG
        else:
            outcome = Outcome.FOUND if result.pose_source is PoseSource.DIRECT else Outcome.RECOVERED
    view = replace(place, scale=max(1.0, 3 * level.rim_px / THUMBNAIL_PX))
    thumbnail = cv2.convertScaleAbs(cut_context(frames.main, view, THUMBNAIL_PX), alpha=255 / white_level(image))
    return Trial(outcome, error_px, result, thumbnail)

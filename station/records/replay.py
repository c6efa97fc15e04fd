"""Stored cycles through the production pipeline again, with their own recipe or with another."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from imaging.errors import InputError
from imaging.files import write_image
from imaging.pixels import Image
from models.fusion import Fuser
from models.runtime import gpu_present
from recipes.folder import RECIPE_FILE
from recipes.schema import CAPTURE_KEYS, Recipe
from station.pipeline.frames import Frame, Shot
from station.pipeline.overlay import as_inspected, draw_views
from station.pipeline.replay import JobSource, run_again
from station.pipeline.result import Reason, Result, Verdict
from station.pipeline.workers import ALL_CORES, Workers
from station.records.compare import SAME_PX, Change, classify, identical, moved_px
from station.records.folder import DataFolder
from station.records.record import Images, Json, Record
from station.records.revisions import intact, stored_folder
from station.records.tape import Playback, read_frame

LATE_MS_A_SECOND = 800  # of the deadline: past this, a cycle has little time left


@dataclass(frozen=True)
class StoredCycle:
    """A record, and where its files are."""

    record: Record
    recipe: Path
    frames: tuple[Path, ...]

    @classmethod
    def in_folder(cls, record: Record, data: DataFolder) -> "StoredCycle":
        recipe = stored_folder(data, record.setup.recipe_digest) if record.setup else data.revisions
        return cls(record, recipe, tuple(data.frames(record.id, record.frame_count)))

    @property
    def obstacle(self) -> str | None:
        """Why it cannot run again, with any recipe."""
        if not self.frames:
            return "The cycle took no frame."
        if self.record.images not in (Images.KEPT, Images.PENDING):
            return f"Its frames were not kept ({self.record.images})."
        return None


def view_images(cycle: StoredCycle) -> dict[str, Image]:
    """Each view that the cycle took, as it was inspected: fused, if it has a bracket."""
    if cycle.obstacle or not cycle.record.setup:
        raise InputError(cycle.obstacle or "The cycle took no frame.")
    recipe = _own_recipe(cycle.recipe, cycle.record.setup.recipe_digest)
    taken = ((take, take.frame) for take in cycle.record.takes if take.frame is not None)
    frames = {Shot(take.view, take.ev): Frame(read_frame(cycle.frames[number])) for take, number in taken}
    model = recipe.inspect and recipe.inspect.fusion_model
    return as_inspected(recipe, frames, Fuser.load(cycle.recipe / model.replace("\\", "/") if model else None, "cpu"))


@dataclass(frozen=True)
class Trial:
    """What is to be different this time."""

    recipe: JobSource | None = None
    calibration: str | None = None  # JSON
    provider: str | None = None
    within_px: float = SAME_PX
    overlays: Path | None = None


AS_RECORDED = Trial()


def replay_records(
    cycles: Iterable[StoredCycle], total: int, trial: Trial = AS_RECORDED, workers: Workers = ALL_CORES
) -> Iterator[Json]:
    """One row for each, in order: the new result, what it `was`, and the `change`."""
    tasks = ((cycle, trial) for cycle in cycles)
    for _, row in workers.map(_replay, tasks, total, trivial=lambda task: task[0].obstacle is not None):
        yield row


def _replay(task: tuple[StoredCycle, Trial]) -> Json:
    cycle, trial = task
    record, was = cycle.record, cycle.record.decided
    if cycle.obstacle or not record.setup:
        return _unplayed(record, cycle.obstacle or "")
    own = _own_recipe(cycle.recipe, record.setup.recipe_digest)
    source = trial.recipe or JobSource(cycle.recipe, version=record.setup.recipe_digest)
    moved_elsewhere = trial.recipe and _draft_provider(source) != own.provider
    provider = trial.provider or (None if moved_elsewhere else _provider(record))
    calibration = trial.calibration or record.setup.calibration
    job = replace(source, calibration=calibration, provider=provider, in_pixels=True).job()
    frames = Playback(record.takes, cycle.frames)
    # The record, not the clock, says how far up the ladder the cycle got.
    exact = not (trial.recipe or trial.calibration) and (was["levels"] or was.get("views"))
    try:
        result = run_again(job, frames, len(was["steps"]) if exact else None)
    except InputError as error:
        return _unplayed(record, str(error))
    if trial.overlays and frames.given:
        write_image(trial.overlays / f"record-{record.id}.overlay.jpg", draw_views(job, frames.given, result))
    now = result.to_json()
    moved = moved_px(was, now, job.guide.px_per_mm if job.guide else None)
    change = classify(was, now, (moved or 0) > trial.within_px)
    doubt = _interrupted(record) or (None if exact else _doubt(record, own, job.recipe, frames, result, change))
    return _row(record, now, Change.NOT_JUDGED if doubt else change, doubt, moved)


@lru_cache(64)
def _own_recipe(folder: Path, digest: str) -> Recipe:
    return intact(folder, digest).recipe


@lru_cache(8)
def _draft_provider(source: JobSource) -> str:
    return Recipe.load(source.folder / RECIPE_FILE).provider


def _provider(record: Record) -> str:
    """The one that ran it, where this machine can."""
    used = [model["provider"] for model in record.setup.models.values()] if record.setup else []
    return used[0] if used and used[0] != "cpu" and gpu_present() else "cpu"


def _interrupted(record: Record) -> str | None:
    was = record.decided
    if was["verdict"] == "error" and (was["reason"] or "").upper() not in Reason.__members__:
        return f"The cycle was cut short ({was['reason']}), so there is no answer to compare with."
    return None


def _doubt(record: Record, own: Recipe, new: Recipe, frames: Playback, result: Result, change: Change) -> str | None:
    """Why the old frames do not show what the new recipe would have done."""
    for name in dict.fromkeys(shot.view for shot in frames.asked):
        if keys := [key for key in CAPTURE_KEYS if getattr(own.view(name), key) != getattr(new.view(name), key)]:
            return f'The view "{name}" now has other {" and ".join(keys)}, which only new frames can show.'
    if frames.untaken:
        shot = frames.untaken[0]
        return f'The recipe asks for the view "{shot.view}" at {shot.ev:+g} EV, which the cycle did not take.'
    if result.reason is Reason.WRONG_FRAME_SIZE and change is not Change.NONE:
        return "The recipe was taught on frames of another size."
    if new.deadline_s < own.deadline_s and record.cycle_ms > LATE_MS_A_SECOND * new.deadline_s:
        return "The cycle might not have fitted into the new deadline_s."
    if record.cycle_ms > LATE_MS_A_SECOND * own.deadline_s and len(result.steps) > len(record.decided["steps"]):
        return "The cycle ran out of time for recovery, and might again."
    return None


def _unplayed(record: Record, why: str) -> Json:
    return _row(record, Result(Verdict.ERROR, Reason.BAD_IMAGE, why).to_json(), Change.NOT_JUDGED, why)


def _row(record: Record, now: Json, change: Change, note: str | None, moved: float | None = None) -> Json:
    was = record.decided
    return {
        **record.heading(),
        **now,
        "changed": change.changed,
        "change": change.value,
        "identical": None if change is Change.NOT_JUDGED else identical(was, now),
        "moved_px": moved,
        "note": note,
        **{f"was_{key}": was[key] for key in ("verdict", "reason", "pose_source", "score")},
    }

"""Slow work on a stored cycle, for a worker process. The pipeline is loaded there, and not in the HMI."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from imaging.geometry import Pose
from imaging.pixels import Image, to_grey
from recipes.locating import Step
from recipes.schema import MAIN_VIEW
from station.records.folder import DataFolder
from station.records.record import Record

if TYPE_CHECKING:
    from station.pipeline.level import TaughtLevel

_BORDER = 1.3


@dataclass(frozen=True)
class Crop:
    kind: Literal["taught", "measured", "restored", "fused"]
    pixels: Image
    ev: float = 0.0


def pack(record: Record, data: DataFolder, path: Path) -> None:
    from station.records.bundle import write_bundle

    write_bundle(record, data, path)


def inspected_view(record: Record, data: DataFolder, view: str) -> Image | None:
    """A bracket, fused as it was for the inspection."""
    from station.records.replay import StoredCycle, view_images

    return view_images(StoredCycle.in_folder(record, data)).get(view)


def level_crops(record: Record, data: DataFolder) -> dict[str, list[Crop]]:
    """Each level, upright: as taught, as measured, and as recovery repainted it.

    Generated pixels are not stored. They are made again, by the cycle's own models from its own frames.
    """
    from models.restoration import CONTEXT_PX, context_scale, cut_context
    from recipes.folder import load_recipe
    from station.pipeline.replay import JobSource
    from station.records.replay import StoredCycle
    from station.records.tape import read_frame

    assert record.setup
    cycle, result = StoredCycle.in_folder(record, data), record.decided
    job = JobSource(cycle.recipe, provider="cpu", in_pixels=True, version=record.setup.recipe_digest).job()
    reference = load_recipe(cycle.recipe).reference
    takes = [(take.ev, take.frame) for take in record.takes if take.view == MAIN_VIEW and take.frame is not None]
    frames = [(ev, to_grey(read_frame(cycle.frames[number]))) for ev, number in takes]
    restored_levels = {step["level"] for step in result["steps"] if step["step"] == Step.RESTORE}
    fused = len(frames) > 1 and any(step["step"] == Step.FUSE for step in result["steps"])
    crops: dict[str, list[Crop]] = {}
    before: Pose | None = None
    for level, seen in zip(job.levels, result["levels"], strict=False):
        box, found = level.settings.box, Pose(**seen["pose"]) if seen["pose"] else None
        restores = level.name in restored_levels and before is not None
        scale = context_scale(box) if restores else _BORDER * max(box.width, box.height) / CONTEXT_PX
        crops[level.name] = row = [Crop("taught", cut_context(reference, Pose(*box.centre, 0, scale)))]
        if place := _place(level, None if restores else found, before):
            place = replace(place, scale=scale * place.scale)
            measured = [Crop("measured", cut_context(frame, place), ev) for ev, frame in frames]
            row += measured[:1]
            if restores and job.restorer and level.restorer_patch and measured:
                row.append(Crop("restored", job.restorer.restore(measured[0].pixels, level.restorer_patch)))
            if fused and job.fuser:
                row.append(Crop("fused", job.fuser.fuse([crop.pixels for crop in measured])))
            row += measured[1:]
        before = found
    return crops


def _place(level: "TaughtLevel", found: Pose | None, before: Pose | None) -> Pose | None:
    """Where it was found, or else where it was looked for."""
    return found or (before and level.area(before).expected)

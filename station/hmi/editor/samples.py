"""The frames that a draft is tried on: its references, the camera's, uploaded images and stored cycles."""

import re
import shutil
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from imaging.clock import Deadline
from imaging.errors import InputError
from imaging.files import is_image_name, read_image, replacing
from imaging.pixels import Image
from recipes.archive import is_plain
from recipes.locating import Step
from recipes.schema import MAIN_VIEW, Recipe, View
from station.pipeline.files import PartFiles, find_parts
from station.pipeline.frames import FrameSource, HeldFrames, Shot
from station.records.folder import DataFolder
from station.records.record import Record
from station.records.tape import Playback

UPLOADS = ".images"
MAX_UPLOADS = 100


@dataclass(frozen=True, eq=False)
class Sample:
    title: str
    frames: FrameSource
    record: Record | None = None

    def image(self, view: str) -> Image | None:
        frame = self.frames.take(Shot(view), Deadline.never())
        return frame.image if frame else None


@lru_cache(2)  # a draft's files never change
def read_reference(path: Path) -> Image:
    return read_image(path, colour=True)


def shots_of(recipe: Recipe, *, recovering: bool) -> dict[Shot, tuple[View, float]]:
    """All that a cycle could ask the cameras for."""
    shots = [Shot(name, ev) for name in recipe.view_names for ev in (0.0, *recipe.view(name).bracket_ev)]
    recovery = recipe.locate.recovery if recipe.locate and recovering else None
    if recovery and (recovery.always_fuse or {Step.REEXPOSE, Step.FUSE} & set(recovery.steps)):
        shots[1:1] = [Shot(MAIN_VIEW, ev) for ev in recovery.exposures_ev]
    return {shot: (recipe.view(shot.view), shot.ev) for shot in shots}


def stored_frames(record: Record, data: DataFolder) -> HeldFrames:
    """In memory, as a running line soon drops an ordinary pass's files."""
    tape = Playback(record.takes, tuple(data.frames(record.id, record.frame_count)))
    frames = {shot: tape.take(shot, Deadline.never()) for shot in (Shot(take.view, take.ev) for take in record.takes)}
    return HeldFrames({shot: frame for shot, frame in frames.items() if frame})


def keep_upload(draft: Path, path: Path, name: str) -> Path:
    """Beside the draft, under its own name, since `p7@side.png` is another view of `p7.png`."""
    read_image(path)
    name = re.sub(r'[\\/:*?"<>|\x00-\x1f]|^\.', "-", name)  # such as the colons of a time, which Windows cannot keep
    if not is_plain(name) or not is_image_name(Path(name)):
        raise InputError(f"{name} cannot be kept under that name. Give it a plain one, such as part-1.png.")
    kept = draft / UPLOADS / name
    if not kept.exists() and len(list(kept.parent.glob("[!.]*"))) >= MAX_UPLOADS:
        raise InputError(f"A draft holds at most {MAX_UPLOADS} images to try. Remove some.")
    with replacing(kept) as copy:
        shutil.copyfile(path, copy)
    return kept


def uploaded_parts(draft: Path) -> list[PartFiles]:
    return find_parts([draft / UPLOADS]) if any((draft / UPLOADS).glob("[!.]*")) else []

"""The wizards' slow steps. They run in another process, and import what is heavy there."""

import hashlib
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from calibration import Calibration, Lens, Mount, RobotPose, Setup
from calibration.advice import advise
from calibration.album import eight_bits
from calibration.points import xy
from imaging.errors import InputError
from imaging.files import write_image
from imaging.geometry import Box
from imaging.pixels import Image, to_grey
from recipes.folder import load_recipe
from recipes.guidance import Taught
from station.hmi.panels.calibration.drafts import BoardView, LensDraft, Lesson, RobotDraft
from station.records.changes import Changes
from station.records.folder import DataFolder
from station.records.revisions import Revision, Revisions, freeze

if TYPE_CHECKING:
    from station.pipeline.frames import Frame


@dataclass(frozen=True)
class RobotReview:
    """A calibration with advice on it, or else the points that the others contradict."""

    calibration: Calibration | None = None
    advice: Sequence[str] = ()
    strays: Sequence[tuple[int, float]] = ()  # an index, and the miss in mm
    others_rms_mm: float = 0.0


def keep_picture(path: Path, image: Image) -> None:
    write_image(path, eight_bits(to_grey(image)))


def sight_board(draft: LensDraft, name: str, image: Image) -> LensDraft:
    assert draft.target
    album = draft.album
    album.add(name, image, draft.target.board())
    return draft.model_copy(update={"size": album.size, "views": (*draft.views, BoardView.of(album.views[-1]))})


def review_robot(draft: RobotDraft, lens: Lens | None) -> RobotReview:
    from calibration.fit import StrayError, fit_robot

    points = [replace(point, name=f"point {number}") for number, point in enumerate(draft.points, 1)]
    known = draft.size, draft.camera_serial, draft.plane_mm, draft.working_distance_mm, lens if draft.use_lens else None
    try:
        calibration = fit_robot(points, Setup(draft.mount or Mount.FIXED, *known, draft.mark_mm, draft.rz_clockwise))
    except StrayError as error:
        strays = [(points.index(stray.observation), stray.miss_mm) for stray in error.strays]
        return RobotReview(strays=strays, others_rms_mm=error.strays[0].others_rms_mm)
    return RobotReview(calibration, advise(calibration))


def with_fiducials(calibration: Calibration, image: Image, boxes: Sequence[Box], pose: RobotPose | None) -> Calibration:
    from station.pipeline.fiducial import with_fiducial

    calibration = calibration.model_copy(update={"fiducials": ()})
    for box in boxes:
        calibration = with_fiducial(calibration, image, box, pose)
    return calibration


def digest(calibration: Calibration) -> str:
    """Of what turns pixels into millimetres."""
    return hashlib.sha256(calibration.plane.model_dump_json().encode()).hexdigest()


def teach(folder: Path, revision: int, calibration: Calibration, frame: "Frame", robot: RobotPose) -> Lesson:
    from station.pipeline.teaching import teach_pick

    taught, seen = teach_pick(load_recipe(folder), _unfiled(calibration), frame, robot)
    origin, turn = calibration.camera_frame(frame.robot_pose)
    tool = calibration.to_pixel((complex(*robot[:2]) - origin) / turn)
    return Lesson(
        revision=revision,
        calibration=digest(calibration),
        taught=taught,
        pick_px=(seen.x, seen.y),
        angle_deg=seen.angle_deg,
        tool_px=xy(tool) if abs(tool) < 1e6 and calibration.area.contains(tool, margins=2) else None,
    )


def publish_pick(
    data: Path, recipes: Path, base: Revision, taught: Taught, calibration: Calibration, who: str, note: str
) -> Revision:
    from station.control.library import find_recipes
    from station.pipeline.job import Job
    from station.pipeline.teaching import save_taught

    with Changes(DataFolder(data)) as changes, tempfile.TemporaryDirectory() as scratch:
        revisions, draft = Revisions(changes), Path(scratch) / "recipe"
        revisions.snapshot(base).write(draft)
        save_taught(draft, taught)
        Job.load(draft, _unfiled(calibration))
        snapshot = freeze(draft)
        revision = revisions.publish(revisions.store(snapshot, snapshot.digest()), who, note, base.number)
    # Or publishing the recipe's own folder later would bring the old pick back. One with other edits is left alone.
    with suppress(InputError):
        if (folder := find_recipes(recipes).get(base.recipe_id)) and freeze(folder).digest() == base.digest:
            save_taught(folder, taught)
    return revision


def _unfiled(calibration: Calibration) -> Calibration:
    """A trial must not count as the calibration's first use."""
    return Calibration.from_json(calibration.to_json())

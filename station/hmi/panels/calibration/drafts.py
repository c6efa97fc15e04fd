"""What a wizard has gathered so far. It is on disk, so that a reload or an idle sign-out loses nothing."""

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Generic, Literal, Self, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from calibration import Mount, Observation, Setup
from calibration.album import Album, Sighting, View
from calibration.points import Size
from calibration.targets import Target
from imaging.errors import InputError
from imaging.files import replacing
from imaging.geometry import Point
from recipes.guidance import Taught


class Draft(BaseModel, frozen=True):
    NAME: ClassVar[str]

    format: Literal[1] = 1
    size: Size | None = None
    camera_serial: str | None = None


class BoardView(BaseModel, frozen=True):
    name: str
    checksum: int
    dropped: str | None
    pixels: list[list[float]]
    board_mm: list[list[float]]

    @classmethod
    def of(cls, view: View) -> Self:
        pixels, board_mm = (rows.tolist() for rows in view.sighting) if view.sighting else ([], [])
        return cls(name=view.name, checksum=view.checksum, dropped=view.dropped, pixels=pixels, board_mm=board_mm)

    @property
    def view(self) -> View:
        sighting = Sighting(np.array(self.pixels, np.float32), np.array(self.board_mm, np.float32))
        return View(self.name, sighting if self.pixels else None, self.dropped, checksum=self.checksum)


class LensDraft(Draft, frozen=True):
    NAME = "lens"

    target: Target | None = None
    views: tuple[BoardView, ...] = ()
    taken: int = 0  # frames so far, which names the next

    @property
    def album(self) -> Album:
        return Album(self.size or (0, 0), [view.view for view in self.views])


class RobotDraft(Draft, frozen=True):
    NAME = "robot"

    mount: Mount | None = None  # None until the first step is done
    camera: str | None = None
    plane_mm: float = 0.0
    working_distance_mm: float | None = None
    use_lens: bool = False
    rz_clockwise: bool = False
    mark_mm: Point | None = None
    points: tuple[Observation, ...] = ()

    @classmethod
    def of(cls, points: tuple[Observation, ...], setup: Setup, camera: str | None) -> Self:
        """From an automatic run."""
        known = {key: getattr(setup, key) for key in ("mount", "size", "camera_serial", "working_distance_mm")}
        return cls(**known, camera=camera, plane_mm=setup.plane_mm or 0, use_lens=bool(setup.lens), points=points)


class Lesson(BaseModel, frozen=True):
    revision: int  # that it was taught on
    calibration: str  # a digest of the one that it was taught with
    taught: Taught
    pick_px: Point
    angle_deg: float
    tool_px: Point | None  # where the robot's tool point was, if it is in the picture


class PickDraft(Draft, frozen=True):
    NAME = "pick"

    recipe_id: int | None = None
    lesson: Lesson | None = None


class FiducialDraft(Draft, frozen=True):
    NAME = "fiducials"

    calibration: str | None = None  # the one in use with the new fiducials, as JSON


D = TypeVar("D", bound=Draft)


@dataclass(frozen=True)
class Desk(Generic[D]):
    """One engineer's draft of one kind, and the last picture that went into it."""

    data: Path
    who: str
    kind: type[D]

    @property
    def folder(self) -> Path:
        return self.data / "calibrating" / f"{self.kind.NAME}-{hashlib.sha256(self.who.encode()).hexdigest()[:16]}"

    @property
    def picture(self) -> Path:
        return self.folder / "picture.jpg"

    def load(self) -> D:
        try:
            return self.kind.model_validate_json((self.folder / "draft.json").read_bytes())
        except FileNotFoundError:
            return self.kind()
        except ValidationError:
            raise InputError("This draft is damaged, or from a newer version of station. Start over.") from None

    def save(self, draft: D) -> None:
        with replacing(self.folder / "draft.json") as written:
            written.write_text(draft.model_dump_json(), encoding="utf-8")

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

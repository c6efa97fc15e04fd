"""Evidence bundles: one cycle with its frames, recipe, calibration and models, in one zip file."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from imaging.errors import InputError
from imaging.files import write_image
from recipes.archive import Kind, files_in, packing, unpack
from recipes.schema import MAIN_VIEW
from recipes.snapshot import check_self_contained
from station.records.folder import DataFolder
from station.records.record import Record, Take
from station.records.replay import StoredCycle
from station.records.revisions import intact
from station.records.tape import read_frame
from station.records.tiff import read_pages

BUNDLE = Kind("evidence", "station record bundle", max_gb=8, max_files=2000)
_POSE_KEYS = ("x_px", "y_px", "angle_deg", "x_mm", "y_mm", "rz_deg")
_NEEDED_KEYS = {"verdict", "reason", "pose_source", "score", "levels", "steps", *_POSE_KEYS}


def frame_name(record: Record, take: Take) -> str:
    """As `station replay` reads image files."""
    view = "" if take.view == MAIN_VIEW else "@" + "".join(c if c.isalnum() or c in "_+" else "-" for c in take.view)
    return f"record-{record.id}{view}{f'@{take.ev:+g}ev' if take.ev else ''}.png"


def save_images(record: Record, data: DataFolder, folder: Path) -> list[Path]:
    """What is left of a record's images, as PNG files: its frames, or else its crops."""
    cycle, taken = StoredCycle.in_folder(record, data), [take for take in record.takes if take.frame is not None]
    saved = []
    if not cycle.obstacle:
        for take, path in zip(taken, cycle.frames, strict=True):
            saved.append(folder / frame_name(record, take))
            write_image(saved[-1], read_frame(path))
    elif record.has_crops:
        for number, (crop, facts) in enumerate(read_pages(data.crops(record.id)), 1):
            saved.append(folder / f"record-{record.id}.crop-{number}-at-{facts['x']}-{facts['y']}.png")
            write_image(saved[-1], crop)
    return saved


def write_bundle(record: Record, data: DataFolder, path: Path) -> None:
    """A record whose frames are gone still makes a bundle, with its crops, but cannot be replayed."""
    cycle = StoredCycle.in_folder(record, data)
    with tempfile.TemporaryDirectory() as scratch, packing(path, BUNDLE, record=asdict(record)) as archive:
        for image in save_images(record, data, Path(scratch)):
            archive.write(image, f"images/{image.name}")
        if record.setup:
            intact(cycle.recipe, record.setup.recipe_digest)
            for name, file in files_in(cycle.recipe).items():
                archive.writestr(f"recipe/{name}", file.read_bytes())  # not read-only, as the revision's are
            if record.setup.calibration:
                archive.writestr("calibration.json", record.setup.calibration)


@contextmanager
def opened_bundle(path: Path) -> Iterator[StoredCycle]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        manifest = unpack(path, BUNDLE, folder)
        try:
            record = TypeAdapter(Record).validate_json(json.dumps(manifest.get("record")))
        except ValidationError:
            raise InputError(f"{path} is damaged: its manifest holds no record.") from None
        taken = [take for take in record.takes if take.frame is not None]
        if [take.frame for take in taken] != list(range(len(taken))) or _NEEDED_KEYS - set(record.decided):
            raise InputError(f"{path} is damaged: its record is incomplete.")
        if record.setup:
            check_self_contained(folder / "recipe", path)
        yield StoredCycle(record, folder / "recipe", tuple(folder / "images" / frame_name(record, t) for t in taken))

"""What is on disk of a stored cycle, and its bundle as a download."""

import shutil
import tempfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import fastapi
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from imaging.pixels import Image
from recipes.folder import RECIPE_FILE
from recipes.schema import Recipe
from station.hmi.hub import hub
from station.hmi.operator.darkroom import pack
from station.hmi.routes import routes
from station.hmi.slow import run_slow
from station.records.record import Images, Record
from station.records.revisions import stored_folder

if TYPE_CHECKING:
    from station.records.tiff import Page

RecordId = Annotated[int, fastapi.Path(ge=1, le=2**62)]


@dataclass(frozen=True)
class StoredFrame:
    view: str
    ev: float
    path: Path

    def read(self) -> Image:
        from station.records.tape import read_frame  # loads numba

        return read_frame(self.path)


def stored_frames(record: Record) -> list[StoredFrame]:
    folder = hub().records.folder
    takes = record.takes if record.images is Images.KEPT else ()
    return [StoredFrame(t.view, t.ev, folder.frame(record.id, t.frame)) for t in takes if t.frame is not None]


def stored_crops(record: Record) -> list["Page"]:
    from station.records.tiff import read_pages

    return read_pages(hub().records.folder.crops(record.id)) if record.has_crops else []


def recipe_of(record: Record) -> Recipe | None:
    """As it was at that cycle."""
    return _recipe(stored_folder(hub().records.folder, record.setup.recipe_digest)) if record.setup else None


@lru_cache(32)
def _recipe(folder: Path) -> Recipe:
    return Recipe.load(folder / RECIPE_FILE)


@routes.get("/history/{record_id}/evidence.zip")
async def download_bundle(record_id: RecordId) -> FileResponse:
    record, scratch = hub().records.get(record_id), Path(tempfile.mkdtemp(prefix="station-evidence-"))
    path = scratch / f"record-{record_id}.zip"
    try:
        await run_slow(pack, record, hub().records.folder, path)
    except BaseException:
        shutil.rmtree(scratch)
        raise
    return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, scratch))

"""What is on disk of a stored cycle, and its bundle as a download."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import fastapi
from fastapi.responses import FileResponse

from imaging.pixels import Image
from recipes.folder import RECIPE_FILE
from recipes.schema import Recipe
from station.hmi.hub import hub
from station.hmi.operator.darkroom import pack
from station.hmi.routes import download, routes
from station.hmi.slow import run_slow
from station.records.record import Images, Record
from station.records.revisions import stored_folder

if TYPE_CHECKING:
    from station.records.tiff import Page

WRITING_S = 20
RecordId = Annotated[int, fastapi.Path(ge=1, le=2**62)]


@dataclass(frozen=True)
class StoredFrame:
    view: str
    ev: float
    path: Path

    def read(self) -> Image:
        from station.records.tape import read_frame  # loads numba

        return read_frame(self.path)


async def written(record_id: int, unless: Callable[[], bool] = lambda: False) -> Record:
    """The record, once its images are on disk."""
    for _ in range(4 * WRITING_S):
        record = await asyncio.to_thread(hub().records.get, record_id)
        if record.images is not Images.PENDING or unless():
            break
        await asyncio.sleep(0.25)
    return record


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
    record, folder = await asyncio.to_thread(hub().records.get, record_id), hub().records.folder
    return await download(f"record-{record_id}.zip", lambda path: run_slow(pack, record, folder, path))

"""Small pictures of rejects: from the line as it runs, or else from the stored images."""

import asyncio
from contextlib import suppress

import numpy as np
from fastapi import Response

from imaging.errors import StationError
from imaging.pixels import Image
from station.hmi.operator.evidence import RecordId, recipe_of, stored_crops, stored_frames, written
from station.hmi.routes import routes
from station.hmi.widgets import to_jpeg
from station.link.focus import focus_of
from station.link.glimpse import Cutout
from station.records.record import Record

SIDE_PX = 200
KEPT = 100
_kept: dict[int, bytes] = {}
_reading = asyncio.Lock()  # five browsers that ask at once read the frame once


def keep(record_id: int, image: Image) -> bytes:
    _kept[record_id] = jpeg = to_jpeg(image, SIDE_PX)
    for old in list(_kept)[:-KEPT]:
        _kept.pop(old, None)
    return jpeg


@routes.get("/history/{record_id}/thumbnail.jpg")
async def thumbnail(record_id: RecordId) -> Response:
    return Response(_kept.get(record_id) or await _read(record_id), media_type="image/jpeg")


async def _read(record_id: int) -> bytes:
    record = await written(record_id, unless=lambda: record_id in _kept)
    async with _reading:
        return _kept.get(record_id) or await asyncio.to_thread(lambda: keep(record_id, _from_disk(record)))


def _from_disk(record: Record) -> Image:
    with suppress(StationError):
        if (frames := stored_frames(record)) and (recipe := recipe_of(record)):
            view, box = focus_of(recipe, record.decided) or (frames[0].view, None)
            frame = next((frame for frame in frames if frame.view == view), frames[0])
            return Cutout.of(frame.read(), box, 4 * SIDE_PX).pixels
        if crops := stored_crops(record):
            return crops[-1][0]
    return np.full((8, 8), 96, np.uint8)

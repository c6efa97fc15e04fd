"""The picture behind a calibration's points, while the camera is not live."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from calibration.points import Size
from imaging.errors import StationError
from imaging.files import read_image
from imaging.headers import MAX_MEGAPIXELS
from imaging.pixels import Image
from recipes.folder import RECIPE_FILE
from recipes.schema import Recipe
from station.hmi.visit import Visit
from station.records.revisions import Revisions


def backdrop(visit: Visit, size: Size | None, picture: Path | None = None) -> Image | None:
    """That picture, or else the active recipe's reference, or else a plain field of that size."""
    with suppress(StationError):
        if picture and size in (None, (kept := read_image(picture)).shape[1::-1]):
            return kept
    with suppress(StationError):
        if (reference := _reference(visit)) is not None and size in (None, reference.shape[1::-1]):
            return reference
    return np.full(size[::-1], 90, np.uint8) if size and size[0] * size[1] <= MAX_MEGAPIXELS * 1e6 else None


def _reference(visit: Visit) -> Image | None:
    revisions = Revisions(visit.hub.changes)
    return _reference_in(revisions.folder(revisions.get(visit.hub.status.get("recipe_id", 0))))


@lru_cache(maxsize=1)
def _reference_in(folder: Path) -> Image | None:
    name = Recipe.load(folder / RECIPE_FILE).reference
    return read_image(folder / name) if name else None

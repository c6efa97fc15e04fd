"""The kinds of value that a recipe's tables share."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from imaging.geometry import Box

MAIN_VIEW = "main"
MAX_COORDINATE_PX = 100_000


def _sound_box(box: Box) -> Box:
    if box.width <= 0 or box.height <= 0:
        raise ValueError("a box is [x, y, width, height], with a positive width and height.")
    if max(map(abs, box)) > MAX_COORDINATE_PX:
        raise ValueError(f"a box is in pixels, up to {MAX_COORDINATE_PX}.")
    return box


def _four_numbers(box: object) -> object:
    if not isinstance(box, list | tuple) or len(box) != 4:
        raise ValueError(f"a box is [x, y, width, height], not {repr(box)[:80]}.")
    return box


def refuse_twins(names: Iterable[str], what: str) -> None:
    names = list(names)
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f'two {what} are named "{repeated[0]}". Rename one.')


Name = Annotated[str, Field(min_length=1, max_length=64)]
Share = Annotated[float, Field(ge=0, le=1)]
Score = Annotated[float, Field(gt=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
Angle = Annotated[float, Field(ge=-360, le=360)]
Scale = Annotated[float, Field(ge=0.5, le=2)]
Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE_PX, le=MAX_COORDINATE_PX)]
PixelBox = Annotated[Box, BeforeValidator(_four_numbers), AfterValidator(_sound_box)]
Stops = Annotated[tuple[Annotated[float, Field(ge=-8, le=8)], ...], Field(max_length=6)]

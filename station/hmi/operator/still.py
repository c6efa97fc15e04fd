"""What a cycle found, on a picture that is light enough for the running line."""

from dataclasses import dataclass
from typing import Self

from nicegui import ui

from imaging.geometry import Box
from recipes.schema import Recipe
from station.hmi.picture.found import tone_of
from station.hmi.widgets import jpeg_url
from station.link.client import Json
from station.link.glimpse import Cutout
from station.pipeline import shapes


@dataclass(frozen=True)
class Photo:
    url: str
    box: Box
    shapes: list[Json]
    name: str

    @classmethod
    def of(cls, cutout: Cutout, most_px: int, recipe: Recipe, result: Json, view: str, *, named: bool) -> Self:
        """From two metres away, only what is wrong is worth a label."""
        drawn = [
            {
                "points": [(round(x + 0.5, 1), round(y + 0.5, 1)) for x, y in shape.points],
                "closed": shape.closed,
                "tone": tone_of(shape).value,
                "label": shape.name if shape.text and shape.state == "bad" else "",
            }
            for shape in shapes.shapes(recipe, result, view)
            if shape.kind != "caliper" or shape.state == "bad"
        ]
        return cls(jpeg_url(cutout.pixels, most_px), cutout.box, drawn, view if named else "")


class Still(ui.element, component="still.js"):
    def show(self, photo: Photo | None) -> None:
        self._props["photo"] = photo and {**vars(photo), "box": list(photo.box)}

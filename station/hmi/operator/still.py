"""What a cycle found, on a picture: a light one for the running line, and shapes for one that zooms."""

from dataclasses import dataclass
from typing import Self

from nicegui import ui

from imaging.geometry import Box
from recipes.schema import Recipe
from station.hmi.picture import Shape, Tone
from station.hmi.widgets import jpeg_url
from station.link.client import Json
from station.link.glimpse import Cutout
from station.pipeline import shapes

_TONES = {"plain": Tone.FAINT, "good": Tone.FOUND, "allowed": Tone.WARNING, "bad": Tone.BAD}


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
                "tone": _tone(shape).value,
                "label": shape.name if shape.text and shape.state == "bad" else "",
            }
            for shape in shapes.shapes(recipe, result, view)
            if shape.kind != "caliper" or shape.state == "bad"
        ]
        return cls(jpeg_url(cutout.pixels, most_px), cutout.box, drawn, view if named else "")


class Still(ui.element, component="still.js"):
    def show(self, photo: Photo | None) -> None:
        self._props["photo"] = photo and {**vars(photo), "box": list(photo.box)}


def picture_shapes(recipe: Recipe, result: Json, view: str) -> list[Shape]:
    drawn = []
    for shape in shapes.shapes(recipe, result, view):
        points = shape.points if shape.closed else (*shape.points, *shape.points[-2:0:-1])  # there and back
        drawn.append(Shape.outline(points, label=shape.text, tone=_tone(shape)))
    return drawn


def _tone(shape: shapes.Shape) -> Tone:
    return Tone.PLAIN if shape.kind == "pick" else _TONES[shape.state]

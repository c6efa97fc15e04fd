"""What a cycle found, as shapes over a picture."""

from recipes.schema import Recipe
from station.hmi.picture.shapes import Shape, Tone
from station.link.client import Json
from station.pipeline import shapes

_TONES = {"plain": Tone.FAINT, "good": Tone.FOUND, "allowed": Tone.WARNING, "bad": Tone.BAD}


def found_shapes(recipe: Recipe, result: Json, view: str) -> list[Shape]:
    drawn = []
    for shape in shapes.shapes(recipe, result, view):
        points = shape.points if shape.closed else (*shape.points, *shape.points[-2:0:-1])  # there and back
        drawn.append(Shape.outline(points, label=shape.text, tone=tone_of(shape)))
    return drawn


def tone_of(shape: shapes.Shape) -> Tone:
    return Tone.PLAIN if shape.kind == "pick" else _TONES[shape.state]

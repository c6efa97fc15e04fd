"""What is drawn over a picture, in the image's own pixels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, Self, TypedDict, Unpack

from imaging.geometry import Box, Point

Kind = Literal["box", "outline", "line", "arrow", "point", "circle"]


class Tone(StrEnum):
    """Each has a line of its own as well as a colour."""

    PLAIN = "plain"
    FAINT = "faint"
    FOUND = "found"
    WARNING = "warning"
    BAD = "bad"
    MASK = "mask"


class Look(TypedDict, total=False):
    label: str
    tone: Tone
    key: str | None
    angle_deg: float | None
    ellipse: bool
    hole: float


@dataclass(frozen=True)
class Shape:
    """A box is two opposite corners, and a circle is its centre and a point on its rim."""

    kind: Kind
    points: tuple[Point, ...]
    label: str = ""
    tone: Tone = Tone.PLAIN
    key: str | None = None  # with one, it can be chosen, moved and resized
    angle_deg: float | None = None  # of a box about its centre; with one, it has a handle to turn it by
    ellipse: bool = False  # the one that fills the box
    hole: float = 0.0  # in the middle of a box, as a share of its width

    @classmethod
    def box(cls, box: Sequence[float], **look: Unpack[Look]) -> Self:
        x, y, width, height = box
        return cls("box", _points([(x - 0.5, y - 0.5), (x + width - 0.5, y + height - 0.5)]), **look)

    @classmethod
    def outline(cls, points: Iterable[Sequence[float]], **look: Unpack[Look]) -> Self:
        return cls("outline", _points(points), **look)

    @classmethod
    def line(cls, start: Sequence[float], end: Sequence[float], **look: Unpack[Look]) -> Self:
        return cls("line", _points([start, end]), **look)

    @classmethod
    def arrow(cls, start: Sequence[float], end: Sequence[float], **look: Unpack[Look]) -> Self:
        return cls("arrow", _points([start, end]), **look)

    @classmethod
    def point(cls, point: Sequence[float], **look: Unpack[Look]) -> Self:
        return cls("point", _points([point]), **look)

    @classmethod
    def circle(cls, centre: Sequence[float], radius: float, **look: Unpack[Look]) -> Self:
        return cls("circle", _points([centre, (centre[0] + radius, centre[1])]), **look)

    @property
    def as_box(self) -> Box:
        """The pixels inside a box."""
        (left, right), (top, bottom) = (sorted(ends) for ends in zip(*self.points, strict=True))
        return Box(round(left + 0.5), round(top + 0.5), round(right - left), round(bottom - top))


def _points(points: Iterable[Sequence[float]]) -> tuple[Point, ...]:
    return tuple((float(x), float(y)) for x, y in points)

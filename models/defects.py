"""What every defect model answers, whether it draws boxes or grades patches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from imaging.geometry import Box
from imaging.pixels import Image
from models.card import Card


class Extent(NamedTuple):
    """A `Box` with fractions: (2, 0, 3, 1) covers the pixels 2, 3 and 4 of the top row, as in COCO."""

    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Defect:
    label: str
    score: float
    box: Extent


class Finder(Protocol):
    """A model that is loaded and warm. Threads may share it."""

    @property
    def labels(self) -> tuple[str, ...]: ...

    @property
    def card(self) -> Card | None:
        """A user's export has none."""

    @property
    def provider(self) -> str: ...

    @property
    def min_score(self) -> float:
        """The threshold that the model's training recommends."""

    def find(self, image: Image, regions: Sequence[Box] | None = None, min_score: float | None = None) -> list[Defect]:
        """Best first, in the pixels of the image (grey or BGR, 8 or 16 bits). No regions means all of it."""

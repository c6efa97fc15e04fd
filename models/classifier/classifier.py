"""A trained patch classifier, ready for the line."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from imaging.geometry import Box
from imaging.pixels import Image
from models.classifier.grading import Grader, cell_px_at
from models.classifier.heat import HeatMap
from models.defects import Defect
from models.runtime import SHIPPED, Model, ModelError, Provider


class PatchClassifier:
    """A `Finder`. It keeps nothing from one image to the next, so threads may share it."""

    def __init__(self, model: Model, scale: float | None = None) -> None:
        """`scale` resizes images first, in place of the card's figure."""
        if not (sight := model.card.sight) or "images" not in model.card.inputs:
            raise ModelError("The classifier's card does not say what it looks for. Train it again.")
        self.card, self.provider = model.card, model.provider
        self.labels, self.min_score = sight.labels, sight.min_score
        channels, cell_px = model.card.inputs["images"][1], cell_px_at(sight.scale if scale is None else scale)
        self._grader = Grader(lambda images: model.run(images=images), sight.labels, channels, cell_px)

    @classmethod
    def load(
        cls, path: Path | None = None, provider: Provider = "auto", threads: int = 1, scale: float | None = None
    ) -> Self:
        """With no path, the shipped one."""
        return cls(Model.load(path or SHIPPED / "classifier.onnx", "classifier", provider, threads), scale)

    def heat_map(self, image: Image, regions: Sequence[Box] | None = None) -> HeatMap:
        return self._grader.heat_map(image, regions)

    def find(self, image: Image, regions: Sequence[Box] | None = None, min_score: float | None = None) -> list[Defect]:
        """Best first. With regions: as much of each defect as lies in them, to the nearest cell."""
        return self.heat_map(image, regions).defects(self.min_score if min_score is None else min_score)

"""The paper's measure: right and wrong grades of 64 px patches that do not overlap."""

from dataclasses import dataclass

import numpy as np

from imaging.pixels import Image
from models.classifier.examples import FIRST_LABEL, GOOD
from models.classifier.grading import PATCH_PX, STRIDE_PX

PATCH_CELLS = PATCH_PX // STRIDE_PX


@dataclass
class PatchCounts:
    """A patch that holds only a defect's blurred rim is not counted."""

    defective: int = 0
    found: int = 0
    good: int = 0
    false_alarms: int = 0

    def add(self, truth: Image, hot_cells: Image) -> None:
        truth, hot = _greatest(truth, PATCH_PX), _greatest(hot_cells, PATCH_CELLS)
        self.defective += int(np.count_nonzero(truth >= FIRST_LABEL))
        self.found += int(np.count_nonzero(hot[truth >= FIRST_LABEL]))
        self.good += int(np.count_nonzero(truth == GOOD))
        self.false_alarms += int(np.count_nonzero(hot[truth == GOOD]))

    @property
    def recall(self) -> float | None:
        return self.found / self.defective if self.defective else None

    @property
    def precision(self) -> float | None:
        return self.found / hot if (hot := self.found + self.false_alarms) else None


def _greatest(values: Image, side: int) -> Image:
    for axis in (0, 1):
        values = np.maximum.reduceat(values, np.arange(0, values.shape[axis], side), axis)
    return values

"""A heat map, the defects in it, and its picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from imaging.pixels import Floats, Image
from models.defects import Defect, Extent
from models.detection.prepare import eight_bits

# A defect is the cells about its peak that reach the highest of these below it, so no threshold changes its box.
OUTLINE_LEVELS = (0.4, 0.1, 0.01, 0.001)
MAX_DEFECTS = 1000
OPACITY = 0.7


@dataclass(frozen=True)
class HeatMap:
    """For each label, the chance that each square cell of the image shows it. Outside the regions it is 0."""

    labels: tuple[str, ...]
    chances: Floats  # labels, rows, columns
    cell_px: int
    size: tuple[int, int]  # the image's width and height

    @property
    def heat(self) -> Floats:
        """The chance of any defect, cell by cell."""
        return np.asarray(np.minimum(self.chances.sum(axis=0), 1), np.float32)

    def defects(self, min_score: float) -> list[Defect]:
        """Best first. A defect's score is its hottest cell."""
        heat, found, above = self.heat, list[Defect](), np.inf
        for level in OUTLINE_LEVELS:
            if above <= min_score:
                break
            count, owners, stats, _ = cv2.connectedComponentsWithStats((heat >= level).view(np.uint8))
            peaks = np.zeros(count, np.float32)
            np.maximum.at(peaks, owners[owners > 0].astype(np.intp), heat[owners > 0])
            new = np.flatnonzero((peaks >= max(min_score, level)) & (peaks < above))
            for blob in new[np.argsort(-peaks[new], kind="stable")][: MAX_DEFECTS - len(found)]:
                x, y, width, height = stats[blob, :4].tolist()
                window = np.s_[..., y : y + height, x : x + width]
                label = self.labels[int(self.chances[window][:, owners[window] == blob].sum(axis=1).argmax())]
                left, top = x * self.cell_px, y * self.cell_px
                across, down = min(width * self.cell_px, self.size[0] - left), height * self.cell_px
                found.append(
                    Defect(label, float(peaks[blob]), Extent(left, top, across, min(down, self.size[1] - top)))
                )
            above = level
        return found

    def over(self, image: Image) -> Image:
        """The image in 8-bit BGR, tinted from violet where a defect is unlikely to yellow where it is sure."""
        cells = cv2.convertScaleAbs(self.heat, alpha=255)
        heat = cv2.resize(cells, None, fx=self.cell_px, fy=self.cell_px)[: self.size[1], : self.size[0]]
        grey = cv2.cvtColor(eight_bits(image, 1), cv2.COLOR_GRAY2BGR)
        opacity = np.minimum(heat * np.float32(2 * OPACITY / 255), np.float32(OPACITY))
        return cv2.blendLinear(cv2.applyColorMap(heat, cv2.COLORMAP_PLASMA), grey, opacity, 1 - opacity)

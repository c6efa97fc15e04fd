"""A picture of what a model found."""

from collections.abc import Sequence

import cv2
import numpy as np

from imaging.pixels import Image
from models.defects import Defect
from models.detection.prepare import eight_bits

LEAST_PX = 640  # a smaller image is enlarged, so that the captions do not hide it
# Okabe and Ito's colours, which the colour-blind can tell apart, as BGR.
_COLOURS = ((0, 159, 230), (233, 180, 86), (115, 158, 0), (66, 228, 240), (167, 121, 204), (0, 94, 213))


def draw_defects(image: Image, defects: Sequence[Defect], labels: Sequence[str]) -> Image:
    zoom = max(1, LEAST_PX // max(image.shape[:2]))
    canvas = cv2.resize(eight_bits(image, 3), None, fx=zoom, fy=zoom)
    canvas = cv2.cvtColor(canvas, cv2.COLOR_GRAY2BGR) if canvas.ndim == 2 else canvas
    size_px, font = max(14, max(canvas.shape) // 100), cv2.FontFace("uni")
    line_px = size_px // 7
    for defect in reversed(defects):  # the best on top
        colour, caption = _COLOURS[labels.index(defect.label) % len(_COLOURS)], f"{defect.label} {defect.score:.2f}"
        x, y, width, height = (round(value * zoom) for value in defect.box)
        cv2.rectangle(canvas, (x - line_px, y - line_px), (x + width + line_px, y + height + line_px), colour, line_px)
        across, down = cv2.getTextSize((0, 0), caption, (0, 0), font, size_px)[2] + 4, size_px * 4 // 3
        left, top = np.clip((x - line_px, y - line_px - down), 0, (max(0, canvas.shape[1] - across), y)).tolist()
        cv2.rectangle(canvas, (left, top, across, down), colour, cv2.FILLED)
        cv2.putText(canvas, caption, (left + 2, top + size_px), (0, 0, 0), font, size_px)
    return canvas

"""The contact sheet: for each class, a row of real defects above rows of made ones, all enlarged alike."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from imaging.files import read_image
from imaging.pixels import Image
from models.datasets import Mark, Sample
from models.detection.prepare import eight_bits

CELL_PX, GAP_PX, TITLE_PX = 156, 4, 26
COLUMNS, MADE_ROWS, MAX_CLASSES = 10, 3, 20
LEAST_VIEW_PX, VIEW_BOXES = 96, 1.6
PAPER, INK, BOX = (245, 245, 245), (30, 30, 30), (0, 200, 255)


class ContactSheet:
    """It shows the first images that it is offered, so it flatters no method."""

    def __init__(self, real: Sequence[Sample] = ()) -> None:
        self._real = real
        self._cells: defaultdict[str, list[Image]] = defaultdict(list)

    def offer(self, image: Image, marks: Sequence[Mark]) -> None:
        cells = self._cells[marks[0].label if marks else ""]
        if len(cells) < COLUMNS * (MADE_ROWS if marks else 1):
            cells.append(cell(image, marks, marks[0] if marks else None))

    def draw(self) -> Image:
        bands = []
        for label in sorted(self._cells, key=lambda label: (not label, label))[:MAX_CLASSES]:
            shown = [(sample, mark) for sample in self._real for mark in sample.marks if mark.label == label]
            shown = shown[:: max(1, len(shown) // COLUMNS)][:COLUMNS]
            real = [cell(read_image(sample.path, colour=True), sample.marks, mark) for sample, mark in shown]
            bands += band(f"{label}: real", real) + band(f"{label or 'Good'}: made", self._cells[label])
        return np.vstack(bands)


def band(title: str, cells: Sequence[Image]) -> list[Image]:
    if not cells:
        return []
    pitch = CELL_PX + GAP_PX
    strip = np.full((TITLE_PX + pitch * -(-len(cells) // COLUMNS), pitch * COLUMNS + GAP_PX, 3), PAPER, np.uint8)
    cv2.putText(strip, title, (GAP_PX, TITLE_PX - 8), cv2.FONT_HERSHEY_SIMPLEX, 0.6, INK, 1, cv2.LINE_AA)
    for index, picture in enumerate(cells):
        top, left = TITLE_PX + pitch * (index // COLUMNS), GAP_PX + pitch * (index % COLUMNS)
        strip[top : top + CELL_PX, left : left + CELL_PX] = picture
    return [strip]


def cell(image: Image, marks: Sequence[Mark], centre: Mark | None) -> Image:
    """The surroundings of one mark, or the whole image. Boxes show as corners, which hide no seam."""
    frame = np.array(image.shape[1::-1])
    box = np.array(centre.box if centre else (0, 0, *frame))
    side = int(min(max(LEAST_VIEW_PX, VIEW_BOXES * box[2:].max()), frame.max()))
    corner = np.clip(box[:2] + (box[2:] - side) / 2, 0, np.maximum(frame - side, 0)).astype(int)
    view = eight_bits(image, 3)[corner[1] : corner[1] + side, corner[0] : corner[0] + side]
    zoom = CELL_PX / side
    size = np.clip(np.round(np.array(view.shape[1::-1]) * zoom), 1, CELL_PX).astype(int)
    picture = np.full((CELL_PX, CELL_PX, 3), PAPER, np.uint8)
    picture[: size[1], : size[0]] = np.atleast_3d(
        cv2.resize(view, size.tolist(), interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    )
    for x, y, width, height in (mark.box for mark in marks):
        (left, top), (right, bottom) = ((np.array([(x, y), (x + width, y + height)]) - corner) * zoom).astype(int)
        for across, inward in ((left - 1, 4), (right, -4)):
            for down, lower in ((top - 1, 4), (bottom, -4)):
                bracket = np.array([(across + inward, down), (across, down), (across, down + lower)], np.int32)
                cv2.polylines(picture, [bracket], False, BOX)
    return picture

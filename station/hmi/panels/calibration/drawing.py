"""A calibration's points, reach and errors, as shapes over the camera's picture."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from calibration import Calibration, Observation
from calibration.album import View
from calibration.arrows import error_gain, robot_axes
from calibration.points import Size, xy
from imaging.pixels import Image
from station.hmi.picture import Shape, Tone
from station.hmi.words import t

MAX_ARROWS = 700
MAX_LABELS = 40
NAMED_WORST = 3
MAX_SKETCHED = 40
_SQUARE_PX = 40


def sketch(kind: str, across: int, down: int) -> tuple[Image, list[Shape]]:
    """A board of that kind, with what is to be counted numbered along two sides."""
    inner = kind == "chessboard"
    rows, columns = np.indices((down + inner, across + inner))
    dark = np.ones_like(rows) if kind == "circles" else (rows + columns + 1) % 2
    y, x = np.indices((_SQUARE_PX, _SQUARE_PX)) - (_SQUARE_PX - 1) / 2
    ink = np.kron(dark, np.hypot(x, y) < _SQUARE_PX / 4 if kind == "circles" else np.ones_like(x))
    if kind == "charuco":
        ink += np.kron(1 - dark, np.maximum(abs(x), abs(y)) < _SQUARE_PX / 4) / 2
    first = (2 if inner else 1.5) * _SQUARE_PX - 0.5
    counted = {(step, 0): step + 1 for step in range(across)} | {(0, step): step + 1 for step in range(down)}
    marks = [
        Shape.point([first + step * _SQUARE_PX for step in place], label=str(count), tone=Tone.FOUND)
        for place, count in counted.items()
    ]
    return np.pad(220 - 170 * ink, _SQUARE_PX, constant_values=220).astype(np.uint8), marks


def places(size: Size | None) -> list[Shape]:
    """Where the mark is best shown: five across and four down."""
    if not size:
        return []
    across, down = (
        np.linspace(size[0] / 20, side - size[0] / 20, count) for side, count in zip(size, (5, 4), strict=True)
    )
    return [Shape.circle((x, y), size[0] / 40, tone=Tone.FAINT) for x in across for y in down]


def boards(views: Sequence[View], chosen: int | None = None) -> list[Shape]:
    """Each board's outline, so that what none of them covers stands out."""
    shapes = []
    for index, view in enumerate(views):
        if view.sighting:
            hull = cv2.convexHull(view.sighting.pixels).reshape(-1, 2)
            tone = Tone.BAD if view.dropped else Tone.FOUND if index == chosen else Tone.FAINT
            shapes.append(Shape.outline(hull, tone=tone, label=view.name if tone is not Tone.FAINT else ""))
    return shapes


def lens_errors(views: Sequence[View], gain: float) -> list[Shape]:
    ends = [
        (pixel, pixel + gain * error)
        for view in views
        if view.sighting and view.errors_px is not None
        for pixel, error in zip(view.sighting.pixels, view.errors_px, strict=True)
    ]
    return [Shape.arrow(*pair, tone=Tone.FOUND) for pair in ends[:: 1 + len(ends) // MAX_ARROWS]]


def points(observations: Sequence[Observation]) -> list[Shape]:
    numbered = len(observations) <= MAX_LABELS
    return [
        Shape.point((point.x_px, point.y_px), label=str(number) * numbered, tone=Tone.FOUND)
        for number, point in enumerate(observations, 1)
    ]


def stray(point: Observation, label: str, size: Size) -> Shape:
    return Shape.circle((point.x_px, point.y_px), max(size) / 30, label=label, tone=Tone.BAD)


def robot_gain(calibration: Calibration, size: Size) -> float:
    squares = [math.hypot(*residual.error_px) ** 2 for residual in calibration.residuals]
    return error_gain(math.sqrt(sum(squares) / max(1, len(squares))) / 2, size)  # few arrows, so long ones


def robot(calibration: Calibration, size: Size) -> list[Shape]:
    gain, residuals = robot_gain(calibration, size), calibration.residuals
    worst = sorted(range(len(residuals)), key=lambda index: -residuals[index].left_out_mm)
    shapes = [Shape.outline(calibration.area.hull_px, tone=Tone.FAINT)]
    for rank, index in enumerate(worst[:MAX_ARROWS]):
        residual = residuals[index]
        label = f"{index + 1}: {residual.left_out_mm:.4f} mm" if rank < NAMED_WORST else ""
        end = np.add(residual.pixel, np.multiply(residual.error_px, gain)).tolist()
        shapes.append(Shape.circle(residual.pixel, max(size) / 200, label=label, tone=Tone.FOUND))
        shapes.append(Shape.arrow(residual.pixel, end, tone=Tone.FOUND))
    middle = complex(*np.mean(calibration.area.hull_px, axis=0))
    for name, step in robot_axes(calibration, middle).items():
        tip = xy(middle + step * max(size) / 12)
        shapes += [Shape.arrow(xy(middle), tip), Shape.circle(tip, 0.5, label=name)]
    return shapes + fiducials(calibration)


def fiducials(calibration: Calibration) -> list[Shape]:
    numbered = enumerate(calibration.fiducials, 1)
    return [Shape.box(each.box, label=t("Fiducial {number}", number=number)) for number, each in numbered]


def extent(calibration: Calibration) -> Size:
    """Its resolution, or else room for its points."""
    width, height = np.max(calibration.area.hull_px, axis=0) + calibration.area.margin_px
    return calibration.size or (math.ceil(width), math.ceil(height))

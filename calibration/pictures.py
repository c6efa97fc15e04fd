"""Pictures of a calibration: where its points lie, and which way each is wrong."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from calibration.arrows import error_gain, robot_axes
from calibration.lens_fit import LensFit
from calibration.points import Points, Size, as_rows
from calibration.robot import Calibration
from imaging.pixels import Image

FIELD_SIDE = 900
PAD = 24
HEADER = 72
PANEL = 420
LINE = 22
INK, BARE, COVERED = (50, 45, 40), (215, 215, 215), (255, 246, 236)
BLUE, RED = (170, 100, 20), (40, 40, 210)


class _Sheet:
    """The camera's image as a grey field under two lines of text, with room for a list on its right."""

    def __init__(self, size: Size, listed: int) -> None:
        self.scale = FIELD_SIDE / max(size)
        width, height = round(size[0] * self.scale), round(size[1] * self.scale)
        self.panel_x = width + 2 * PAD
        shape = HEADER + max(height, LINE * (listed + 1)) + PAD, self.panel_x + PANEL, 3
        self.image: Image = np.full(shape, 255, np.uint8)
        cv2.rectangle(self.image, (PAD, HEADER), (PAD + width, HEADER + height), BARE, cv2.FILLED)

    def place(self, pixels: Points) -> Image:
        return as_rows(pixels * self.scale + complex(PAD, HEADER)).round().astype(np.int32)

    def text(self, words: str, x: int, y: int, colour: tuple[int, int, int] = INK, size: float = 0.45) -> None:
        cv2.putText(self.image, words, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1, cv2.LINE_AA)

    def cover(self, pixels: Points) -> None:
        hull = cv2.convexHull(self.place(pixels))
        cv2.fillConvexPoly(self.image, hull, COVERED)

    def errors(self, pixels: Points, errors_px: Points, colour: tuple[int, int, int]) -> None:
        for start, end in zip(self.place(pixels).tolist(), self.place(pixels + errors_px).tolist(), strict=True):
            cv2.line(self.image, start, end, colour, 1, cv2.LINE_AA)
            cv2.circle(self.image, start, 2, colour, cv2.FILLED, cv2.LINE_AA)

    def bars(self, title: str, rows: Sequence[tuple[str, float | None, str, bool]]) -> None:
        """Name, value, label and whether it is bad."""
        self.text(title, self.panel_x, HEADER + 10)
        largest = max((value for _, value, _, bad in rows if value and not bad), default=1.0)
        for index, (name, value, label, bad) in enumerate(rows, 1):
            y, colour = HEADER + 10 + LINE * index, RED if bad else BLUE
            self.text(name if len(name) <= 22 else f"...{name[-19:]}", self.panel_x, y, RED if bad else INK, 0.4)
            left = self.panel_x + 175
            right = left + round(110 * min((value or 0) / largest, 1.2))
            cv2.rectangle(self.image, (left, y - 10), (right, y + 1), colour, cv2.FILLED)
            self.text(label, right + 6, y, RED if bad else INK, 0.4)


def draw_lens(fit: LensFit) -> Image:
    sheet = _Sheet(fit.lens.size, len(fit.views))
    gain = error_gain(fit.lens.rms_px, fit.lens.size)
    sheet.text(f"Lens: {fit.lens.rms_px:.3f} px RMS, {fit.coverage:.0%} of the image covered", PAD, 30, size=0.65)
    sheet.text(f"Grey: no view reached there. Lines: each point's error, x{gain:g}.", PAD, 55)
    used = [
        (view.sighting.pixels @ np.array([1, 1j]), view.errors_px @ np.array([1, 1j]))
        for view in fit.views
        if view.sighting and view.errors_px is not None and not view.dropped
    ]
    for pixels, _ in used:
        sheet.cover(pixels)
    for pixels, errors_px in used:
        sheet.errors(pixels, errors_px * gain, BLUE)
    rows = [
        (v.name, v.rms_px, (f"{v.rms_px:.3f} " if v.rms_px else "") + "dropped" * bool(v.dropped), bool(v.dropped))
        for v in fit.views
    ]
    sheet.bars("Error of each view, px", rows)
    return sheet.image


def draw_robot(calibration: Calibration) -> Image:
    pixels = np.array([complex(*residual.pixel) for residual in calibration.residuals])
    errors_px = np.array([complex(*residual.error_px) for residual in calibration.residuals])
    margin = calibration.area.margin_px
    size = calibration.size or (math.ceil(pixels.real.max() + margin), math.ceil(pixels.imag.max() + margin))
    worst = sorted(calibration.residuals, key=lambda residual: -residual.left_out_mm)[:20]
    sheet = _Sheet(size, len(worst))
    gain = error_gain(math.sqrt(np.mean(abs(errors_px) ** 2)), size)
    title = f"Robot: {calibration.loo_rms_mm:.4f} mm RMS left out, {calibration.plane.model} model"
    sheet.text(title, PAD, 30, size=0.65)
    sheet.text(f"Grey: a pose is refused there. Lines: each point's error, x{gain:g}.", PAD, 55)
    reach = (pixels[:, None] + margin * np.exp(2j * np.pi * np.arange(16) / 16)).ravel()
    sheet.cover(reach.real.clip(0, size[0]) + 1j * reach.imag.clip(0, size[1]))
    sheet.errors(pixels, errors_px * gain, BLUE)
    for residual in worst[:3]:
        x, y = sheet.place(np.array([complex(*residual.pixel)]))[0].tolist()
        sheet.text(residual.name.partition(" (")[0], x - 20, y + 18, size=0.4)
    middle = pixels.mean()
    for name, step in robot_axes(calibration, middle).items():
        start, end, label = sheet.place(middle + step / sheet.scale * np.array([0, 70, 88])).tolist()
        cv2.arrowedLine(sheet.image, start, end, INK, 2, cv2.LINE_AA)
        sheet.text(name, label[0] - 10, label[1] + 5, size=0.55)
    sheet.bars(
        "Worst points when left out, mm", [(r.name, r.left_out_mm, f"{r.left_out_mm:.4f}", False) for r in worst]
    )
    return sheet.image

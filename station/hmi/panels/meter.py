"""Focus, histogram and clipping of a live picture."""

from collections.abc import Callable

import cv2
import numpy as np
from nicegui import ui

from imaging.geometry import Box
from imaging.pixels import Image
from imaging.sharpness import CLIPPED_LEVEL, MIN_SIDE_PX, Measures, histogram, measure
from station.hmi.panels.parts import box, pane, reading
from station.hmi.picture import Shape, Tone
from station.hmi.words import t

MUCH_CLIPPED = 0.001
MAP_PX = 700  # the width at which clipped areas are outlined
MAX_OUTLINES = 20


class Meter:
    """Focus is measured in a box that can be dragged, and the rest over the whole frame."""

    def __init__(self) -> None:
        self._region: Box | None = None
        self._peak = 0.0
        with pane("flex-none live"), box("in-line !gap-5 !items-start"):
            with box("w-44"):
                self._focus = reading(t("Focus"))
                self._share = ui.linear_progress(show_value=False, size="8px").props("instant-feedback")
                self._best = ui.label().classes("muted text-sm")
            self._blur = reading(t("Edge blur"))
            with box("w-52"):
                ui.label(t("Histogram, log scale")).classes("muted text-sm")
                with ui.element("svg").classes("histogram").props('viewBox="0 0 64 1" preserveAspectRatio=none'):
                    self._bars = ui.element("polygon")
            with box("facts"):
                names = t("Mean"), t("Clipped"), t("Black")
                self._mean, self._clipped, self._black = [(ui.label(n), ui.label().classes("w-20"))[1] for n in names]
        self.clear()

    def move(self, shape: Shape) -> None:
        self._region, self._peak = shape.as_box, 0.0

    def clear(self) -> None:
        for label in (self._focus, self._blur, self._mean, self._clipped, self._black):
            label.text = "-"
        self._best.text, self._share.value, self._bars.props["points"], self._peak = t("Higher is sharper"), 0, "", 0.0
        self._clipped.classes(remove="warn")

    def study(self, image: Image) -> Callable[[], list[Shape]]:
        white, region = int(np.iinfo(image.dtype).max), self._inside(image)
        whole, focus = measure(image, white=white), measure(image, region, white)
        shares, outlines = histogram(image, white=white), clipped_outlines(image, white) if whole.clipped else []

        def show() -> list[Shape]:
            self._show(whole, focus, shares)
            marks = [Shape.outline(outline, tone=Tone.WARNING) for outline in outlines]
            return [*marks, Shape.box(self._inside(image), label=t("Focus"), key="focus")]

        return show

    def _inside(self, image: Image) -> Box:
        height, width = image.shape[:2]
        x, y, across, down = self._region or Box(width // 3, height // 3, width // 3, height // 3)
        across, down = min(max(across, MIN_SIDE_PX), width), min(max(down, MIN_SIDE_PX), height)
        return Box(min(max(x, 0), width - across), min(max(y, 0), height - down), across, down)

    def _show(self, whole: Measures, focus: Measures, shares: list[float]) -> None:
        self._peak = max(self._peak, focus.sharpness)
        self._focus.text, self._share.value = f"{focus.sharpness:.0f}", focus.sharpness / (self._peak or 1)
        self._best.text = t("Best so far: {value}", value=f"{self._peak:.0f}")
        self._blur.text = "-" if focus.blur_px is None else f"{focus.blur_px:.1f} px"
        self._mean.text, self._black.text = f"{whole.mean:.0%}", f"{whole.black:.1%}"
        much = whole.clipped >= MUCH_CLIPPED
        self._clipped.text = "⚠ " * much + f"{whole.clipped:.1%}"
        self._clipped.classes(add="warn" * much, remove="warn" * (not much))
        heights = np.log1p(1e4 * np.array(shares)) / np.log1p(1e4)
        steps = (f"{x},{1 - height:.3f} {x + 1},{1 - height:.3f}" for x, height in enumerate(heights))
        self._bars.props["points"] = f"0,1 {' '.join(steps)} {len(shares)},1"


def clipped_outlines(image: Image, white: int) -> list[list[list[float]]]:
    """Of the largest areas that are white in any channel."""
    step = max(1, image.shape[1] // MAP_PX)
    clipped = np.atleast_3d(image[::step, ::step]).max(axis=2) >= CLIPPED_LEVEL / 255 * white
    joined = cv2.dilate(clipped.astype(np.uint8), np.ones((3, 3), np.uint8))
    contours = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    largest = sorted(contours, key=cv2.contourArea, reverse=True)[:MAX_OUTLINES]
    return [(cv2.approxPolyDP(contour, 1, True).reshape(-1, 2) * step).tolist() for contour in largest]

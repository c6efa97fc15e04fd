"""The report's charts and pictures, as inline SVG."""

import base64
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

import cv2
import numpy as np

from imaging.files import read_image
from models.defects import Extent
from models.detection.prepare import eight_bits
from models.evaluation.mistakes import Mistake
from models.evaluation.precision import Floats

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")  # safe for colour-blind eyes
DASHES = ("none", "7 4", "2 3")
WIDTH, HEIGHT, LEFT, TOP = 400, 260, 62, 12  # of a chart's plot
PICTURE_PX = 400
LEAST_CROP_PX = 240
MAX_BOXES = 20


class Line(NamedTuple):
    name: str
    x: Floats
    y: Floats


def chart(title: str, x_name: str, y_name: str, lines: Sequence[Line], mark_x: float | None = None) -> str:
    """Both axes run from 0 to 1. `mark_x` gets an upright line."""
    shapes, keys = [], []
    for tick in np.linspace(0, 1, 6):
        x, y = LEFT + tick * WIDTH, TOP + (1 - tick) * HEIGHT
        shapes += [
            f'<path class="grid" d="M{x:.0f} {TOP}v{HEIGHT}M{LEFT} {y:.0f}h{WIDTH}"/>',
            f'<text x="{x:.0f}" y="{TOP + HEIGHT + 17}" text-anchor="middle">{tick:.1f}</text>',
            f'<text x="{LEFT - 6}" y="{y + 4:.0f}" text-anchor="end">{tick:.0%}</text>',
        ]
    if mark_x is not None:
        shapes.append(f'<path class="threshold" d="M{LEFT + mark_x * WIDTH:.1f} {TOP}v{HEIGHT}"/>')
    for index, line in enumerate(lines):
        turn, colour = divmod(index, len(COLOURS))
        pen = f'class="curve" stroke="{COLOURS[colour]}" stroke-dasharray="{DASHES[turn % len(DASHES)]}"'
        points = (f"{LEFT + x * WIDTH:.1f},{TOP + (1 - y) * HEIGHT:.1f}" for x, y in zip(line.x, line.y, strict=True))
        shapes.append(f'<polyline {pen} points="{" ".join(points)}"/>')
        keys.append(f'<span><svg width="22" height="8"><path {pen} d="M0 4h22"/></svg> {escape(line.name)}</span>')
    shapes += [
        f'<text x="{LEFT + WIDTH / 2}" y="{TOP + HEIGHT + 36}" text-anchor="middle">{x_name}</text>',
        f'<text transform="translate(11 {TOP + HEIGHT / 2}) rotate(-90)" text-anchor="middle">{y_name}</text>',
    ]
    frame = f'role="img" aria-label="{title}" viewBox="0 0 {LEFT + WIDTH + 14} {TOP + HEIGHT + 44}"'
    return f'<figure><h3>{title}</h3><svg {frame}>{"".join(shapes)}</svg><p class="keys">{"".join(keys)}</p></figure>'


def picture(mistake: Mistake) -> str:
    """The image about the mistake, close enough to see it, with the labels and the detections drawn on."""
    image = eight_bits(read_image(mistake.sample.path, colour=True), 3)
    x, y, width, height = mistake.focus
    side = round(max(LEAST_CROP_PX, 1.6 * width, 1.6 * height))
    across, down = min(side, image.shape[1]), min(side, image.shape[0])
    left = round(np.clip(x + (width - across) / 2, 0, image.shape[1] - across))
    top = round(np.clip(y + (height - down) / 2, 0, image.shape[0] - down))
    gain = PICTURE_PX / max(across, down)
    crop = image[top : top + down, left : left + across]
    if gain < 1:
        crop = cv2.resize(
            crop, (max(round(across * gain), 1), max(round(down * gain), 1)), interpolation=cv2.INTER_AREA
        )
    data = base64.b64encode(cv2.imencode(".jpg", crop, (cv2.IMWRITE_JPEG_QUALITY, 88))[1].tobytes()).decode()

    def outline(box: Extent, kind: str, words: str) -> str:
        x, y, width, height = (gain * value for value in (box.x - left, box.y - top, box.width, box.height))
        if x > gain * across or y > gain * down or x + width < 0 or y + height < 0:
            return ""
        # Labels are named above their boxes and detections below, so that the two do not collide.
        line = np.clip(y - 5 if kind == "true" else y + height + 19, 17, gain * down - 5)
        start = np.clip(x, 3, max(gain * across - 11 * len(words), 3))
        box_tag = f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"/>'
        return f'<g class="{kind}">{box_tag}<text x="{start:.0f}" y="{line:.0f}">{escape(words)}</text></g>'

    boxes = [outline(mark.box, "true", mark.label) for mark in mistake.sample.marks]
    shown = sorted(mistake.shown, key=lambda defect: defect.box != mistake.focus)[:MAX_BOXES]
    boxes += [outline(defect.box, "found", f"{defect.label} {defect.score:.2f}") for defect in shown]
    size = f'width="{gain * across:.0f}" height="{gain * down:.0f}"'
    margins = (gain * across - PICTURE_PX) / 2, (gain * down - PICTURE_PX) / 2
    inner = (
        f'<svg x="{-margins[0]:.0f}" y="{-margins[1]:.0f}" {size}><image {size} href="data:image/jpeg;base64,{data}"/>'
    )
    return f'<svg class="picture" viewBox="0 0 {PICTURE_PX} {PICTURE_PX}">{inner}{"".join(boxes)}</svg></svg>'

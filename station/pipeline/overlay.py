"""A picture of what a cycle found: each view with its shapes, and beside them the verdict and a close look."""

import math
import textwrap
from collections.abc import Callable, Mapping, Sequence

import cv2
import numpy as np

from imaging.geometry import Point, Pose
from imaging.pixels import Image, to_eight_bits
from models.fusion import Fuser
from recipes.schema import MAIN_VIEW, Recipe
from station.pipeline.frames import Frame, Shot
from station.pipeline.job import Job
from station.pipeline.result import Result
from station.pipeline.shapes import Shape, gauge_text, shapes

FOUND, MISSED, SEARCHED, PICK = (90, 210, 60), (60, 60, 255), (255, 190, 90), (255, 0, 255)
_COLOURS = {"plain": SEARCHED, "good": FOUND, "allowed": (0, 200, 255), "bad": MISSED}
_HEIGHT_PX, _INSET_PX, _LINE_PX = 1000, 640, 30
_SHIFT = 4  # bits of sub-pixel precision in drawing
_MOST_NAMES = 24

Projection = Callable[[float, float], Point]


def as_inspected(recipe: Recipe, frames: Mapping[Shot, Frame | None], fuser: Fuser | None) -> dict[str, Image]:
    """Each view that there is a frame of, fused if it has a bracket and all of that is there."""
    images = {}
    for name in recipe.view_names:
        own, *others = (frames.get(Shot(name, ev)) for ev in (0.0, *recipe.view(name).bracket_ev))
        if own:
            alike = [
                f.image for f in others if f and (f.image.shape, f.image.dtype) == (own.image.shape, own.image.dtype)
            ]
            whole = others and len(alike) == len(others)
            images[name] = fuser.fuse([own.image, *alike]) if fuser and whole else own.image
    return images


def draw_views(job: Job, frames: Mapping[Shot, Frame | None], result: Result) -> Image:
    fused = job.inspector.fuser if job.inspector and any(view.fused for view in result.views) else None
    images = {name: to_eight_bits(image) for name, image in as_inspected(job.recipe, frames, fused).items()}
    answer = result.to_json()
    drawn = {name: shapes(job.recipe, answer, name) for name in images}
    drawn[MAIN_VIEW] = _search_area(job, result) + drawn[MAIN_VIEW]
    columns = math.ceil(math.sqrt(len(images)))
    rows = math.ceil(len(images) / columns)
    height = max(_HEIGHT_PX // rows, 600)
    width = min(round(1.6 * height), max(round(height * each.shape[1] / each.shape[0]) for each in images.values())) + 1
    sheet = np.full((max(_HEIGHT_PX, rows * height), columns * width + _INSET_PX, 3), 32, np.uint8)
    for number, (name, image) in enumerate(images.items()):
        cell = sheet[number // columns * height :, number % columns * width :][:height, : max(1, width - 1)]
        _draw_view(cell, image, drawn[name])
        if len(images) > 1:
            _write_label(cell, name, (10, 26), (235, 235, 235))
    side, top = sheet[:, -_INSET_PX:], 0
    if focus := _focus(job, result):
        (name, middle, rim_px), top = focus, _INSET_PX
        scale, half = 2.6 * rim_px / _INSET_PX, (_INSET_PX - 1) / 2
        view = Pose(middle[0] - half * scale, middle[1] - half * scale, 0, scale)
        warp, flags = np.array([[scale, 0, view.x], [0, scale, view.y]]), cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        side[:top] = cv2.warpAffine(images[name], warp, (top, top), flags=flags).reshape(top, top, -1)
        _draw_shapes(side[:top], drawn[name], view.to_local, names=False)
    for row, line in enumerate(_caption(result)):
        write_text(side, line, (16, top + (row + 1) * _LINE_PX), (235, 235, 235))
    return sheet


def write_text(canvas: Image, text: str, origin: Point, colour: Sequence[int], size_px: int = 19) -> None:
    cv2.putText(canvas, text, (round(origin[0]), round(origin[1])), colour, cv2.FontFace("uni"), size_px)


def _write_label(canvas: Image, text: str, origin: Point, colour: Sequence[int]) -> None:
    """On a dark ground, and kept inside the canvas."""
    x, y, width, height = cv2.getTextSize(canvas.shape[1::-1], text, (0, 20), cv2.FontFace("uni"), 19)
    left, base = (
        round(max(2, min(origin[0], canvas.shape[1] - width - 2))),
        round(max(22, min(origin[1], len(canvas) - 6))),
    )
    canvas[base - 20 + y : base - 20 + y + height + 2, left + x - 2 : left + x + width + 2] //= 3
    write_text(canvas, text, (left, base), colour)


def _draw_view(cell: Image, image: Image, drawn: Sequence[Shape]) -> None:
    zoom = min(cell.shape[0] / image.shape[0], cell.shape[1] / image.shape[1])
    width, height = (max(1, round(side * zoom)) for side in image.shape[1::-1])
    resized = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    cell[:height, :width] = resized.reshape(height, width, -1)
    _draw_shapes(cell, drawn, lambda x, y: ((x + 0.5) * zoom - 0.5, (y + 0.5) * zoom - 0.5), names=True)


def _search_area(job: Job, result: Result) -> list[Shape]:
    """Where the level that was not found was looked for."""
    if not result.levels or result.levels[-1].found:
        return []
    level = job.levels[len(result.levels) - 1]
    area = level.area(result.levels[-2].pose if len(result.levels) > 1 else None)
    sides = (side + 2 * (area.margin_px or 0) for side in level.settings.box[2:])
    return [Shape("level", level.name, "plain", tuple(area.expected.corners(*sides)))] if area.margin_px else []


def _focus(job: Job, result: Result) -> tuple[str, Point, float] | None:
    """The view, middle and radius of what deserves a close look: the worst defect, or else the last level tried."""
    if result.defects:
        x, y, width, height = result.defects[0].box
        return result.defects[0].view, (x + width / 2, y + height / 2), max(24, width / 2, height / 2)
    if not result.levels:
        return None
    last, before = job.levels[len(result.levels) - 1], result.levels[-2].pose if len(result.levels) > 1 else None
    middle = result.levels[-1].pose or (before and last.area(before).expected)
    return (MAIN_VIEW, (middle.x, middle.y), last.rim_px) if middle else None


def _draw_shapes(canvas: Image, drawn: Sequence[Shape], project: Projection, *, names: bool) -> None:
    labels: list[tuple[str, Point, tuple[int, int, int]]] = []
    for shape in drawn:
        points, colour = (
            [project(*point) for point in shape.points],
            PICK if shape.kind == "pick" else _COLOURS[shape.state],
        )
        fixed = np.round(np.array(points) * 2**_SHIFT).astype(np.int32)
        bold = shape.kind == "pick" or (names and shape.state != "plain")
        cv2.polylines(canvas, [fixed], shape.closed, colour, 1 + bold, cv2.LINE_AA, _SHIFT)
        if names and shape.text:
            labels.append((shape.text, max(points), colour))
    taken: list[Point] = []
    for text, (x, y), colour in labels[::-1][:_MOST_NAMES]:
        while any(abs(y - other_y) < 22 and abs(x - other_x) < 220 for other_x, other_y in taken):
            y += 22
        taken.append((x, y))
        _write_label(canvas, text, (x + 8, y), colour)


def _caption(result: Result) -> list[str]:
    cause = result.reason or result.pose_source
    lines = [f"{result.verdict.word.upper()}{f': {cause.word}' if cause else ''}".replace("_", " ")]
    lines += textwrap.wrap(result.message, 62)
    if (pick := result.pick) and (bound := result.uncertainty):
        lines.append(f"pick ({pick.x:.2f}, {pick.y:.2f}) ± {bound.px:.2f} px, {pick.angle_deg:.2f}° ± {bound.deg:.2f}°")
    if target := result.target:
        lines.append(f"robot ({target.x_mm:.3f}, {target.y_mm:.3f}) mm, {target.rz_deg:.2f}°")
    for level in result.levels[-4:]:
        scores = ("none" if score is None else f"{score:.3f}" for score in (level.score, level.runner_up))
        lines.append("{}: score {}, runner-up {}, {:.1f} ms".format(level.name, *scores, level.ms))
    return lines + [gauge_text(vars(gauge)) for gauge in result.gauges]

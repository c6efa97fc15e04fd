"""A stored cycle's pictures. Measured pixels stand beside generated ones, and each says which it is."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from nicegui import ui

from imaging.errors import StationError
from imaging.pixels import Image
from station.hmi.hub import hub
from station.hmi.operator.darkroom import Crop, inspected_view, level_crops
from station.hmi.operator.evidence import StoredFrame, recipe_of, stored_crops, stored_frames, written
from station.hmi.picture import Picture
from station.hmi.picture.found import found_shapes
from station.hmi.slow import end_with_page, run_slow
from station.hmi.widgets import explain, jpeg_url
from station.hmi.wording import figure
from station.hmi.words import mark, t
from station.link.focus import focus_of
from station.records.record import Images, Record

_KINDS = {
    "taught": mark("Taught"),
    "measured": mark("Measured"),
    "restored": mark("Restored (generated)"),
    "fused": mark("Fused (generated)"),
}
_GONE = {
    Images.NONE: mark("No picture was taken"),
    Images.CROPS: mark("The whole frames of an ordinary pass are not kept."),
    Images.EXPIRED: mark("The frames have expired."),
}


async def views(record: Record) -> None:
    with _loading():
        record = await written(record.id)
        if not (frames := stored_frames(record)):
            await _crops(record)
            return
        recipe, result = await asyncio.to_thread(recipe_of, record), record.decided
        fused = {view["name"] for view in result.get("views", ()) if view["fused"]}
        focus = focus_of(recipe, result) if recipe else None
        first = next((n for n, frame in enumerate(frames) if focus and frame.view == focus[0]), 0)
        with ui.row().classes("items-center no-wrap"):
            choice = ui.toggle({n: _title(frame) for n, frame in enumerate(frames)}, value=first).classes("takes")
            ui.space()
            outlines = ui.switch(t("Outlines"), value=True)
        with ui.element("div").classes("pair"):
            measured, generated = _captioned(t("Measured")), _captioned(t("Fused (generated)"))

        def draw() -> None:
            shapes = found_shapes(recipe, result, frames[choice.value].view) if recipe and outlines.value else []
            measured[1].overlay(shapes)
            generated[1].overlay(shapes)

        async def show() -> None:
            _end_with_page()
            frame = frames[choice.value]
            generated[0].visible = frame.view in fused
            image = await asyncio.to_thread(frame.read)
            if frame is frames[choice.value]:
                measured[1].show(image)
                generated[1].show(None)
                draw()
            if frame.view in fused:
                inspected = await run_slow(inspected_view, record, hub().records.folder, frame.view)
                if frame is frames[choice.value]:
                    generated[1].show(inspected)
                    draw()

        choice.on_value_change(show)
        outlines.on_value_change(draw)
        await show()


async def levels(record: Record) -> None:
    with _loading():
        record = await written(record.id)
        if not stored_frames(record):
            await _crops(record)
            return
        crops = await run_slow(level_crops, record, hub().records.folder)
        for level in reversed(record.decided["levels"]):  # the last decides
            score, runner_up = (figure(level[key], ".3f") for key in ("score", "runner_up"))
            scores = t("score {score}, runner-up {other}", score=score, other=runner_up)
            with ui.row().classes("items-baseline"):
                ui.label(level["name"]).classes("heading")
                ui.label(t("Refused")).classes("bad").set_visibility(not level["found"])
                ui.label(scores if level["pose"] else "").classes("muted")
            with ui.element("div").classes("crops"):
                for crop in crops.get(level["name"], ()):
                    _crop(crop.pixels, _caption(crop), generated=crop.kind in ("restored", "fused"))
        ui.label(t("Generated pixels only suggest where to look. The verdict rests on measured ones.")).classes("muted")


async def _crops(record: Record) -> None:
    ui.label(t(_GONE.get(record.images, mark("The frames could not be saved.")))).classes("muted")
    takes = {take.frame: take for take in record.takes}
    with ui.element("div").classes("crops"):
        for pixels, about in await asyncio.to_thread(stored_crops, record):
            take = takes[about["frame"]]
            _crop(pixels, f"{about['name']} · {take.view}{_exposure(take.ev)}")


@contextmanager
def _loading() -> Iterator[None]:
    spinner = ui.spinner(size="48px").classes("loading")
    _end_with_page()
    try:
        yield
    except StationError as error:
        ui.label(explain(error)).classes("notice bad")
    finally:
        if not spinner.is_deleted:
            spinner.visible = False


def _end_with_page() -> None:
    if task := asyncio.current_task():
        end_with_page(task)


def _captioned(caption: str) -> tuple[ui.element, Picture]:
    with ui.element("figure") as figure_:
        picture = Picture(group="record")
        ui.label(caption).classes("muted")
    return figure_, picture


def _crop(pixels: Image, caption: str, *, generated: bool = False) -> None:
    with ui.element("figure").classes("generated" if generated else ""):
        ui.element("img").props.update(src=jpeg_url(pixels), alt=caption)
        ui.label(caption)


def _caption(crop: Crop) -> str:
    return t(_KINDS[crop.kind]) + _exposure(crop.ev)


def _title(frame: StoredFrame) -> str:
    return frame.view + _exposure(frame.ev)


def _exposure(ev: float) -> str:
    return f" {ev:+g} EV" if ev else ""

"""Choosing what the draft is tried on."""

import asyncio
import shutil
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from nicegui import ui

from imaging.errors import InputError, StationError
from recipes.schema import MAIN_VIEW
from station.hmi.editor import parts, samples
from station.hmi.editor.controls import icon_button
from station.hmi.editor.editing import NOT_READY, Editing
from station.hmi.editor.samples import Sample
from station.hmi.editor.taking import Taking
from station.hmi.reasons import name_of
from station.hmi.uploads import IMAGES, upload
from station.hmi.widgets import button, toast
from station.hmi.wording import REJECTS
from station.hmi.words import mark, t
from station.pipeline.frames import HeldFrames
from station.records.query import Filter
from station.records.record import Record

_SOURCES = {
    "reference": mark("Reference"),
    "camera": mark("Camera"),
    "images": mark("Images"),
    "stored": mark("Stored cycles"),
}


class Sources:
    """`tabs` goes above the picture, and `controls` below it."""

    def __init__(self, editing: Editing) -> None:
        self.editing, self._taking = editing, Taking(editing)
        self._last: dict[str, Sample | None] = {}
        self._upload_index = 0

    def tabs(self) -> None:
        editing = self.editing
        with ui.tabs() as tabs:
            for name, words in _SOURCES.items():
                ui.tab(name, t(words))
        tabs.on("update:model-value", lambda: self._open(tabs.value), args=[])
        ui.space()
        view = ui.select([MAIN_VIEW], value=MAIN_VIEW).props("dense").classes("view")
        view.props.update({"aria-label": t("View"), "prefix": t("View")})

        def choose() -> None:
            editing.view = view.value
            editing.refresh()

        def sync() -> None:
            tabs.value, names = editing.source, parts.view_names(editing.table)
            if (view.options, view.value) != (names, editing.view):
                view.set_options(names, value=editing.view)
            view.visible = len(names) > 1

        view.on("update:model-value", choose, args=[])
        editing.listeners.append(sync)

    def controls(self) -> None:
        editing = self.editing
        rows = {source: ui.element("div").classes(f"takes {source}") for source in _SOURCES}
        with rows["reference"]:
            button(t("Grab a reference"), self._taking.grab_reference, icon="photo_camera")
            upload(t("Upload a reference"), self._taking.upload_reference, IMAGES)
        with rows["camera"]:
            button(t("Grab"), self._grab_sample, icon="photo_camera")
        with rows["images"]:
            upload(t("Upload"), self._upload_sample, IMAGES, multiple=True)
            self._stepper(lambda step: self._show_upload(self._upload_index + step))
            icon_button("delete_outline", t("Remove the images"), self._drop_uploads)
        with rows["stored"]:
            self._rejects = ui.checkbox(t("Rejects"), on_change=lambda: self._step_stored(0))
            self._stepper(self._step_stored)
        with ui.element("div").classes("takes sample") as shown:
            title = ui.label().classes("title")
            button(t("As reference"), self._taking.adopt_sample)

        def sync() -> None:
            for source, row in rows.items():
                row.visible = source == editing.source
            shown.visible, title.text = bool(editing.sample), editing.sample.title if editing.sample else ""
            self._last[editing.source] = editing.sample

        editing.listeners.append(sync)

    def _stepper(self, step: Callable[[int], Awaitable[None]]) -> None:
        icon_button("chevron_left", t("Previous"), lambda: step(-1))
        icon_button("chevron_right", t("Next"), lambda: step(1))

    async def _open(self, source: Any) -> None:
        self.editing.look_at(source, self._last.get(source))
        if source == "images" and not self.editing.sample:
            await self._show_upload(0)
        elif source == "stored" and not self.editing.sample:
            await self._step_stored(0)

    async def _grab_sample(self) -> None:
        await self.editing.settled()
        if not (recipe := self.editing.recipe):
            raise InputError(NOT_READY)
        try:
            frames = await self._taking.grab(samples.shots_of(recipe, recovering=True))
        except StationError:
            if self.editing.visit.hub.status.get("state") != "halted":
                raise
            frames = await self._taking.grab(
                samples.shots_of(recipe, recovering=False)
            )  # beyond its range, as a cycle would
        if frames:
            self.editing.look_at(
                "camera", Sample(t("Grabbed at {time}", time=time.strftime("%H:%M:%S")), HeldFrames(frames))
            )

    async def _upload_sample(self, path: Path, name: str) -> None:
        await self._show_upload(await asyncio.to_thread(samples.keep_upload, self.editing.draft.folder, path, name))

    async def _show_upload(self, which: int | Path) -> None:
        if found := await asyncio.to_thread(samples.uploaded_parts, self.editing.draft.folder):
            if isinstance(which, Path):
                which = next((at for at, part in enumerate(found) if which in (part.source, *part.others.values())), 0)
            self._upload_index = index = which % len(found)
            self.editing.look_at(
                "images", Sample(f"{index + 1}/{len(found)}  {found[index].source.name}", found[index])
            )

    async def _drop_uploads(self) -> None:
        self.editing.look_at("images")
        await asyncio.to_thread(shutil.rmtree, self.editing.draft.folder / samples.UPLOADS, True)

    async def _step_stored(self, step: int) -> None:
        """From the newest, if the step is 0. A recipe that has never run is tried on the cycles of any."""
        editing, records = self.editing, self.editing.visit.hub.records
        origin, after = editing.draft.state.origin, editing.sample.record if step and editing.sample else None
        own = origin.recipe_id if origin and origin.revision else None
        only = Filter(recipe_id=own, with_frames=True, verdicts=REJECTS if self._rejects.value else ())
        if found := await asyncio.to_thread(records.page, only, 1, after, newest_first=step <= 0 or not after):
            await self.show_stored(found[0])
        else:
            toast(t("There are no more stored cycles with frames."))

    async def show_stored(self, record: Record) -> None:
        frames = await asyncio.to_thread(samples.stored_frames, record, self.editing.visit.hub.records.folder)
        title = t("Record {number}, was: {verdict}", number=record.id, verdict=name_of(record.decided["verdict"]))
        self.editing.look_at("stored", Sample(title, frames, record))

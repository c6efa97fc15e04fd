"""Choosing what the draft is tried on, and taking a reference."""

import asyncio
import shutil
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from nicegui import ui

from imaging.errors import InputError, StationError
from imaging.files import write_image
from imaging.pixels import Image
from recipes.folder import RECIPE_FILE
from recipes.schema import MAIN_VIEW, Recipe, View
from station.control.codes import Command
from station.hmi.editor import edits, parts, samples
from station.hmi.editor.controls import icon_button
from station.hmi.editor.document import Table, get
from station.hmi.editor.editing import NOT_READY, Editing
from station.hmi.editor.files import IMAGES
from station.hmi.editor.samples import Sample
from station.hmi.operator.wording import REJECTS
from station.hmi.reasons import name_of
from station.hmi.widgets import button, confirm, toast, upload
from station.hmi.words import mark, t
from station.link.manual import grab_views
from station.pipeline.frames import Frame, HeldFrames, Shot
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
        self.editing = editing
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
            button(t("Grab a reference"), self._grab_reference, icon="photo_camera")
            upload(t("Upload a reference"), self._upload_reference, accept=IMAGES)
        with rows["camera"]:
            button(t("Grab"), self._grab_sample, icon="photo_camera")
        with rows["images"]:
            upload(t("Upload"), self._upload_sample, accept=IMAGES, multiple=True)
            self._stepper(lambda step: self._show_upload(self._upload_index + step))
            icon_button("delete_outline", t("Remove the images"), self._drop_uploads)
        with rows["stored"]:
            self._rejects = ui.checkbox(t("Rejects"), on_change=lambda: self._step_stored(0))
            self._stepper(self._step_stored)
        with ui.element("div").classes("takes sample") as shown:
            title = ui.label().classes("title")
            button(t("As reference"), self._adopt_sample)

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

    async def _grab(self, shots: dict[Shot, tuple[View, float]]) -> dict[Shot, Frame] | None:
        visit = self.editing.visit
        if visit.hub.status.get("state") != "halted":
            if not await confirm(t("The camera is free only while the station is halted."), t("Halt and grab")):
                return None
            await visit.request(Command.HALT)
        frames = await visit.call(grab_views, visit.who, {repr(shot): view for shot, view in shots.items()})
        return {shot: frames[repr(shot)] for shot in shots}

    async def _grab_sample(self) -> None:
        await self.editing.settled()
        if not (recipe := self.editing.recipe):
            raise InputError(NOT_READY)
        try:
            frames = await self._grab(samples.shots_of(recipe, recovering=True))
        except StationError:
            if self.editing.visit.hub.status.get("state") != "halted":
                raise
            frames = await self._grab(samples.shots_of(recipe, recovering=False))  # beyond its range, as a cycle would
        if frames:
            self.editing.look_at(
                "camera", Sample(t("Grabbed at {time}", time=time.strftime("%H:%M:%S")), HeldFrames(frames))
            )

    async def _grab_reference(self) -> None:
        await self.editing.settled()
        table, view = self.editing.table, self.editing.view
        views = {name: View.parse(keys, RECIPE_FILE) for name, keys in table.get("views", {}).items()}
        settings = Recipe.model_construct(format=1, id=1, name="", views=views).view(view)  # it has no levels yet
        if await self._may_replace() and (frames := await self._grab({Shot(view): (settings, 0.0)})):
            await self._use_image(frames[Shot(view)].image)

    async def _upload_reference(self, path: Path, name: str) -> None:
        await asyncio.to_thread(samples.read_upload, path, name)
        if await self._may_replace():
            await self._use_file(path)

    async def _adopt_sample(self) -> None:
        sample, view = self.editing.sample, self.editing.view
        if not sample or (image := await asyncio.to_thread(sample.image, view)) is None:
            raise InputError(t("No frame of this view"))
        if await self._may_replace():
            await self._use_image(image)

    async def _may_replace(self) -> bool:
        table, view = self.editing.table, self.editing.view
        if parts.leader(table, view) != view:
            question = t('View "{view}" shares another reference. Give it one of its own?', view=view)
        elif view == MAIN_VIEW and get(table, parts.TAUGHT):
            question = t(
                "The pick was taught on the old reference, and goes with it. Teach it again before a robot picks."
            )
        elif parts.drawn_on(table, view):
            question = t("What is drawn stays where it is. Move it onto the part in the new reference.")
        else:
            return True
        return await confirm(question, t("Use as the reference"))

    async def _use_image(self, image: Image) -> None:
        with tempfile.TemporaryDirectory(prefix="station-reference-") as folder:
            await asyncio.to_thread(write_image, Path(folder) / "reference.png", image)
            await self._use_file(Path(folder) / "reference.png")

    async def _use_file(self, path: Path) -> None:
        editing, view = self.editing, self.editing.view
        name = await asyncio.to_thread(editing.draft.keep_file, path, f"reference{path.suffix}")

        def edit(table: Table) -> None:
            edits.set_value(table, parts.reference_key(view), name)
            if view == MAIN_VIEW:
                edits.set_value(table, parts.TAUGHT, None)

        await editing.change(edit)
        editing.look_at("reference")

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

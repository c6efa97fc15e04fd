"""The picture with its tools: the reference to draw on, or another frame with what was found in it."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import Any

from nicegui import background_tasks, ui

from imaging.errors import StationError
from imaging.pixels import Image
from imaging.settings import key_text
from recipes.schema import MAIN_VIEW
from recipes.snapshot import Key
from station.hmi.editor import edits, outlines, parts
from station.hmi.editor.captions import owner
from station.hmi.editor.document import Table, get
from station.hmi.editor.editing import Editing
from station.hmi.editor.samples import read_reference
from station.hmi.picture import Picture, Shape, Tone
from station.hmi.picture.found import found_shapes
from station.hmi.widgets import explain
from station.hmi.words import mark, t

_TOOLS = {
    "move": (mark("Move"), "open_with"),
    "level": (mark("Level"), "crop_free"),
    "mask": (mark("Mask"), "texture"),
    "pick": (mark("Pick"), "gps_fixed"),
    "region": (mark("Region"), "highlight_alt"),
    "gauge": (mark("Gauge"), "straighten"),
}
_EMPTY = {
    "reference": mark("No reference yet"),
    "camera": mark("Press Grab to take frames with this draft's views."),
    "images": mark("Upload images to try. p7@side.png is the view “side” of p7.png."),
    "stored": mark("No stored cycle is chosen."),
}
USUAL_LEVELS = 2  # until it has these, a new recipe stays ready for the next


class Canvas:
    def __init__(self, editing: Editing) -> None:
        self.editing = editing
        self._tool = "move" if "locate" in editing.table or "inspect" in editing.table else "level"
        self._shapes: dict[Key, Shape] = {}
        self._wanted: Any = ()
        self._image: Image | None = None
        with ui.element("div").classes("tools"):
            self._buttons = {
                name: ui.button(t(words), icon=icon, color=None, on_click=partial(self._take, name)).props("stack")
                for name, (words, icon) in _TOOLS.items()
            }
        self.picture = Picture(on_draw=self._drawn, on_edit=self._edited, on_select=self._chosen)
        editing.listeners.append(self._sync)

    @property
    def _reference(self) -> str | None:
        table = self.editing.table
        name: str | None = get(table, parts.reference_key(parts.leader(table, self.editing.view)))
        return name

    def _take(self, tool: str) -> None:
        self._tool = tool
        if tool == "move":
            self.editing.refresh()
        else:
            self.editing.look_at("reference")

    def _sync(self) -> None:
        editing, drawing = self.editing, self.editing.source == "reference"
        wanted = editing.source, self._reference if drawing else editing.sample, "" if drawing else editing.view
        if wanted != self._wanted:
            self._wanted, self._image = wanted, None
            background_tasks.create(self._load(wanted), name="show a frame")
        tool = self._tool if drawing else "move"
        locates = parts.leader(editing.table, editing.view) == MAIN_VIEW and "locate" in editing.table
        for name, button in self._buttons.items():
            button.props["aria-pressed"] = str(name == tool).lower()
            button.enabled = name == "move" or bool(self._reference and (locates or name != "pick"))
        self.picture.tool = None if tool == "move" else "point" if tool == "pick" else "box"
        if self._image is not None:
            self.picture.show(self._image, self._overlay())

    def _overlay(self) -> list[Shape]:
        editing = self.editing
        result = editing.tried.result if editing.tried else None
        if editing.source != "reference":
            return found_shapes(editing.recipe, result, editing.view) if editing.recipe and result else []
        self._shapes = outlines.editable(editing.table, editing.view)
        if owner(self._key(self.picture.selected)) != editing.selected:
            chosen = parts.PICK if editing.selected == parts.LOCATE else editing.selected
            self.picture.selected = key_text(chosen) if chosen else None
        shapes = [*outlines.guides(editing.table, self._shapes, editing.selected), *self._shapes.values()]
        if editing.recipe and result:  # edges and defects alone, as the rest would only cover what is drawn
            leader = parts.leader(editing.table, editing.view)
            unlocated: dict[str, Any] = {**result, "levels": [], "x_px": None}
            found = (one for one in found_shapes(editing.recipe, unlocated, leader) if one.tone is not Tone.FAINT)
            shapes += [replace(one, label="") if one.tone is Tone.FOUND else one for one in found]
        return shapes

    async def _load(self, wanted: Any) -> None:
        editing, image = self.editing, None
        source, held, view = wanted
        empty = t("No frame of this view") if held else t(_EMPTY[source])
        try:
            if isinstance(held, str):
                image = await asyncio.to_thread(read_reference, editing.draft.folder / held)
            elif held:
                image = await asyncio.to_thread(held.image, view)
        except StationError as error:
            empty = explain(error)
        if wanted is self._wanted and not self.picture.is_deleted:
            self._image, self.picture.props["emptyText"] = image, empty
            self.picture.show(image, [] if image is None else self._overlay())

    def _key(self, text: str | None) -> Key:
        return next((key for key, shape in self._shapes.items() if shape.key == text), ())

    def _chosen(self, text: str | None) -> None:
        key = self._key(text)
        self.editing.select(owner(key) if key else None)

    async def _edited(self, shape: Shape) -> None:
        def edit(table: Table) -> Key:
            outlines.reshape(table, key, shape)
            return owner(key)

        if key := self._key(shape.key):
            self.picture.selected = shape.key
            await self.editing.change(edit)

    async def _drawn(self, shape: Shape) -> None:
        editing, tool = self.editing, self._tool
        view, selected, in_mm = editing.view, editing.selected, editing.in_mm

        def add(table: Table) -> Key:
            if tool == "pick":
                outlines.reshape(table, parts.PICK, shape)
                return parts.LOCATE
            if tool == "mask":
                return edits.add_mask(table, view, shape.as_box, selected)
            if tool == "gauge":
                return edits.add_gauge(table, view, shape.as_box, in_mm=in_mm)
            return (edits.add_level if tool == "level" else edits.add_region)(table, view, shape.as_box)

        await editing.change(add)
        few = len(get(editing.table, parts.levels_key(MAIN_VIEW), ())) < USUAL_LEVELS and not editing.draft.state.origin
        if self._tool == tool and not (tool == "level" and view == MAIN_VIEW and few):
            self._take("move")

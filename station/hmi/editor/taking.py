"""Taking frames from the camera, and making a picture the reference."""

import asyncio
import tempfile
from pathlib import Path

from imaging.errors import InputError
from imaging.files import read_image, write_image
from imaging.pixels import Image
from recipes.folder import RECIPE_FILE
from recipes.schema import MAIN_VIEW, Recipe, View
from station.control.codes import Command
from station.hmi.dialogs import confirm
from station.hmi.editor import edits, parts
from station.hmi.editor.document import get
from station.hmi.editor.editing import Editing
from station.hmi.words import t
from station.link.manual import grab_views
from station.pipeline.frames import Frame, Shot


class Taking:
    def __init__(self, editing: Editing) -> None:
        self.editing = editing

    async def grab(self, shots: dict[Shot, tuple[View, float]]) -> dict[Shot, Frame] | None:
        visit = self.editing.visit
        if visit.hub.status.get("state") != "halted":
            if not await confirm(t("The camera is free only while the station is halted."), t("Halt and grab")):
                return None
            await visit.request(Command.HALT)
        frames = await visit.call(grab_views, visit.who, {repr(shot): view for shot, view in shots.items()})
        return {shot: frames[repr(shot)] for shot in shots}

    async def grab_reference(self) -> None:
        await self.editing.settled()
        table, view = self.editing.table, self.editing.view
        views = {name: View.parse(keys, RECIPE_FILE) for name, keys in table.get("views", {}).items()}
        settings = Recipe.model_construct(format=1, id=1, name="", views=views).view(view)  # it has no levels yet
        if await self._may_replace() and (frames := await self.grab({Shot(view): (settings, 0.0)})):
            await self._use_image(frames[Shot(view)].image)

    async def upload_reference(self, path: Path, name: str) -> None:
        await asyncio.to_thread(read_image, path)
        if await self._may_replace():
            await self._use_file(path)

    async def adopt_sample(self) -> None:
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
        await editing.change(lambda table: edits.set_reference(table, view, name))
        editing.look_at("reference")

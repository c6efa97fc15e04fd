"""Fields for the keys that name a file: a model or a mask, chosen or uploaded."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from nicegui import ui

from imaging.files import read_image
from models.runtime import MAX_MODEL_MB
from models.runtime import SHIPPED as WEIGHTS
from recipes.snapshot import Key
from station.hmi.editor.document import Table, get
from station.hmi.editor.drafts import own_files
from station.hmi.editor.fields import Fields, named
from station.hmi.uploads import IMAGES, Takes, upload
from station.hmi.words import t

MODELS = Takes((".onnx",), MAX_MODEL_MB)
SHIPPED = "shipped:"
_FOR_LOCATING = ("restorer", "fusion")


def shipped_defect_models() -> list[str]:
    return sorted(path.stem for path in WEIGHTS.glob("*.onnx") if path.stem not in _FOR_LOCATING)


class FileFields(Fields):
    def file(self, key: Key, usual: str) -> None:
        """Its own file, or the usual."""
        self.choice(key, dict, usual=usual)
        self._upload(key[-1] == "mask", lambda name: self.editing.set(key, name))

    def defect_model(self, key: Key) -> None:
        editing = self.editing

        def options() -> dict[str, str]:
            shipped = {SHIPPED + name: t("{name} (shipped)", name=name) for name in shipped_defect_models()}
            files = (name for name in own_files(editing.draft) if name.endswith(".onnx"))
            own, model = named(name for name in files if not name.startswith(_FOR_LOCATING)), get(editing.table, key)
            if "file" in model and "shipped" in model:
                own[model["file"]] = t("{name} (as published)", name=model["shipped"])
            return shipped | own

        def value() -> str | None:
            shipped = get(editing.table, (*key, "shipped"))
            return get(editing.table, (*key, "file")) or (shipped and SHIPPED + shipped)  # type: ignore[no-any-return]

        def save(chosen: str) -> Awaitable[None]:
            def edit(table: Table) -> None:
                model = get(table, key)
                model.pop("file", None)
                model.pop("shipped", None)
                model["shipped" if chosen.startswith(SHIPPED) else "file"] = chosen.removeprefix(SHIPPED)

            return editing.change(edit)

        self.choice((*key, "file"), options, save=save, value=value)
        self._upload(False, save)

    def _upload(self, image: bool, save: Callable[[str], Awaitable[None]]) -> None:
        async def take(path: Path, name: str) -> None:
            if image:
                await asyncio.to_thread(read_image, path)
            await save(await asyncio.to_thread(self.editing.draft.keep_file, path, name))

        with ui.element("div").classes("field file"):
            upload(t("Upload"), take, IMAGES if image else MODELS)

"""The editor's addresses."""

import asyncio
from pathlib import Path

from fastapi.responses import FileResponse
from nicegui import ui

from imaging.errors import InputError
from recipes.snapshot import Snapshot, check_self_contained
from station.hmi.editor.editing import Editing, shelf_of
from station.hmi.editor.listing import Listing
from station.hmi.editor.workbench import workbench
from station.hmi.frame import page
from station.hmi.hub import hub
from station.hmi.routes import download, needs, routes
from station.hmi.visit import Visit
from station.hmi.words import mark, t
from station.link.roles import Role
from station.records.revisions import freeze

_STYLE = Path(__file__).with_name("editor.css").read_text("utf-8")


@page("/recipes", mark("Recipes"), Role.ENGINEER, icon="edit", order=40)
async def recipes(visit: Visit, published: int = 0) -> None:
    ui.add_css(_STYLE)
    await Listing(visit).build(published)


@page("/recipes/{token}", mark("Recipes"), Role.ENGINEER)
async def draft(visit: Visit, token: str) -> None:
    ui.add_css(_STYLE)
    opened = await asyncio.to_thread(shelf_of(visit.hub).drafts.get, token)
    if opened.state.owner != visit.who:
        raise InputError(t("This draft is {owner}'s. You can work on a copy, from Recipes.", owner=opened.state.owner))
    workbench(Editing(visit, opened))


@routes.get("/recipes/{token}/recipe.zip", dependencies=[needs(Role.ENGINEER)])
async def export(token: str) -> FileResponse:
    def frozen() -> Snapshot:
        folder = shelf_of(hub()).drafts.get(token).folder
        check_self_contained(folder, folder)
        return freeze(folder)

    snapshot = await asyncio.to_thread(frozen)
    return await download(f"recipe-{snapshot.recipe.id}.zip", lambda path: asyncio.to_thread(snapshot.export, path))

"""The editor's addresses."""

import asyncio
from pathlib import Path

from nicegui import ui

from imaging.errors import InputError
from station.hmi.editor.editing import Editing, shelf_of
from station.hmi.editor.listing import Listing
from station.hmi.editor.workbench import workbench
from station.hmi.frame import page
from station.hmi.visit import Visit
from station.hmi.words import mark, t
from station.link.roles import Role

_STYLE = Path(__file__).with_name("editor.css").read_text("utf-8")


@page("/recipes", mark("Recipes"), Role.ENGINEER, icon="edit", order=40)
async def recipes(visit: Visit, published: int = 0) -> None:
    ui.add_css(_STYLE)
    await Listing(visit).build(published)


@page("/recipes/{token}", mark("Recipes"), Role.ENGINEER)
async def draft(visit: Visit, token: str) -> None:
    ui.add_css(_STYLE)
    opened = await asyncio.to_thread(shelf_of(visit).drafts.get, token)
    if opened.state.owner != visit.who:
        raise InputError(t("This draft is {owner}'s. You can work on a copy, from Recipes.", owner=opened.state.owner))
    workbench(Editing(visit, opened))

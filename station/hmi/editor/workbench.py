"""The page of one draft."""

import asyncio

from nicegui import ui

from imaging.errors import InputError
from imaging.settings import parse_toml
from recipes.folder import RECIPE_FILE
from station.hmi.dialogs import answer, confirm, sheet
from station.hmi.editor.canvas import Canvas
from station.hmi.editor.comparison import comparison
from station.hmi.editor.controls import icon_button
from station.hmi.editor.drafts import Draft
from station.hmi.editor.editing import NOT_READY, Editing
from station.hmi.editor.faults import check
from station.hmi.editor.fields import Fields
from station.hmi.editor.review import review_and_publish
from station.hmi.editor.sidebar import Sidebar
from station.hmi.editor.sources import Sources
from station.hmi.editor.stress_map import stress_map
from station.hmi.editor.verdict import Verdict
from station.hmi.widgets import button
from station.hmi.words import retell, t

LONGEST_TEXT = 200_000


def workbench(editing: Editing) -> None:
    sources = Sources(editing)
    with ui.element("div").classes("workbench"):
        with ui.element("div").classes("top"):
            _top(editing, sources)
        with ui.element("section").classes("stage"):
            with ui.element("div").classes("sources"):
                sources.tabs()
            canvas = Canvas(editing)
            with ui.element("div").classes("below"):
                sources.controls()
        with ui.element("aside"):
            Verdict(editing)
            Sidebar(editing, canvas.picture.zoom_to)
    editing.refresh()


def _top(editing: Editing, sources: Sources) -> None:
    async def compare() -> None:
        if record_id := await comparison(editing, comparing):
            await sources.show_stored(await asyncio.to_thread(editing.visit.hub.records.get, record_id))

    icon_button("arrow_back", t("All recipes"), lambda: ui.navigate.to("/recipes"))
    name = Fields(editing)
    name.text(("name",), str.strip)
    standing = ui.label().classes("standing muted")
    undo = icon_button("undo", t("Undo"), lambda: editing.become(Draft.undone))
    redo = icon_button("redo", t("Redo"), lambda: editing.become(Draft.redone))
    with ui.button(icon="more_vert", color=None) as more, ui.menu():
        more.props["aria-label"] = t("More")
        ui.menu_item(t("Edit as text"), lambda: _edit_text(editing))
        ui.menu_item(t("Export as a file"), lambda: _export(editing))
        ui.menu_item(t("Discard the draft"), lambda: _discard(editing))
    stressing: ui.button = button(t("Stress map"), lambda: stress_map(editing, stressing))
    comparing: ui.button = button(t("Compare"), compare)
    publishing: ui.button = button(t("Publish"), lambda: review_and_publish(editing, publishing), primary=True)

    def sync() -> None:
        name.sync()
        state = editing.draft.state
        undo.enabled, redo.enabled = bool(state.past), bool(state.future)
        revision = state.origin and state.origin.revision
        made_from = t("Draft of revision {number}", number=revision) if revision else t("New draft")
        standing.text = f"{t('Recipe {number}', number=editing.table.get('id', '?'))} · {made_from}\n" + (
            t("Every change is saved. Not published.")
        )

    editing.listeners.append(sync)


async def _edit_text(editing: Editing) -> None:
    """For comments, and for pasting. Only a sound recipe is taken, so the forms never meet a table of another shape."""

    def apply() -> None:
        try:
            faults = check(parse_toml(text.value, RECIPE_FILE), editing.draft.folder)[1]
            problems.text = "\n".join(f"{fault.key}: {retell(fault.problem)}".removeprefix(": ") for fault in faults)
        except InputError as error:
            problems.text = retell(str(error))
        if not problems.text:
            dialog.submit(text.value)

    await editing.settled()
    with sheet("recipe.toml", "sheet") as dialog:
        text = ui.textarea(value=editing.draft.text).classes("toml")
        text.props(f"rows=20 maxlength={LONGEST_TEXT} spellcheck=false aria-label=recipe.toml")
        problems = ui.label().classes("problem bad")
        with ui.row().classes("w-full justify-end"):
            button(t("Cancel"), dialog.close)
            button(t("Apply"), apply, primary=True)
    if isinstance(typed := await answer(dialog.props("persistent")), str):
        editing.selected = None
        await editing.become(lambda draft: draft.saved(typed))


async def _export(editing: Editing) -> None:
    await editing.settled()
    if not editing.recipe:
        raise InputError(NOT_READY)
    ui.download.from_url(f"/recipes/{editing.draft.token}/recipe.zip")


async def _discard(editing: Editing) -> None:
    if await confirm(t("Discard this draft? What is published stays as it is."), t("Discard")):
        await asyncio.to_thread(editing.draft.discard)
        ui.navigate.to("/recipes")

"""The last look before publishing: what changes, what teaching warns of, and who else has published."""

import asyncio
from collections.abc import Sequence
from typing import Any

from nicegui import ui

from imaging.errors import InputError
from station.hmi.dialogs import answer, sheet
from station.hmi.editor import publishing, typed
from station.hmi.editor.captions import CHOICES, place
from station.hmi.editor.controls import row_of, table_of, waiting
from station.hmi.editor.editing import Editing
from station.hmi.editor.publishing import Difference, Review
from station.hmi.editor.trials import Tried
from station.hmi.widgets import button, toast
from station.hmi.wording import clock
from station.hmi.words import retell, t

LONGEST_NOTE = 200


async def review_and_publish(editing: Editing, pressed: ui.button) -> None:
    async with waiting(pressed):
        _, tried = await editing.ready()
        if tried.result and tried.result["verdict"] == "not_located":
            raise InputError(t("The draft does not find the part in its own reference, so it cannot be published."))
        seen = await asyncio.to_thread(publishing.review, editing.shelf, editing.draft)
    choice, note = await _ask(editing, seen, tried)
    if choice == "publish":
        editing.visit.require(editing.visit.least)
        revision = await asyncio.to_thread(publishing.publish, editing.shelf, seen, editing.visit.who, note)
        ui.navigate.to(f"/recipes?published={revision.recipe_id}")
    elif choice == "renumber":
        await editing.set(("id",), await asyncio.to_thread(editing.shelf.free_id))
        await review_and_publish(editing, pressed)
    elif choice == "both":
        await editing.become(lambda _: publishing.keep_both(editing.shelf, seen))
        toast(t("Their changes are in your draft. Check it, then publish."))


async def _ask(editing: Editing, seen: Review, tried: Tried) -> tuple[object, str]:
    recipe, published = seen.snapshot.recipe, seen.published
    with sheet(t("Publish “{name}” as recipe {number}", name=recipe.name, number=recipe.id), "sheet") as dialog:
        if seen.number_taken and seen.entry:
            taken = t("Recipe {number} is already “{name}”.", number=recipe.id, name=seen.entry.name)
            ui.label(f"⚠ {taken}").classes("notice warn")
        elif seen.theirs is not None:
            _conflict(seen, seen.theirs)
        elif seen.mine:
            _changes(t("Your changes"), seen.mine)
        else:
            ui.label(t("No setting differs from what is published.") if published else t("This is a new recipe."))
        for level, warning in tried.warnings:
            ui.label(f"⚠ {level}: {retell(warning)}").classes("warn")
        if tried.result and tried.result["verdict"] != "pass":
            ui.label(f"⚠ {t('Its own reference does not pass.')} {retell(tried.result['message'])}").classes("warn")
        if recipe.id == editing.visit.hub.status.get("recipe_id"):
            ui.label(t("The station is running this recipe, and changes over between two cycles.")).classes("muted")
        note = ui.input(t("Note: what changed, and why")).props(f"maxlength={LONGEST_NOTE}").classes("w-full")
        with ui.row().classes("w-full justify-end"):
            button(t("Cancel"), dialog.close)
            if seen.number_taken:
                button(t("Replace that recipe"), lambda: dialog.submit("publish"))
                button(t("Take a free number"), lambda: dialog.submit("renumber"), primary=True)
            elif seen.theirs is not None:
                button(t("Publish mine, without theirs"), lambda: dialog.submit("publish"))
                button(t("Keep both"), lambda: dialog.submit("both"), primary=True)
            else:
                button(t("Publish"), lambda: dialog.submit("publish"), primary=True)
    return await answer(dialog), str(note.value).strip()[:LONGEST_NOTE]


def _conflict(seen: Review, theirs: list[Difference]) -> None:
    news = t("The recipe has changed since you began this draft.")
    if other := seen.published:
        facts = {"number": other.number, "who": other.who, "time": clock(other.time_us, date=True)}
        news += " " + t("It is now revision {number}, by {who}, {time}.", **facts) + f" {other.note}"
    ui.label(f"⚠ {news}").classes("notice warn")
    mine = {place(change.table, change.key): change.new for change in seen.mine}
    both = [where for change in theirs if mine.get(where := place(change.table, change.key), change.new) != change.new]
    _changes(t("Their changes"), theirs, both)
    _changes(t("Your changes"), seen.mine, both)
    if both:
        ui.label(t("You both changed the marked settings. “Keep both” takes your values for those.")).classes("warn")


def _changes(heading: str, changes: Sequence[Difference], marked: Sequence[str] = ()) -> None:
    with table_of((heading, t("Was"), t("Now"), ""), "changes"):
        for change in changes:
            where = place(change.table, change.key)
            old, new = _value(change.old), _value(change.new)
            if change.file:
                old, new = change.old and t("A file"), change.new and (t("Another file") if change.old else t("A file"))
            with row_of(where, old or "—", new or "—"):
                if where in marked:
                    ui.label(f"⚠ {t('Both')}").classes("warn")


def _value(value: Any) -> str:
    if isinstance(value, bool):
        return t("On") if value else t("Off")
    if isinstance(value, list) and value and isinstance(value[0], list):
        return "; ".join(map(typed.shown, value))
    return t(CHOICES[value]) if isinstance(value, str) and value in CHOICES else typed.shown(value)

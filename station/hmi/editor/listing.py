"""The page of all recipes: what is published, everyone's drafts, and each recipe's revisions."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path

from nicegui import background_tasks, ui

from recipes.snapshot import RECIPE_ARCHIVE
from station.control.codes import Command
from station.hmi.dialogs import answer, confirm, sheet
from station.hmi.editor.controls import row_of, table_of
from station.hmi.editor.drafts import Draft
from station.hmi.editor.editing import shelf_of
from station.hmi.editor.shelf import Entry
from station.hmi.uploads import Takes, upload
from station.hmi.visit import Visit
from station.hmi.widgets import button, panel
from station.hmi.wording import clock
from station.hmi.words import retell, t
from station.records.record import Json
from station.records.revisions import Revision

MOST_REVISIONS = 200
_ARCHIVES = Takes((".zip",), round(1000 * RECIPE_ARCHIVE.max_gb))


class Listing:
    def __init__(self, visit: Visit) -> None:
        self.visit, self.shelf = visit, shelf_of(visit.hub)
        self._running = _running(visit.hub.status)
        self._told: Revision | None = None  # what this engineer has just published
        self._entries: dict[int, Entry] = {}
        self._drafts: list[Draft] = []

    async def build(self, published: int) -> None:
        with ui.row().classes("w-full items-center"):
            button(t("New recipe"), self._opening(self.shelf.new, t("Recipe")), icon="add", primary=True)
            upload(t("Import"), self._import, _ARCHIVES)
        self._news = ui.label().classes("notice").props("role=status")
        self._body = ui.element("div").classes("shelf")
        self._told = (await asyncio.to_thread(self.shelf.revisions.published)).get(published)
        await self._read()
        self.visit.on_status(self._follow)

    async def _read(self) -> None:
        self._entries = await asyncio.to_thread(self.shelf.entries)
        self._drafts = [draft for draft in await asyncio.to_thread(self.shelf.drafts.all) if not draft.untouched]
        if not self._body.is_deleted:
            self._draw()

    def _follow(self, status: Json) -> None:
        if (running := _running(status)) != self._running:
            self._running = running
            background_tasks.create(self._read(), name="list recipes")

    def _draw(self) -> None:
        revision = self._told
        self._news.visible = bool(revision) and revision in (entry.published for entry in self._entries.values())
        if revision:
            facts = {"name": revision.name, "recipe": revision.recipe_id, "number": revision.number}
            self._news.text = "✓ " + t("Revision {number} of recipe {recipe}, “{name}”, is published.", **facts)
        with self._body.clear():
            with panel(t("Recipes")), table_of((t("No."), t("Name"), t("Revision"), t("Published"), "")):
                for entry in self._entries.values():
                    self._entry(entry)
            if self._drafts:
                with panel(t("Drafts")), table_of((t("No."), t("Name"), t("Engineer"), t("Last saved"), "")):
                    for draft in self._drafts:
                        self._draft(draft)

    def _entry(self, entry: Entry) -> None:
        revision, number = entry.published, entry.recipe_id
        published = f"{clock(revision.time_us, date=True)} · {revision.who}" if revision else t("At its first use")
        with row_of(str(number), entry.name, str(revision.number) if revision else "—", published) as row:
            row.props["data-recipe"] = number
            if self._running[0] != number:
                button(t("Select"), partial(self._select, entry), icon="play_arrow")
            elif revision and self._running[1] != revision.number:
                ui.label(t("Running revision {number}", number=self._running[1])).classes("running")
            else:
                ui.label(t("Running")).classes("running")
            button(t("Edit"), self._opening(self.shelf.edit, number), icon="edit")
            button(t("Copy"), self._opening(self._copy, number, None, t(" (copy)")), icon="content_copy")
            button(t("Revisions"), partial(self._history, entry), icon="history").set_enabled(bool(revision))

    def _draft(self, draft: Draft) -> None:
        table, owner = draft.table, draft.state.owner
        saved = clock(int(draft.saved_s * 1e6), date=True)
        with row_of(str(table.get("id", "")), str(table.get("name", "")), owner, saved) as row:
            row.props["data-draft"] = draft.token
            if owner == self.visit.who:
                button(t("Continue"), partial(_open, draft), icon="edit")
            else:
                button(t("Work on a copy"), self._opening(self.shelf.take_over, draft), icon="content_copy")
            button(t("Discard"), partial(self._discard, draft), icon="delete_outline")

    def _opening(self, make: Callable[..., Draft], *arguments: object) -> Callable[[], object]:
        async def press() -> None:
            client = self.visit.client
            draft = await asyncio.to_thread(make, self.visit.who, *arguments)
            with client:
                _open(draft)

        return press

    def _copy(self, owner: str, recipe_id: int, number: int | None, suffix: str) -> Draft:
        return self.shelf.copy(owner, self.shelf.snapshot(recipe_id, number), suffix)

    async def _import(self, path: Path, name: str) -> None:
        _open(await asyncio.to_thread(self.shelf.unpack, self.visit.who, path))

    async def _select(self, entry: Entry) -> None:
        with self._body:  # its own row is drawn again meanwhile
            if await confirm(t("Change the station to “{name}”?", name=entry.name), t("Select")):
                await self.visit.request(Command.SELECT, entry.recipe_id)
                await self._read()

    async def _discard(self, draft: Draft) -> None:
        name, owner = draft.table.get("name", ""), draft.state.owner
        if await confirm(t("Discard the draft “{name}” of {owner}?", name=name, owner=owner), t("Discard")):
            await asyncio.to_thread(draft.discard)
            await self.visit.audit("discard draft", f"recipe {draft.table.get('id')}", f"{name}, by {owner}")
            await self._read()

    async def _history(self, entry: Entry) -> None:
        revisions = self.shelf.revisions
        with self._body:
            history = await asyncio.to_thread(revisions.history, entry.recipe_id)
            current = await asyncio.to_thread(revisions.get, entry.recipe_id)
            with sheet(t("Revisions of “{name}”", name=entry.name), "sheet") as dialog:
                with table_of((t("Revision"), t("Time"), t("Engineer"), t("Note"), "")):
                    for one in history[::-1][:MOST_REVISIONS]:
                        with row_of(str(one.number), clock(one.time_us, date=True), one.who, retell(one.note)) as row:
                            row.props["data-revision"] = one.number
                            if one == current:
                                ui.label(t("Published")).classes("running")
                            else:
                                button(t("Roll back to this"), partial(dialog.submit, one), icon="undo")
                            button(t("Copy"), self._opening(self._copy, one.recipe_id, one.number, t(" (copy)")))
                button(t("Close"), dialog.close).classes("self-end")
            if isinstance(chosen := await answer(dialog), Revision):
                question = t("Put revision {number} back on the line?", number=chosen.number)
                if await confirm(question, t("Roll back")):
                    back = partial(revisions.roll_back, entry.recipe_id, self.visit.who, chosen.number)
                    self._told = await asyncio.to_thread(back, based_on=current.number)
                    await self._read()


def _running(status: Json) -> tuple[object, object]:
    return status.get("recipe_id"), status.get("revision")


def _open(draft: Draft) -> None:
    ui.navigate.to(f"/recipes/{draft.token}")

"""The audit trail: who changed what, and when."""

import asyncio

from nicegui import ui

from station.hmi.frame import page
from station.hmi.panels.parts import box, listing, pane
from station.hmi.visit import Visit
from station.hmi.widgets import button
from station.hmi.wording import clock
from station.hmi.words import mark, retell, t
from station.link.roles import Role
from station.records.audit import Entry, Search, choices, entries
from station.records.changes import Changes
from station.records.times import parse_time

PAGE = 50


@page("/audit", mark("Audit trail"), Role.ENGINEER, icon="fact_check", order=90)
async def audit(visit: Visit) -> None:
    changes = Changes(visit.hub.changes.folder, write=False)  # its own, so that a long search holds up nobody
    visit.client.on_delete(changes.close)
    people, actions = await asyncio.to_thread(lambda: (choices(changes, "who"), choices(changes, "action")))
    ends: list[Entry] = []  # of the pages before this one
    shown: list[Entry] = []
    turn = asyncio.Lock()

    async def show(step: int = 0) -> None:
        """One page older or newer, or else the first."""
        async with turn:
            ends[:] = [*ends, *shown[-1:]] if step > 0 else ends[:-1] if step else []
            only = Search(
                parse_time(since.value) if since.value else None,
                parse_time(until.value, end=True) if until.value else None,
                who.value,
                action.value,
                (text.value or "").strip() or None,
            )
            found = await asyncio.to_thread(entries, changes, only, PAGE + 1, ends[-1] if ends else None)
            shown[:] = found[:PAGE]
            table.rows = [
                e._asdict() | {"time": clock(e.time_us, date=True), "action": t(e.action), "note": retell(e.note)}
                for e in shown
            ]
            newer.enabled, older.enabled = bool(ends), len(found) > PAGE
            first = PAGE * len(ends)
            place.text = t("Entries {first} to {last}", first=first + 1, last=first + len(shown)) if shown else ""
            if step:
                table.run_method("scrollTo", 0)

    with box("in-line"):
        since, until = (ui.input(label).props("type=date stack-label debounce=400") for label in (t("From"), t("To")))
        who = ui.select(people, label=t("Who"), clearable=True)
        action = ui.select({name: t(name) for name in actions}, label=t("Action"), clearable=True)
        text = ui.input(t("Subject or note")).props("debounce=400 clearable maxlength=200")
        button(t("Refresh"), show, icon="refresh")
    with pane("flex-1 min-h-0"):
        columns = {"time": t("Time"), "who": t("Who"), "action": t("Action"), "subject": t("Subject")}
        table = listing(columns | {"note": t("Note")}, t("No entry matches."))
        for column, width_px in zip(table.columns, (190, 150, 190, 220), strict=False):
            column["headerStyle"] = f"width: {width_px}px; min-width: {width_px}px"
    with box("in-line justify-end"):
        place = ui.label().classes("muted")
        newer = button(t("Newer"), lambda: show(-1), icon="chevron_left")
        older = button(t("Older"), lambda: show(1)).props("icon-right=chevron_right")
    for field in (since, until, who, action, text):
        field.on_value_change(lambda: show())
    await show()

"""History: stored cycles by filter, or by a scanned serial."""

import asyncio
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import Query
from nicegui import events, ui
from pydantic import BaseModel, Field

from station.hmi.frame import page
from station.hmi.reasons import name_of
from station.hmi.visit import Visit
from station.hmi.widgets import button
from station.hmi.wording import NOTHING, REJECTS, cause, clock, decision_name, figure, verdict_badge
from station.hmi.words import mark, t
from station.link.roles import Role
from station.records.query import Filter
from station.records.reader import Records
from station.records.record import Record
from station.records.reviews import Review, reviews_of
from station.records.revisions import Revisions
from station.records.times import parse_time

ROWS = 8


class Search(BaseModel):
    """It stands in the page's address, so that Back and a bookmark keep it."""

    serial: str = ""
    verdict: Literal["", "rejects", "pass", "fail", "not_located", "error"] = ""
    recipe: int = Field(0, ge=0, le=65535)
    reason: str = ""
    review: Literal["", "open", "confirmed", "overruled"] = ""
    since: str = ""
    until: str = ""
    before: int = Field(0, ge=0, le=2**62)  # the record above this page

    def to_filter(self) -> Filter:
        rejects = self.verdict == "rejects" or (self.review == "open" and not self.verdict)
        return Filter(
            since_us=parse_time(self.since) if self.since else None,
            until_us=parse_time(self.until, end=True) if self.until else None,
            serial=self.serial or None,
            recipe_id=self.recipe or None,
            verdicts=REJECTS if rejects else (self.verdict,) if self.verdict else (),
            reason=self.reason or None,
            review=self.review or None,
        )


@page("/history", mark("History"), Role.VIEWER, icon="history", order=20)
async def history(visit: Visit, search: Annotated[Search, Query()]) -> None:
    records = visit.hub.records  # whose connections a long query may hold, so not on the event loop
    published, reasons = await asyncio.to_thread(lambda: (Revisions(records.changes).published(), records.reasons()))
    await _History(records, search, {key: each.name for key, each in published.items()}, sorted(reasons)).refresh()


class _History:
    def __init__(self, records: Records, search: Search, names: dict[int, str], reasons: list[str]) -> None:
        self._records, self._search, self._names = records, search, names
        self._page: list[Record] = []
        with ui.element("div").classes("filters"):
            self._filters(reasons)
        with ui.element("div").classes("records panel"):
            with ui.element("div").classes("row-of-records head"):
                for title in (t("Time"), t("Serial"), t("Recipe"), t("Verdict"), t("Reason"), t("Score"), t("Review")):
                    ui.label(title)
            self._rows = ui.element("div")
        with ui.row().classes("pager"):
            button(t("Newest"), lambda: self.refresh(before=0), icon="first_page")
            self._newer = button(t("Newer"), self._go_newer, icon="chevron_left")
            self._older = button(t("Older"), lambda: self.refresh(before=self._page[-1].id), icon="chevron_right")
            ui.space()
            button(t("Clear filters"), lambda: ui.navigate.to("/history"), icon="filter_alt_off")

    def _filters(self, reasons: list[str]) -> None:
        search = self._search
        self._serial = ui.input(t("Scan or type a serial"), value=search.serial).classes("serial")
        self._serial.props("autofocus maxlength=64 enterkeyhint=search")
        # The text goes along with the key, as a scanner types faster than the field reports.
        self._serial.on(
            "keydown.enter", self._scan, js_handler="(key) => (emit(key.target.value), key.target.select())"
        )
        with self._serial.add_slot("prepend"):
            ui.icon("qr_code_scanner")
        for key, title in (("since", t("From")), ("until", t("To"))):
            field = ui.input(title, value=getattr(search, key)).props("type=datetime-local stack-label debounce=500")
            field.on_value_change(lambda event, key=key: self.refresh(**{key: event.value or "", "before": 0}))
        verdicts = {"rejects": t("All rejects"), **{word: name_of(word) for word in ("pass", *REJECTS)}}
        self._choice("verdict", t("Verdict"), "", verdicts)
        self._choice("reason", t("Reason"), "", {reason: name_of(reason) for reason in reasons})
        self._choice("recipe", t("Recipe"), 0, {number: f"{number} {name}" for number, name in self._names.items()})
        reviews = {"open": t("Not reviewed"), "confirmed": t("Confirmed"), "overruled": t("Overruled")}
        self._choice("review", t("Review"), "", reviews)

    def _choice(self, key: str, title: str, blank: object, options: dict[Any, str]) -> None:
        value = getattr(self._search, key)
        choices = {blank: t("All"), **options}
        choices.setdefault(value, str(value))
        select = ui.select(choices, label=title, value=value)
        select.on_value_change(lambda event: self.refresh(**{key: event.value, "before": 0}))

    async def refresh(self, **changes: object) -> None:
        self._search = search = self._search.model_copy(update=changes)
        found, reviews = await asyncio.to_thread(_find, self._records, search)
        if search is not self._search:
            return
        if changes:
            ui.navigate.history.replace(f"/history?{urlencode(search.model_dump(exclude_defaults=True))}")
        self._page, self._older.enabled, self._newer.enabled = found[:ROWS], len(found) > ROWS, bool(search.before)
        with self._rows.clear():
            for record in self._page:
                self._row(record, reviews.get(record.id, []))
            if not found:
                ui.label(t("No record fits these filters.")).classes("muted p-4 text-lg")

    def _row(self, record: Record, reviews: list[Review]) -> None:
        with ui.link(target=f"/history/{record.id}").classes("row-of-records"):
            ui.label(clock(record.time_us, date=True))
            ui.label(record.serial or NOTHING)
            ui.label(f"{record.recipe_id} {self._names.get(record.recipe_id, '')}")
            verdict_badge(record.result["verdict"])
            ui.label(cause(record.result))
            ui.label(figure(record.result["score"], ".3f"))
            ui.label(decision_name(reviews[-1].decision) if reviews else "")

    async def _scan(self, event: events.GenericEventArguments) -> None:
        """A serial is looked for whatever the other filters say, and its only record opens at once."""
        typed = str(event.args or "")[:64]
        for serial in dict.fromkeys((typed, typed.strip(), typed.strip().upper())):
            if found := await asyncio.to_thread(self._records.page, Filter(serial=serial), 2) if serial else []:
                break
        else:
            serial = typed.strip()
        ui.navigate.to(f"/history/{found[0].id}" if len(found) == 1 else f"/history?{urlencode({'serial': serial})}")

    async def _go_newer(self) -> None:
        only, records = self._search.to_filter(), self._records
        above = await asyncio.to_thread(records.get, self._search.before)
        newer = await asyncio.to_thread(records.page, only, ROWS, above, newest_first=False)
        await self.refresh(before=newer[-1].id if len(newer) == ROWS else 0)


def _find(records: Records, search: Search) -> tuple[list[Record], dict[int, list[Review]]]:
    found = records.page(search.to_filter(), ROWS + 1, records.get(search.before) if search.before else None)
    return found, reviews_of(records.changes, [record.id for record in found])

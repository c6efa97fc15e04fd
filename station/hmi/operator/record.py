"""One stored cycle: why it got its verdict, and what a person makes of that."""

import asyncio

from nicegui import ui

from station.hmi.dialogs import sheet
from station.hmi.frame import page
from station.hmi.operator.evidence import RecordId
from station.hmi.operator.facts import facts, findings
from station.hmi.operator.pictures import levels, views
from station.hmi.reasons import advice_for, name_of
from station.hmi.visit import Visit
from station.hmi.widgets import button, panel, toast
from station.hmi.wording import cause, clock, decision_name, verdict_badge
from station.hmi.words import mark, retell, t
from station.link.roles import Role
from station.records.record import Record
from station.records.reviews import MAX_NOTE, Decision, review, reviews_of


@page("/history/{record_id}", mark("History"), Role.VIEWER)
async def show_record(visit: Visit, record_id: RecordId) -> None:
    record = await asyncio.to_thread(visit.hub.records.get, record_id)
    result = record.result
    with ui.element("div").classes("record-head"):
        button(t("Back"), icon="arrow_back").on("click", js_handler="() => station.back('/history')")
        verdict_badge(result["verdict"])
        ui.label(record.serial or t("No serial")).classes("serial")
        ui.label(f"{t('Record {id}', id=record.id)} · {clock(record.time_us, date=True)}").classes("muted")
        ui.space()
        bundle = button(t("Evidence"), lambda: toast(t("The download starts when it is packed.")), icon="download")
        bundle.props(f"href=/history/{record.id}/evidence.zip download")
    with ui.element("div").classes("record"):
        with ui.element("div").classes("looks panel"):
            _tabs(record)
        with ui.element("div").classes("aside"):
            with panel(cause(result) or name_of(result["verdict"])):
                for text, look in ((advice_for(result["reason"]), ""), (retell(result["message"]), "muted")):
                    if text:
                        ui.label(text).classes(look)
                if record.overridden:
                    ui.label(t("Before that, the station had decided: {verdict}.", verdict=_decided(record)))
            if result["verdict"] != "pass":
                _Reviews(visit, record)
            findings(record)


def _decided(record: Record) -> str:
    return name_of(record.decided["verdict"])


def _tabs(record: Record) -> None:
    """Each is built when it is first opened, as it may have to load frames or models."""
    builders = {"views": views, "levels": levels, "facts": facts}
    with ui.tabs() as tabs:
        ui.tab("views", t("Views"))
        ui.tab("levels", t("Levels")).set_visibility(bool(record.decided["levels"]))
        ui.tab("facts", t("Details"))
    tabs.value = "views"
    bodies = {name: ui.element("div").classes("tab-body") for name in builders}

    async def open_tab() -> None:
        for name, body in bodies.items():
            body.visible = name == tabs.value
        if build := builders.pop(str(tabs.value), None):
            with bodies[str(tabs.value)]:
                await build(record)

    tabs.on_value_change(open_tab)
    ui.timer(0, open_tab, once=True)


class _Reviews:
    def __init__(self, visit: Visit, record: Record) -> None:
        self._visit, self._record = visit, record
        with panel(t("Review")):
            self._made = ui.element("div").classes("reviews")
            with ui.element("div").classes("grid grid-cols-2 gap-2"):
                button(t("Confirm"), lambda: self._note(Decision.CONFIRMED), icon="done", role=Role.OPERATOR)
                button(t("Overrule"), self._ask_why, icon="undo", role=Role.OPERATOR)
        self._show()

    def _show(self) -> None:
        made = reviews_of(self._visit.hub.records.changes, [self._record.id]).get(self._record.id, [])
        with self._made.clear():
            for each in reversed(made):
                with ui.element("div").classes("" if each is made[-1] else "muted"):
                    ui.label(decision_name(each.decision)).classes("font-bold")
                    ui.label(f"{each.who} · {clock(each.time_us, date=True)}")
                    ui.label(each.note)
            verdict = name_of(self._record.result["verdict"])
            remark = t("The station's verdict stays on record: {verdict}.", verdict=verdict) if made else ""
            ui.label(remark or t("Not reviewed")).classes("muted")

    async def _note(self, decision: Decision, note: str = "") -> None:
        self._visit.require(Role.OPERATOR)
        await asyncio.to_thread(review, self._visit.hub.changes, self._record, decision, self._visit.who, note)
        self._show()

    def _ask_why(self) -> None:
        async def overrule() -> None:
            await self._note(Decision.OVERRULED, why.value or "")
            dialog.close()

        with sheet(t("Overrule this reject")) as dialog:
            ui.label(t("The part is marked as good in the history. The PLC is not told.")).classes("muted")
            why = ui.input(t("Why is the part good?")).props(f"autofocus maxlength={MAX_NOTE}").classes("w-full")
            with ui.row().classes("w-full justify-end"):
                button(t("Cancel"), dialog.close)
                button(t("Overrule"), overrule, primary=True)

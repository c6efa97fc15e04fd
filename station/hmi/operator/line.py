"""The operator's one screen."""

from pathlib import Path

from nicegui import ui

from station.hmi.frame import page
from station.hmi.header import STATE_ICONS
from station.hmi.operator.controls import Controls
from station.hmi.operator.feed import feeds
from station.hmi.operator.last_part import LastPart
from station.hmi.operator.shift import Shift
from station.hmi.reasons import advice_for, name_of
from station.hmi.visit import Visit
from station.hmi.wording import NOTHING, VERDICT_ICONS, cause, clock, decision_name, percent
from station.hmi.words import mark, retell, t
from station.link.client import Json
from station.link.roles import Role
from station.records.revisions import Revisions

ui.add_css(Path(__file__).with_name("operator.css"), shared=True)


@page("/", mark("Line"), Role.VIEWER, icon="precision_manufacturing", order=10)
def line(visit: Visit) -> None:
    with ui.element("div").classes("line"):
        part = LastPart()
        alarm = _Alarm()
        state = _State(visit)
        counts = _Counts(part)
        strip = _Strip()
        controls = Controls(visit)

    def show_status(status: Json) -> None:
        if "state" in status:
            alarm.show(status["alarm"])
            state.show(status)
            controls.show(status["state"])
            part.judge_age(status)

    def show_shift(shift: Shift) -> None:
        counts.show(shift)
        strip.show(shift)
        part.judge_age(visit.hub.status)

    parts, shifts = feeds()
    visit.on_status(show_status)
    parts.show_on(visit, lambda last: part.show(last, visit.hub.status))
    shifts.show_on(visit, show_shift)


class _Alarm:
    def __init__(self) -> None:
        with ui.element("div").classes("alarm live").props("role=alert") as self._box:
            with ui.element("div").classes("name"):
                ui.icon("report")
                self._name = ui.label()
            self._advice, self._detail = ui.label().classes("advice"), ui.label().classes("detail")
        self._box.visible = False

    def show(self, alarm: Json | None) -> None:
        self._box.visible = alarm is not None
        if alarm:
            self._name.text, self._advice.text = name_of(alarm["reason"]), advice_for(alarm["reason"])
            heading = t("Alarm {code} at {time}", code=alarm["code"], time=alarm["time"][:19].replace("T", " "))
            self._detail.text = f"{heading}: {retell(alarm['message'])}"


class _State:
    def __init__(self, visit: Visit) -> None:
        self._revisions, self._named = Revisions(visit.hub.records.changes), (0, 0)
        with ui.element("div").classes("state panel live") as self._tile:
            with ui.element("div").classes("word"):
                self._icon, self._word = ui.icon("hourglass_empty"), ui.label()
            self._remark = ui.label().classes("state-note")
        with ui.element("div").classes("recipe panel live"):
            self._heading, self._recipe = ui.label().classes("caption"), ui.label().classes("name")

    def show(self, status: Json) -> None:
        word = status["state"]
        self._tile.props["data-state"], self._icon.name, self._word.text = word, STATE_ICONS[word], name_of(word)
        if status["manual"]:
            self._remark.text = t("Manual control: {name}", name=status["manual"])
        else:
            self._remark.text = "" if status["calibrated"] or status["alarm"] else name_of("no_calibration")
        if (active := (status["recipe_id"], status["revision"])) != self._named:
            self._named, self._recipe.text = active, self._revisions.get(*active).name
            self._heading.text = t("Recipe {id}, revision {number}", id=active[0], number=active[1])


class _Counts:
    def __init__(self, part: LastPart) -> None:
        with ui.element("div").classes("counts panel live"):
            self._since = ui.label().classes("caption since")
            self._yield = _figure(t("Yield"), "yield")
            part.cycle_time = _figure(t("Cycle time"), "cycle")
            self._parts, self._passed = _figure(t("Parts"), "parts"), _figure(t("Passed"), "passed")
            self._rejected, self._errors = _figure(t("Rejected"), "rejected"), _figure(t("Errors"), "errors")

    def show(self, shift: Shift) -> None:
        verdicts, total = shift.counts["verdicts"], shift.counts["cycles"]
        passed, errors = verdicts.get("pass", 0), verdicts.get("error", 0)
        self._since.text = t("This recipe, since {time}", time=f"{shift.start:%H:%M}")
        self._yield.text = percent(shift.counts["yield"])
        self._parts.text, self._passed.text = f"{total:,}", f"{passed:,}"
        self._rejected.text, self._errors.text = f"{total - passed - errors:,}", f"{errors:,}"


def _figure(title: str, kind: str) -> ui.label:
    with ui.element("div").classes(kind):
        ui.label(title).classes("caption")
        return ui.label(NOTHING).classes("value")


class _Strip:
    def __init__(self) -> None:
        self._shown: list[object] | None = None
        with ui.element("div").classes("strip panel live"):
            ui.label(t("Recent rejects")).classes("caption")
            self._cards = ui.element("div").classes("cards")

    def show(self, shift: Shift) -> None:
        if (wanted := [(record.id, decision) for record, decision in shift.rejects]) == self._shown:
            return
        self._shown = list(wanted)
        with self._cards.clear():
            if not shift.rejects:
                ui.label(t("None so far")).classes("muted")
            for record, decision in shift.rejects:
                verdict = record.result["verdict"]
                with ui.link(target=f"/history/{record.id}").classes("card"):
                    ui.element("img").props(f"src=/history/{record.id}/thumbnail.jpg alt=''")
                    ui.icon(VERDICT_ICONS[verdict]).props(f"data-verdict={verdict}")
                    ui.label(decision_name(decision) if decision else clock(record.time_us)[-8:]).classes("when")
                    ui.label(cause(record.result)).classes("why")

"""The last part on the operator's screen: its pictures and its verdict, which always change together."""

from nicegui import ui

from station.hmi.operator.feed import Part
from station.hmi.operator.still import Still
from station.hmi.reasons import name_of
from station.hmi.wording import NOTHING, VERDICT_ICONS, age, cause, clock, figure
from station.hmi.words import t
from station.link.client import Json
from station.link.glimpse import MOST_VIEWS
from station.records.times import now_us

FRESH_S = 10


class LastPart:
    cycle_time: ui.label  # it stands among the counts

    def __init__(self) -> None:
        self._part: Part | None = None
        with ui.link(target="/history").classes("sight live") as self._sight:
            self._stills = [Still().classes("large")]
            with ui.element("div").classes("small"):
                self._stills += [Still() for _ in range(MOST_VIEWS)]
            self._blank, self._age = ui.label().classes("blank"), ui.label().classes("age")
            with ui.element("div").classes("about"):
                self._serial, self._pose, self._time = ui.label().classes("serial"), ui.label(), ui.label()
        with ui.element("div").classes("verdict panel live") as self._verdict:
            with ui.element("div").classes("word"):
                self._icon, self._word = ui.icon(""), ui.label(NOTHING)
            self._cause = ui.label().classes("cause")

    def show(self, part: Part | None, status: Json) -> None:
        self._part, photos = part, part.photos if part else ()
        for index, still in enumerate(self._stills):
            still.show(photos[index] if index < len(photos) else None)
        self._blank.text = "" if photos else t("No picture was taken") if part else t("Waiting for the first part")
        if part:
            row, verdict = part.row, part.row["verdict"]
            self._sight.props["href"] = f"/history/{row['record']}" if row["record"] else "/history"
            self._verdict.props.update({"data-verdict": verdict, "data-serial": row["serial"]})
            self._icon.name, self._word.text, self._cause.text = VERDICT_ICONS[verdict], name_of(verdict), cause(row)
            self._serial.text, self._pose.text = row["serial"] or t("No serial"), _pose(row)
            self._time.text = clock(part.time_us)
            ms = row["cycle_ms"]
            self.cycle_time.text = figure(ms, ".0f", "ms") if ms < 1000 else figure(ms / 1000, ".2f", "s")
        self.judge_age(status)

    def judge_age(self, status: Json) -> None:
        """What is not of the running line fades, and says how old it is."""
        if part := self._part:
            age_s = (now_us() - part.time_us) / 1e6
            running = status.get("state") in ("ready", "busy") and status["recipe_id"] == part.row["recipe_id"]
            old = age_s > max(FRESH_S, 2 * part.row["cycle_ms"] / 1000) or age_s < -1 or not running
            self._age.text = t("Last part: {age}", age=age(max(0, age_s))) if old else ""
            for element in (self._sight, self._verdict):
                element.classes(add="old" if old else None, remove=None if old else "old")


def _pose(row: Json) -> str:
    if row["x_mm"] is not None:
        return "X {x_mm:.3f}   Y {y_mm:.3f} mm   Rz {rz_deg:.2f}°".format(**row)
    return "" if row["x_px"] is None else "X {x_px:.1f}   Y {y_px:.1f} px   {angle_deg:.2f}°".format(**row)

"""How the last trial went: the verdict and its figures, teaching's warnings, or what is wrong with the draft."""

import re
from typing import Any

from nicegui import ui

from recipes.schema import MAIN_VIEW
from recipes.snapshot import Key
from station.hmi.editor import parts
from station.hmi.editor.captions import owner, place
from station.hmi.editor.document import Table, get
from station.hmi.editor.editing import Editing
from station.hmi.editor.faults import Fault
from station.hmi.reasons import name_of
from station.hmi.wording import gauge_reading
from station.hmi.words import retell, t
from station.records.record import Json

MOST_LINES = 20


def key_at_fault(fault: Fault) -> Key:
    """Without the place in a list of numbers."""
    steps = re.findall(r"\[(\d+)\]|([^.\[]+)", fault.key)
    key = tuple(int(number) - 1 if number else name for number, name in steps)
    while key and isinstance(key[-1], int) and owner(key) != key:
        key = key[:-1]
    return key


def part_at_fault(table: Table, fault: Fault) -> Key | None:
    part = owner(key := key_at_fault(fault))
    known = len(part) < 2 or get(table, part) is not None
    return part if known and (part or key in (("id",), ("deadline_s",))) and part != ("inspect",) else None


def figure_of(editing: Editing, key: Key) -> tuple[str, bool]:
    """A level's score or a gauge's reading, and whether it is in order."""
    result = (editing.tried and editing.tried.result) or {}
    kind = {parts.levels_key(MAIN_VIEW): "levels", parts.GAUGES: "gauges"}.get(key[:-1], "")
    seen = next((each for each in result.get(kind, ()) if each["name"] == get(editing.table, (*key, "name"))), None)
    if seen is None:
        return "", True
    if kind == "levels":
        text, sound = "" if seen["score"] is None else f"{seen['score']:.3f}", seen["found"]
        text += "" if seen["runner_up"] is None else " " + t("(next {score:.2f})", score=seen["runner_up"])
    else:
        text, sound = gauge_reading(seen), seen["passed"]
    return text if sound else f"✕ {text}", sound


class Verdict:
    def __init__(self, editing: Editing) -> None:
        self.editing = editing
        self._card = ui.element("div").classes("outcome").props("role=status")
        self._shown: Any = None
        editing.listeners.append(self._sync)

    def _sync(self) -> None:
        editing, table = self.editing, self.editing.table
        if (now := (editing.draft, editing.tried, editing.trying, editing.source)) == self._shown:
            return
        self._shown, result = now, editing.tried and editing.tried.result
        with self._card.clear():
            if not (get(table, parts.levels_key(MAIN_VIEW)) or "inspect" in table):
                state = "new"
                drawable = "reference" in table
                self._head("touch_app", t("Draw the first level") if drawable else t("Take a reference"))
                ui.label(
                    t("Drag a box around the whole part, with a little background.")
                    if drawable
                    else t("Grab a picture of a good part from the camera, or upload one.")
                )
            elif editing.faults:
                state = "faults"
                self._head("report", t("To put right: {count}", count=len(editing.faults)))
                for fault in editing.faults[:MOST_LINES]:
                    self._fault(fault)
            elif editing.tried and result:
                state = result["verdict"]
                self._result(result, editing.tried.warnings)
            else:
                state = "trying" if editing.trying else "idle"
                self._head("hourglass_empty", t("Trying…") if editing.trying else t("Nothing to try it on yet"))
        self._card.props["data-outcome"] = state

    def _head(self, icon: str, text: str, aside: str = "") -> None:
        with ui.element("div").classes("head"):
            ui.icon(icon)
            ui.label(text)
            ui.label(aside).classes("aside")

    def _fault(self, fault: Fault) -> None:
        table = self.editing.table
        part = part_at_fault(table, fault)
        where = place(table, key_at_fault(fault)) if part is not None or fault.key == "name" else ""
        line = ui.label(f"{where}: {retell(fault.problem)}" if where else retell(fault.problem)).classes("said")
        if part is not None:
            line.classes("link").on("click", lambda: self.editing.select(part), args=[])

    def _result(self, result: Json, warnings: list[tuple[str, str]]) -> None:
        passed, cause = result["verdict"] == "pass", result["reason"] or result["pose_source"]
        words = [name_of(result["verdict"]), *([name_of(cause)] if cause not in (None, "direct") else [])]
        self._head("check_circle_outline" if passed else "cancel", " · ".join(words), f"{result['ms']:.0f} ms")
        if result["x_px"] is not None:
            pose = {key: round(result[key], 2) + 0.0 for key in ("x_px", "y_px", "angle_deg", "uncertainty_px")}
            ui.label(t("Pick {x_px:.2f}, {y_px:.2f} ± {uncertainty_px:.2f} px, turned {angle_deg:.2f}°", **pose))
        if result["x_mm"] is not None:
            ui.label(t("Robot {x_mm:.3f}, {y_mm:.3f} mm, {rz_deg:.2f}°", **result))
        if result.get("views"):
            ui.label(
                t("Views: {views}. Defects: {defects}.", views=len(result["views"]), defects=len(result["defects"]))
            )
        messages = [breach["message"] for breach in result.get("broken_rules", ())] or [result["message"]]
        for message in filter(None, messages[:MOST_LINES]):
            ui.label(retell(message)).classes("said")
        for level, warning in warnings:
            ui.label(f"⚠ {level}: {retell(warning)}").classes("said warn")

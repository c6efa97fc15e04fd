"""The replay comparison: what the draft would have made of the stored cycles."""

from functools import partial

from nicegui import ui

from imaging.errors import InputError
from station.hmi.dialogs import answer, sheet
from station.hmi.editor import trials
from station.hmi.editor.controls import counts, row_of, table_of, waiting
from station.hmi.editor.editing import Editing
from station.hmi.reasons import name_of
from station.hmi.slow import with_progress
from station.hmi.widgets import button
from station.hmi.words import mark, retell, t
from station.records.record import Json

NEWEST_CYCLES, MOST_CYCLES, MOST_ROWS = 100, 5000, 100
_CHANGES = {
    "fail_to_pass": mark("Would now pass"),
    "pass_to_fail": mark("Would no longer pass"),
    "pose_moved": mark("Pose moved"),
    "other_reason": mark("Another reason"),
    "other_findings": mark("Other findings"),
    "other_source": mark("Found another way"),
    "not_judged": mark("Cannot be judged"),
    "none": mark("Unchanged"),
}


async def comparison(editing: Editing, pressed: ui.button, most: int = NEWEST_CYCLES) -> int | None:
    """Returns the record that the engineer asks to see."""
    async with waiting(pressed):
        recipe, _ = await editing.ready()
    origin, data = editing.draft.state.origin, editing.visit.hub.wiring.data_path
    number = origin.recipe_id if origin else recipe.id
    compared = await with_progress(t("Replaying stored cycles…"), trials.compare, editing.subject, data, number, most)
    if compared is None:
        return None
    editing.draft.require_latest()  # as the replay read its folder
    if not (total := compared.changes.total()):
        raise InputError(t("Recipe {number} has no stored cycles with frames yet.", number=number))
    with sheet(t("The draft on the last {count} stored cycles", count=total), "sheet") as dialog:
        grave = ("fail_to_pass", "pass_to_fail")
        shown = [word for word in _CHANGES if compared.changes[word] or word in (*grave, "none")]
        counts({t(_CHANGES[word]): (compared.changes[word], word in grave) for word in shown})
        if compared.rows:
            with table_of((t("Record"), t("Serial"), t("Was"), t("With the draft"), t("Difference"), "")):
                for row in compared.rows[:MOST_ROWS]:
                    with row_of(
                        str(row["record"]), row["serial"], *map(partial(_outcome, row), ("was_", "")), _change(row)
                    ):
                        button(t("Show"), partial(dialog.submit, row["record"]))
        with ui.row().classes("w-full justify-end"):
            if total == most < MOST_CYCLES:
                button(t("Replay up to {count}", count=MOST_CYCLES), lambda: dialog.submit("more"))
            button(t("Close"), dialog.close, primary=True)
    chosen = await answer(dialog)
    if chosen == "more":
        return await comparison(editing, pressed, MOST_CYCLES)
    return chosen if isinstance(chosen, int) else None


def _outcome(row: Json, prefix: str) -> str:
    if not prefix and row["changed"] is None:
        return "—"
    words = (row[prefix + key] for key in ("verdict", "reason", "pose_source"))
    return " · ".join(name_of(word) for word in words if word not in (None, "direct"))


def _change(row: Json) -> str:
    if row["change"] == "pose_moved":
        return t("Moved by {distance:.2f} px", distance=row["moved_px"])
    return retell(row["note"]) if row["note"] else t(_CHANGES[row["change"]])

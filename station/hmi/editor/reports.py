"""The stress map and the replay comparison, as dialogs."""

from functools import partial

from nicegui import ui

from imaging.errors import InputError
from station.hmi.editor import trials
from station.hmi.editor.controls import answer, row_of, sheet, table_of, waiting
from station.hmi.editor.editing import Editing
from station.hmi.editor.trials import Stressed
from station.hmi.reasons import name_of
from station.hmi.slow import with_progress
from station.hmi.widgets import button, jpeg_url
from station.hmi.words import mark, retell, t
from station.records.record import Json

QUICK_TRIALS, THOROUGH_TRIALS = 3, 24
NEWEST_CYCLES, MOST_CYCLES, MOST_ROWS = 100, 5000, 100
_DAMAGE = {
    "none": mark("No damage"),
    "dim": mark("Dim frame"),
    "bright": mark("Bright frame"),
    "shadow": mark("Soft shadow"),
    "overlit": mark("Too much light"),
    "hard_shadow": mark("Hard shadow"),
    "glare": mark("Glare"),
    "streak": mark("Mirrored lamp"),
    "whiteout": mark("Whiteout"),
    "half_erased": mark("Half erased"),
    "erased": mark("Erased"),
}
_OUTCOMES = {"found": mark("Found"), "recovered": mark("Recovered"), "refused": mark("No pose"), "wrong": mark("Wrong")}
_CHANGES = {
    "fail_to_pass": mark("Would now pass"),
    "pass_to_fail": mark("Would no longer pass"),
    "pose_moved": mark("Pose moved"),
    "other_reason": mark("Another reason"),
    "other_source": mark("Found another way"),
    "not_judged": mark("Cannot be judged"),
    "none": mark("Unchanged"),
}


async def stress_map(editing: Editing, pressed: ui.button, count: int = QUICK_TRIALS) -> None:
    async with waiting(pressed):
        await editing.ready()
    if not (done := await with_progress(t("Spoiling the reference…"), trials.stress, editing.subject, count)):
        return
    totals = {word: sum(series.tally[word] for series in done) for word in _OUTCOMES}
    with sheet(t("Stress map")) as dialog:
        _counts({t(_OUTCOMES[word]): (total, word == "wrong") for word, total in totals.items()})
        if totals["wrong"]:
            ui.label(t("Some poses were wrong. Give the last level more edges, or narrow its search.")).classes("bad")
        else:
            ui.label(t("No pose was wrong. Giving none is safe: the part is not picked.")).classes("muted")
        with ui.element("div").classes("rows stress"):
            whole = [series for series in done if series.tally["damage"] in ("none", "dim", "bright")]
            _stress_row(t("Whole frame"), whole)
            for level in dict.fromkeys(series.tally["level"] for series in done[len(whole) :]):
                _stress_row(level, [series for series in done[len(whole) :] if series.tally["level"] == level])
        with ui.row().classes("w-full justify-end"):
            if count < THOROUGH_TRIALS:
                button(t("Run {count} trials of each", count=THOROUGH_TRIALS), lambda: dialog.submit(True))
            button(t("Close"), dialog.close, primary=True)
    if await answer(dialog):
        await stress_map(editing, pressed, THOROUGH_TRIALS)


def _stress_row(heading: str, row: list[Stressed]) -> None:
    """Each kind of damage shows its worst trial."""
    ui.label(heading).classes("level")
    for series in row:
        worst, picture = series.trials[0]
        with ui.element("div").classes(f"trial {worst}"):
            ui.label(t(_DAMAGE[series.tally["damage"]])).classes("muted")
            ui.element("img").props.update(src=jpeg_url(picture), alt="")
            for word in reversed(_OUTCOMES):
                if series.tally[word]:
                    ui.label(f"{t(_OUTCOMES[word])} {series.tally[word]}").classes(word)


async def comparison(editing: Editing, pressed: ui.button, most: int = NEWEST_CYCLES) -> int | None:
    """Returns the record that the engineer asks to see."""
    async with waiting(pressed):
        recipe, _ = await editing.ready()
    origin, data = editing.draft.state.origin, editing.visit.hub.wiring.data_path
    number = origin.recipe_id if origin else recipe.id
    compared = await with_progress(t("Replaying stored cycles…"), trials.compare, editing.subject, data, number, most)
    if compared is None:
        return None
    if not (total := compared.changes.total()):
        raise InputError(t("Recipe {number} has no stored cycles with frames yet.", number=number))
    with sheet(t("The draft on the last {count} stored cycles", count=total)) as dialog:
        grave = ("fail_to_pass", "pass_to_fail")
        shown = [word for word in _CHANGES if compared.changes[word] or word in (*grave, "none")]
        _counts({t(_CHANGES[word]): (compared.changes[word], word in grave) for word in shown})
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
    return (
        await comparison(editing, pressed, MOST_CYCLES)
        if chosen == "more"
        else chosen
        if isinstance(chosen, int)
        else None
    )


def _outcome(row: Json, prefix: str) -> str:
    if not prefix and row["changed"] is None:
        return "—"
    words = (row[prefix + key] for key in ("verdict", "reason", "pose_source"))
    return " · ".join(name_of(word) for word in words if word not in (None, "direct"))


def _change(row: Json) -> str:
    if row["change"] == "pose_moved":
        return t("Moved by {distance:.2f} px", distance=row["moved_px"])
    return retell(row["note"]) if row["note"] else t(_CHANGES[row["change"]])


def _counts(counts: dict[str, tuple[int, bool]]) -> None:
    with ui.element("div").classes("counts"):
        for words, (count, grave) in counts.items():
            with ui.element("div").classes("bad" if grave and count else ""):
                ui.label(f"⚠ {count}" if grave and count else str(count)).classes("count")
                ui.label(words)

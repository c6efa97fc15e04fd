"""The stress map: how the draft fares on its reference, spoiled in many ways."""

import itertools

from nicegui import ui

from station.hmi.dialogs import answer, sheet
from station.hmi.editor import trials
from station.hmi.editor.controls import counts, waiting
from station.hmi.editor.editing import Editing
from station.hmi.editor.trials import Stressed
from station.hmi.reasons import name_of
from station.hmi.slow import with_progress
from station.hmi.widgets import button, jpeg_url
from station.hmi.wording import VERDICT_ICONS
from station.hmi.words import mark, t
from station.records.record import Json

QUICK_TRIALS, THOROUGH_TRIALS = 3, 24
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
    "noise": mark("Sensor noise"),
    "black": mark("Black frame"),
    "saturated": mark("White frame"),
    "blurred": mark("Out of focus"),
    "missing": mark("No frame"),
}
_HARMLESS = ("noise", "dim", "bright")
_OUTCOMES = {"found": mark("Found"), "recovered": mark("Recovered"), "refused": mark("No pose"), "wrong": mark("Wrong")}


async def stress_map(editing: Editing, pressed: ui.button, count: int = QUICK_TRIALS) -> None:
    async with waiting(pressed):
        await editing.ready()
    if not (both := await with_progress(t("Spoiling the reference…"), trials.stress, editing.subject, count)):
        return
    with sheet(t("Stress map"), "sheet") as dialog:
        with ui.element("div").classes("rows"):
            if both[0]:
                _locating(both[0])
            if both[1]:
                _inspecting(both[1])
        with ui.row().classes("w-full justify-end"):
            if count < THOROUGH_TRIALS:
                button(t("Run {count} trials of each", count=THOROUGH_TRIALS), lambda: dialog.submit(True))
            button(t("Close"), dialog.close, primary=True)
    if await answer(dialog):
        await stress_map(editing, pressed, THOROUGH_TRIALS)


def _locating(done: list[Stressed]) -> None:
    totals = {word: sum(series.tally[word] for series in done) for word in _OUTCOMES}
    counts({t(_OUTCOMES[word]): (total, word == "wrong") for word, total in totals.items()})
    if totals["wrong"]:
        ui.label(t("Some poses were wrong. Give the last level more edges, or narrow its search.")).classes("bad mt-2")
    else:
        ui.label(t("No pose was wrong. Giving none is safe: the part is not picked.")).classes("muted mt-2")
    with ui.element("div").classes("stress"):
        whole = [series for series in done if series.tally["damage"] in ("none", "dim", "bright")]
        _stress_row(t("Whole frame"), whole)
        for level in dict.fromkeys(series.tally["level"] for series in done[len(whole) :]):
            _stress_row(level, [series for series in done[len(whole) :] if series.tally["level"] == level])


def _inspecting(rows: list[Json]) -> None:
    ui.label(t("Inspection")).classes("heading mt-4")
    if any(row["wrong"] for row in rows):
        ui.label(t("An unusable image passed. Tighten the view's limits on brightness, clipping or blur.")).classes(
            "bad"
        )
    else:
        ui.label(t("No unusable image passed. With noise or a little drift, a good part should pass.")).classes("muted")
    with ui.element("div").classes("stress"):
        for view, spoiled in itertools.groupby(rows, lambda row: row["view"]):
            ui.label(f"{t('View')} {view}").classes("level")
            for row in spoiled:
                with ui.element("div").classes("trial"):
                    ui.label(t(_DAMAGE[row["damage"]])).classes("muted")
                    for word in (word for word in VERDICT_ICONS if row[word]):
                        rejected = word != "pass" and row["damage"] in _HARMLESS
                        tone = "wrong" if word == "pass" and row["wrong"] else "refused" if rejected else "found"
                        ui.label(f"{'⚠ ' * (tone != 'found')}{name_of(word)} {row[word]}").classes(tone)


def _stress_row(heading: str, row: list[Stressed]) -> None:
    """Each kind of damage shows its worst trial."""
    ui.label(heading).classes("level")
    for series in row:
        with ui.element("div").classes(f"trial {series.worst}"):
            ui.label(t(_DAMAGE[series.tally["damage"]])).classes("muted")
            ui.element("img").props.update(src=jpeg_url(series.picture), alt="")
            for word in reversed(_OUTCOMES):
                if series.tally[word]:
                    ui.label(f"{t(_OUTCOMES[word])} {series.tally[word]}").classes(word)

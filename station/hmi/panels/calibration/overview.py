"""The Calibration page: what is in use, the way into each wizard, and the calibrations that came before."""

import asyncio
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from nicegui import ui

from calibration import Calibration
from calibration.history import versions
from imaging.errors import InputError
from station.hmi.dialogs import confirm
from station.hmi.frame import page
from station.hmi.panels.calibration import drawing, report
from station.hmi.panels.calibration.backdrop import backdrop
from station.hmi.panels.calibration.pick import guiding
from station.hmi.panels.calibration.wizard import HOME
from station.hmi.panels.hold import Hold, LineButton
from station.hmi.panels.parts import box, listing, pane, remark
from station.hmi.picture import Picture
from station.hmi.visit import Visit
from station.hmi.widgets import button
from station.hmi.wording import clock
from station.hmi.words import mark, t
from station.link import manual
from station.link.roles import Role

MAX_LISTED = 50
_DONE = {
    "lens": mark("The lens is applied. The next robot calibration uses it."),
    "robot": mark("The calibration is applied. The one before it is kept."),
    "fiducials": mark("The fiducials are applied."),
    "pick": mark("The pick is published."),
}


@page(HOME, mark("Calibration"), Role.ENGINEER, icon="straighten", order=50)
async def overview(visit: Visit, done: str = "") -> None:
    known, recipes = await visit.call(manual.calibrated), await asyncio.to_thread(guiding, visit)
    now, lens = known.calibration, known.lens
    with box("top-row"):
        ui.label(f"✓ {t(_DONE[done])}" if done in _DONE else t("The calibration in use")).classes("heading")
        ui.space()
        LineButton(visit)
    with box("two-panes"):
        with box("main-pane"):
            await _show(visit, now, t("The station has no calibration, so the PLC gets no pose."))
        with box("side-pane"), pane("filling"):
            taught = sum(recipe.robot.taught is not None for _, recipe in recipes.values())
            error = t("Error {error}", error=f"{now.loo_rms_mm:.4f} mm") if now else t("None yet")
            steps = {
                "lens": (t("Lens"), t("Error {error}", error=f"{lens.rms_px:.3f} px") if lens else t("Optional")),
                "robot": (t("Robot"), error),
                "fiducials": (t("Fiducials"), t("{count} in use", count=len(now.fiducials) if now else 0)),
                "pick": (t("Taught pick"), t("Taught in {count} of {all} recipes", count=taught, all=len(recipes))),
            }
            for place, (name, (title, state)) in enumerate(steps.items(), 1):
                with button("", partial(ui.navigate.to, f"{HOME}/{name}")).classes("wizard-link") as link:
                    ui.label(f"{place}  {title}").classes("heading whitespace-pre")
                    ui.label(state).classes("muted flex-1 text-right font-normal")
                    ui.icon("chevron_right")
                link.enabled = now is not None or name in ("lens", "robot")
            if now:
                ui.separator().classes("my-2")
                report.figures(now)
            ui.space()
            button(t("Earlier calibrations"), lambda: ui.navigate.to(f"{HOME}/earlier"), icon="history")


@page(f"{HOME}/earlier", mark("Earlier calibrations"), Role.ENGINEER)
async def earlier(visit: Visit, file: str = "") -> None:
    now = (await visit.call(manual.calibrated)).calibration
    kept = await asyncio.to_thread(_kept, visit.hub.wiring.calibration_path, now)
    chosen = next((each for each in kept if each[0].name == file), next(iter(kept), None))

    async def restore(path: Path, calibration: Calibration) -> None:
        if await confirm(t("Use this calibration? It holds only if the camera is where it was then."), t("Use it")):
            await hold.do(manual.adopt, calibration, f"Restored from {path.name}.")
            await hold.end()
            ui.navigate.to(f"{HOME}?done=robot")

    with box("top-row"):
        button("", lambda: ui.navigate.to(HOME), icon="arrow_back").props["aria-label"] = t("Calibration")
        ui.space()
        hold = Hold(visit, "calibration", offered=False)
    with box("two-panes"):
        with box("main-pane"):
            await _show(visit, chosen and chosen[2], t("No calibration has been replaced yet."))
        with box("side-pane"), pane("filling"):
            columns = {"made": t("Made"), "points": t("Points"), "error": t("Error, rms")}
            table = listing(columns, t("None yet"), lambda name: ui.navigate.to(f"?{urlencode({'file': name})}"))
            table.rows = [
                {
                    "id": path.name,
                    "made": clock(made_us, date=True),
                    "points": len(each.residuals),
                    "error": f"{each.loo_rms_mm:.4f} mm",
                    "tone": "chosen" * bool(chosen and path == chosen[0]),
                }
                for path, made_us, each in kept
            ]
            if chosen:
                if chosen[0] == visit.hub.wiring.calibration_path:
                    remark(t("This is in the calibration's file, and would be used after a restart."), "warn")
                report.figures(chosen[2], now)
                button(t("Use this calibration"), partial(restore, chosen[0], chosen[2]), primary=True)


async def _show(visit: Visit, calibration: Calibration | None, otherwise: str) -> None:
    picture = Picture(empty_text=otherwise).classes("flex-1 w-full")
    if calibration:
        ui.label(report.legend(calibration)).classes("muted")
        size = drawing.extent(calibration)
        picture.show(await asyncio.to_thread(backdrop, visit, size), drawing.robot(calibration, size))


def _kept(path: Path | None, in_use: Calibration | None) -> list[tuple[Path, int, Calibration]]:
    """With when each was made. The file itself is among them if a command has put something new there."""
    kept = []
    for file in versions(path)[: MAX_LISTED + 1] if path else []:
        with suppress(InputError):
            each = Calibration.load(file)
            if file != path or not in_use or (each.plane, each.fiducials) != (in_use.plane, in_use.fiducials):
                kept.append((file, file.stat().st_mtime_ns // 1000, each))
    return kept

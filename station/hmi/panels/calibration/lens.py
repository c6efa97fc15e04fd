"""The lens wizard: the board, pictures of it, and the fit with its errors."""

import asyncio
from pathlib import Path

from nicegui import ui

from calibration import Calibration, Lens
from calibration.album import coverage
from calibration.arrows import error_gain
from calibration.lens_fit import MIN_COVERAGE, LensFit, fit_album
from calibration.targets import Target
from imaging.errors import InputError
from imaging.files import read_image
from imaging.pixels import Image
from station.hmi.dialogs import confirm
from station.hmi.frame import page
from station.hmi.panels.calibration import drawing
from station.hmi.panels.calibration.drafts import LensDraft
from station.hmi.panels.calibration.wizard import HOME, Wizard
from station.hmi.panels.calibration.work import sight_board
from station.hmi.panels.parts import box, facts, given, listing, number, optional, reading, remark
from station.hmi.picture import Picture
from station.hmi.slow import run_slow, with_progress
from station.hmi.uploads import IMAGES, upload
from station.hmi.visit import Visit
from station.hmi.widgets import button, panel
from station.hmi.words import mark, retell, t
from station.link import manual
from station.link.roles import Role

SIMULATED_BOARD = Target(square_mm=7.0)
_BOARDS = {
    "chessboard": (mark("Chessboard"), mark("Count the inner corners. All of the board must be in view.")),
    "circles": (mark("Circles"), mark("Count the circles in a row, and the rows. The pitch is between rows.")),
    "charuco": ("ChArUco", mark("Count the squares. The board may be cut off, so it can reach the corners.")),
}


@page(f"{HOME}/lens", mark("Lens calibration"), Role.ENGINEER)
async def lens(visit: Visit, step: int = 1) -> None:
    wizard = Wizard(visit, LensDraft, (t("Board"), t("Pictures"), t("Review")), step)
    await (_board, _pictures, _review)[wizard.step - 1](wizard)


async def _board(wizard: Wizard[LensDraft]) -> None:
    async def onward() -> None:
        counts = given(columns), given(rows)
        if not all(count.is_integer() and 3 <= count <= 200 for count in counts):
            raise InputError(t("Across and down are whole numbers from 3 to 200."))
        given(pitch)
        table = {"kind": kind.value, "columns": counts[0], "rows": counts[1]}
        new = Target.parse(table | {"square_mm": optional(pitch, positive=True)}, t("Board"))
        if new != wizard.draft.target:
            if wizard.draft.views and not await confirm(t("Another board discards the pictures so far."), t("Discard")):
                return
            await wizard.change(target=new, views=(), size=None, camera_serial=None)
        wizard.go(2)

    target = wizard.draft.target or (SIMULATED_BOARD if wizard.visit.hub.wiring.simulated else Target())
    picture = wizard.briefing(
        t("This step is optional: a robot calibration of 25 points or more finds the distortion itself."),
        t("Set focus and aperture, and lock the rings. Any later change needs a new calibration."),
        t("Use a flat, stiff board that fills a third of the picture or more."),
        t("Take 10 to 30 pictures that cover the image between them, tilted by 20° to 40° in all directions."),
    )
    with wizard.side(t("Which board is it?")):
        kind = ui.toggle({key: t(words[0]) for key, words in _BOARDS.items()}, value=target.kind).props("spread")
        ui.label().classes("muted").bind_text_from(kind, "value", {k: t(w[1]) for k, w in _BOARDS.items()}.get)
        with box("in-line"):
            columns, rows = number(t("Across"), target.columns), number(t("Down"), target.rows)
            pitch = number(t("Pitch, mm"), target.square_mm)
    wizard.onward(t("Continue"), onward)

    def sketch() -> None:
        across, down = (int(min(max(field.value or 0, 3), drawing.MAX_SKETCHED)) for field in (columns, rows))
        picture.show(*drawing.sketch(kind.value, across, down))

    for field in (kind, columns, rows):
        field.on_value_change(sketch)
    sketch()


async def _pictures(wizard: Wizard[LensDraft]) -> None:
    if not wizard.draft.target:
        raise InputError(t("Do the step before this one first."))

    async def add(name: str, image: Image, serial: str | None = None) -> None:
        async with wizard.turn:
            draft = wizard.draft
            if serial and draft.views and draft.camera_serial not in (None, serial):
                raise InputError(t("The others are from another camera. Start over."))
            draft = await run_slow(sight_board, draft, name, image)
            await wizard.change(size=draft.size, views=draft.views, camera_serial=serial or draft.camera_serial)
            if draft.views[-1].pixels:
                await wizard.keep(image)
                live.still = image
        show()
        if not wizard.hold.token:
            live.rest()

    async def take() -> None:
        if not wizard.turn.locked():
            frame = await live.take()
            await wizard.change(taken=wizard.draft.taken + 1)
            await hold_up()
            await add(t("Picture {number}", number=wizard.draft.taken), frame.image, frame.camera_serial)

    async def receive(path: Path, name: str) -> None:
        await add(name[:100], await asyncio.to_thread(read_image, path))

    async def remove(index: object) -> None:
        view = dict(enumerate(wizard.draft.views)).get(index) if isinstance(index, int) else None
        if view and await confirm(t("Remove {name}?", name=view.name), t("Remove")):
            async with wizard.turn:
                await wizard.change(views=tuple(other for other in wizard.draft.views if other is not view))
            show()

    async def hold_up() -> None:
        await wizard.hold_up(live, "board", wizard.draft.taken)

    def show() -> None:
        album = wizard.draft.album
        found = [view.sighting for view in album.views if view.sighting]
        share = coverage(found, album.size)
        count.text, covered.text, onward.enabled = str(len(found)), f"{share:.0%}", bool(found)
        live.draw(drawing.boards(album.views, len(album.views) - 1))
        table.rows = [
            {"id": index, "name": view.name, "state": _state(view.dropped), "tone": "warn" * bool(view.dropped)}
            for index, view in reversed(list(enumerate(album.views)))
        ]

    live = await wizard.live(wizard.visit.hub.wiring.calibrate.view)
    wizard.hold.on_taken.append(hold_up)
    with wizard.main, panel(), box("in-line !items-start !gap-4"):
        count, covered = reading(t("Boards found")), reading(t("Covered; aim for {share}", share=f"{MIN_COVERAGE:.0%}"))
        with box("w-72"):
            live.fields()
    with wizard.side(t("Show the board in many places")):
        if wizard.simulates(live):
            remark(t("In this simulated cell, the board moves by itself after each picture."))
        button(t("Take a picture"), take, icon="photo_camera", primary=True)
        upload(t("Upload pictures"), receive, IMAGES, multiple=True)
        table = listing({"name": t("Picture"), "state": t("Board")}, t("No picture yet."), remove)
    onward = wizard.onward(t("Fit and review"), lambda: wizard.go(3))
    show()


def _state(dropped: str | None) -> str:
    return f"⚠ {retell(dropped[0].upper() + dropped[1:] + '.')}" if dropped else t("Found")


async def _review(wizard: Wizard[LensDraft]) -> None:
    async def fit(picture: Picture, legend: ui.label) -> Lens | None:
        if not (draft := wizard.draft).views:
            raise InputError(t("Do the step before this one first."))
        if not (fitted := await with_progress(t("Fitting the lens"), fit_album, draft.album, draft.camera_serial)):
            return None
        _report(fitted, (await wizard.visit.call(manual.calibrated)).calibration, picture, legend)
        return fitted.lens

    await wizard.review(t("The fitted lens"), fit, t("Apply this lens"), manual.adopt_lens)


def _report(fit: LensFit, in_use: Calibration | None, picture: Picture, legend: ui.label) -> None:
    def choose(chosen: object = None) -> None:
        one = [view for index, view in enumerate(fit.views) if index == chosen]
        errors = drawing.lens_errors(one or [view for view in fit.views if not view.dropped], gain)
        picture.overlay([*drawing.boards(fit.views, chosen if isinstance(chosen, int) else None), *errors])
        table.rows = [
            {
                "id": index,
                "name": view.name,
                "error": "-" if view.rms_px is None else f"{view.rms_px:.3f} px",
                "state": _state(view.dropped) if view.dropped else t("Used"),
                "tone": "chosen" * (index == chosen) + " warn" * bool(view.dropped),
            }
            for index, view in enumerate(fit.views)
        ]

    lens, gain = fit.lens, error_gain(fit.lens.rms_px, fit.lens.size)
    legend.text = t("Arrows: each corner's error, {gain} times its length. Tap a row for one view.", gain=f"{gain:g}")
    with box("in-line"):
        reading(t("Error, rms"), f"{lens.rms_px:.3f} px")
        reading(t("Image covered"), f"{fit.coverage:.0%}")
    focal = f"{lens.fx:.1f} px" if lens.pinned else t("Not pinned down")
    facts([(t("Focal length"), focal), (t("Centre"), f"{lens.cx:.1f}, {lens.cy:.1f} px")])
    if in_use and in_use.size not in (None, lens.size):
        remark(t("These pictures are not of the size that the calibration in use is for."), "warn")
    for warning in fit.warnings:
        remark(warning, "warn")
    columns = {"name": t("Picture"), "error": t("Error, rms"), "state": t("State")}
    table = listing(columns, on_tap=choose).classes("tight terse !flex-none")
    choose()

"""Watching a robot program calibrate over Modbus, and reviewing its points."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from nicegui import ui

from calibration.observations import MIN_POINTS
from imaging.errors import StationError
from station.hmi.dialogs import confirm
from station.hmi.frame import page
from station.hmi.panels.calibration import drawing
from station.hmi.panels.calibration.backdrop import backdrop
from station.hmi.panels.calibration.drafts import Desk, RobotDraft
from station.hmi.panels.calibration.wizard import HOME
from station.hmi.panels.parts import box, pane, reading, remark
from station.hmi.picture import Picture
from station.hmi.visit import Visit
from station.hmi.widgets import button
from station.hmi.words import mark, retell, t
from station.link import manual
from station.link.roles import Role

if TYPE_CHECKING:
    from station.control.calibrator import Progress

WATCH_S = 0.5


@page(f"{HOME}/automatic", mark("Automatic calibration"), Role.ENGINEER)
def automatic(visit: Visit) -> None:
    shown: list[Progress] = []

    async def watch() -> None:
        with suppress(StationError):  # the frame shows a lost controller
            run = await visit.hub.call(visit.caller, manual.automatic_run)
            if [run] == shown:
                return
            if not shown or shown[0].setup.size != run.setup.size:
                picture.show(await asyncio.to_thread(backdrop, visit, run.setup.size))
            shown[:] = [run]
            picture.overlay(drawing.points(run.points))
            idle = t("The run has ended") if run.points else t("Waiting for the robot")
            state.text, message.text = t("Under way") if run.under_way else idle, retell(run.message)
            taken.text, left.text = str(len(run.points)), str(run.poses_left)
            review_button.enabled = len(run.points) >= MIN_POINTS

    async def review() -> None:
        run, desk = shown[0], Desk(visit.hub.wiring.data_path, visit.who, RobotDraft)
        if desk.folder.exists() and not await confirm(t("They replace your own points so far."), t("Replace them")):
            return
        draft = RobotDraft.of(run.points, run.setup, visit.hub.wiring.calibrate.view.camera)
        await asyncio.to_thread(desk.clear)
        await asyncio.to_thread(desk.save, draft)
        ui.navigate.to(f"{HOME}/robot?step=3")

    with box("two-panes"):
        with box("main-pane"):
            picture = Picture(empty_text=t("No picture yet.")).classes("flex-1 w-full live")
            ui.label(t("Each point appears where the mark was seen. The picture behind is not live.")).classes("muted")
        with box("side-pane"):
            with pane("filling"):
                state = ui.label().classes("reading live")
                with box("in-line live"):
                    taken, left = reading(t("Points taken")), reading(t("Poses left"))
                message = ui.label().classes("muted h-12")
                remark(t("The line must be started. The robot sends command 7, then command 8 at each pose."))
                remark(t("Command 9 applies the result at once. To review it first, leave that command out."))
                remark(t("The station knows nothing of obstacles. Clear the field, and run slowly."), "warn")
            with box("in-line"):
                button(t("Back"), lambda: ui.navigate.to(HOME))
                review_button = button(t("Review these points"), review, primary=True).classes("wide").disable()
    ui.timer(WATCH_S, watch)

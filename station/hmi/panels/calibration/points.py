"""The robot wizard's second step: its points, shown to the camera, uploaded or typed."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from nicegui import ui

from calibration import Observation
from calibration.mark import find_mark
from calibration.observations import MAX_POINTS, MIN_POINTS
from calibration.table import MAX_FILE_MB, read_points
from imaging.errors import InputError
from station.hmi.dialogs import confirm, sheet
from station.hmi.panels.calibration import drawing
from station.hmi.panels.calibration.drafts import RobotDraft
from station.hmi.panels.calibration.wizard import PoseFields, Wizard
from station.hmi.panels.parts import box, given, listing, number, optional, remark
from station.hmi.slow import run_slow
from station.hmi.uploads import Takes, upload
from station.hmi.widgets import button, toast
from station.hmi.words import t

GOOD_COUNT = 20


async def gather(wizard: Wizard[RobotDraft]) -> None:
    if not wizard.draft.mount:
        raise InputError(t("Do the step before this one first."))

    async def take() -> None:
        if wizard.turn.locked():
            return
        async with wizard.turn:
            await wizard.hold.take()
            draft, robot, frame = wizard.draft, pose.read(), await live.take()
            ties = frame.image.shape[1::-1], frame.camera_serial
            if draft.points and ties != (draft.size or ties[0], draft.camera_serial):
                raise InputError(t("The others are from another camera. Start over."))
            point = Observation(*await run_slow(find_mark, frame.image), *robot)
            await wizard.change(points=_extended(draft, point), size=ties[0], camera_serial=ties[1])
            await wizard.keep(frame.image)
            live.still = frame.image
            await next_place()
        show()

    async def next_place() -> None:
        """Emptied on a real robot, so that no pose is used twice by mistake."""
        pose.show(await wizard.hold_up(live, "mark", len(wizard.draft.points)))

    async def first_place() -> None:
        if wizard.simulates(live):
            await next_place()

    async def receive(path: Path, name: str) -> None:
        read = await asyncio.to_thread(read_points, path)
        if not read.observations:
            raise InputError(t("{name} has a header row, and no points.", name=name))
        if wizard.draft.points and not await confirm(t("The table replaces the points so far."), t("Replace them")):
            return
        await wizard.change(points=tuple(read.observations))
        if read.ignored_columns:
            toast(t("These columns are not used: {names}.", names=", ".join(read.ignored_columns)[:200]))
        show()

    def show() -> None:
        points = wizard.draft.points
        live.draw([*drawing.places(wizard.draft.size), *drawing.points(points)])
        count.text = t("Points: {count}. Aim for {good}, out to the corners.", count=len(points), good=GOOD_COUNT)
        onward.enabled = len(points) >= MIN_POINTS
        table.rows = [
            {
                "id": place,
                "pixel": f"{p.x_px:.1f}, {p.y_px:.1f}",
                "robot": f"{p.x_mm:.3f}, {p.y_mm:.3f}, {p.rz_deg:.1f}°",
            }
            for place, p in reversed(list(enumerate(points, 1)))
        ]

    live = await wizard.live(wizard.visit.hub.wiring.calibrate.view.model_copy(update={"camera": wizard.draft.camera}))
    wizard.hold.on_taken.append(first_place)
    with wizard.main, box("in-line !gap-3"):
        button(t("Type a point"), lambda: edit(wizard, None, show), icon="edit")
        upload(t("Upload a table"), receive, Takes((".csv", ".txt", ".tsv"), MAX_FILE_MB))
        with box("wide"):
            live.fields(choice=False)
    with wizard.side(t("Jog the mark, and type where the robot is")):
        if wizard.simulates(live):
            remark(t("The simulated robot moves after each point, and its pendant fills these in."))
        pose = PoseFields()
        button(t("Take the point"), take, icon="my_location", primary=True)
        count = ui.label().classes("muted")
        columns = {"id": t("No."), "pixel": t("Pixel"), "robot": t("Robot")}
        table = listing(columns, t("No point yet."), lambda place: edit(wizard, place, show)).classes("tight terse")
    onward = wizard.onward(t("Fit and review"), lambda: wizard.go(3))
    show()


def edit(wizard: Wizard[RobotDraft], place: object, changed: Callable[[], object]) -> None:
    """The point of that number, or else a new one."""
    old = dict(enumerate(wizard.draft.points, 1)).get(place) if isinstance(place, int) else None

    async def replace_with(*new: Observation) -> None:
        points = [each for point in wizard.draft.points for each in (new if point is old else [point])]
        await wizard.change(points=tuple(points) if old else _extended(wizard.draft, *new))
        dialog.close()
        changed()

    async def save() -> None:
        point = Observation(given(x_px), given(y_px), *pose.read())
        await replace_with(replace(point, height_mm=optional(height)))

    with sheet(t("Point {number}", number=place) if old else t("A new point")) as dialog:
        ui.label(t("Where the mark was seen")).classes("muted")
        with box("in-line"):
            x_px, y_px = number("x, px", old.x_px if old else None), number("y, px", old.y_px if old else None)
            height = number(t("Height, mm"), old.height_mm if old else None).props("stack-label")
            height.props["placeholder"] = t("The plane's")
        ui.label(t("Where the robot stood")).classes("muted")
        pose = PoseFields((old.x_mm, old.y_mm, old.rz_deg) if old else None)
        with box("in-line"):
            button(t("Remove"), replace_with, icon="delete").set_visibility(old is not None)
            ui.space()
            button(t("Cancel"), dialog.close)
            button(t("Save"), save, primary=True)


def _extended(draft: RobotDraft, *points: Observation) -> tuple[Observation, ...]:
    if len(draft.points) >= MAX_POINTS:
        raise InputError(t("{most} points are the most.", most=MAX_POINTS))
    return (*draft.points, *points)

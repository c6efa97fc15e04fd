"""The robot wizard: the set-up, the points, and the fit with its errors."""

import asyncio
from functools import partial

from nicegui import ui

from calibration import Calibration, Mount
from imaging.errors import InputError
from station.hmi.frame import page
from station.hmi.panels.calibration import drawing, points, report
from station.hmi.panels.calibration.backdrop import backdrop
from station.hmi.panels.calibration.drafts import RobotDraft
from station.hmi.panels.calibration.wizard import HOME, Wizard
from station.hmi.panels.calibration.work import RobotReview, review_robot
from station.hmi.panels.parts import box, given, number, optional, remark
from station.hmi.picture import Picture
from station.hmi.slow import with_progress
from station.hmi.visit import Visit
from station.hmi.widgets import button
from station.hmi.words import mark, t
from station.link import manual
from station.link.roles import Role


@page(f"{HOME}/robot", mark("Robot calibration"), Role.ENGINEER)
async def robot(visit: Visit, step: int = 1) -> None:
    wizard = Wizard(visit, RobotDraft, (t("Set-up"), t("Points"), t("Review")), step)
    await (_set_up, points.gather, _review)[wizard.step - 1](wizard)


async def _set_up(wizard: Wizard[RobotDraft]) -> None:
    visit, draft, wired = wizard.visit, wizard.draft, wizard.visit.hub.wiring.calibrate
    known = await visit.call(manual.calibrated)
    if not draft.mount:
        usual = wired.model_dump(include={"mount", "plane_mm", "working_distance_mm"})
        draft = draft.model_copy(update=usual | {"use_lens": known.lens is not None, "camera": wired.view.camera})

    async def onward() -> None:
        serial = known.camera_serials.get(camera.value)
        if draft.points and serial != draft.camera_serial:
            raise InputError(t("The others are from another camera. Start over."))
        offset = (given(mark_x), given(mark_y)) if (mark_x.value, mark_y.value) != (None, None) else None
        await wizard.change(
            mount=Mount(mount.value),
            camera=camera.value,
            camera_serial=serial,
            size=draft.size or (None if field is None else field.shape[1::-1]),
            plane_mm=given(plane),
            working_distance_mm=optional(distance, positive=True),
            use_lens=lens.value,
            rz_clockwise=clockwise.value,
            mark_mm=offset,
        )
        wizard.go(2)

    picture = wizard.briefing(
        t("You need a mark: a dot or rings, 40 px across or more, level, at the height of the part's features."),
        t("For a fixed camera the gripper holds it. For a camera on the arm it lies on the table."),
        t("On the pendant, select the base and tool frames that the pick program will use."),
        t("Jog to 20 places that fill the image, each at another angle, over 90° or more in all."),
        t("Or upload a CSV table with the columns x_px, y_px, x_mm, y_mm and rz_deg."),
    )
    with wizard.side(t("The camera")):
        mount = ui.toggle({key.value: t(name) for key, name in report.MOUNTS.items()}, value=draft.mount).props(
            "spread"
        )
        cameras = list(known.camera_serials)
        camera = ui.select(cameras, label=t("Camera"), value=draft.camera if draft.camera in cameras else cameras[0])
        camera.visible = len(cameras) > 1
        with box("in-line"):
            plane = number(t("Mark's height, mm"), draft.plane_mm)
            distance = number(t("Lens to mark, mm"), draft.working_distance_mm)
        ui.label(t("A tape's distance is enough. With it, recipes may have parts of other heights.")).classes("muted")
        lens = ui.checkbox(t("Use the lens calibration"), value=draft.use_lens and known.lens is not None)
        lens.enabled = known.lens is not None
        with ui.expansion(t("If the points will not turn the tool"), value=bool(draft.mark_mm or draft.rz_clockwise)):
            with box("in-line"):
                labels = zip((t("Mark's x, mm"), t("Mark's y, mm")), draft.mark_mm or (None, None), strict=True)
                mark_x, mark_y = (number(label, value) for label, value in labels)
            clockwise = ui.checkbox(t("A positive rz turns +y towards +x"), value=draft.rz_clockwise)
        ui.space()
        button(t("Watch a robot program do it"), partial(ui.navigate.to, f"{HOME}/automatic"), icon="smart_toy")
    wizard.onward(t("Continue"), onward)
    field = await asyncio.to_thread(backdrop, visit, None)
    picture.show(field, [] if field is None else drawing.places(field.shape[1::-1]))


async def _review(wizard: Wizard[RobotDraft]) -> None:
    async def fit(picture: Picture, legend: ui.label) -> Calibration | None:
        known = await wizard.visit.call(manual.calibrated)
        picture.overlay(drawing.points(wizard.draft.points))
        if not (review := await with_progress(t("Fitting the points"), review_robot, wizard.draft, known.lens)):
            return None
        if not (new := review.calibration):
            _strays(wizard, review, picture)
            return None
        picture.overlay(drawing.robot(new, drawing.extent(new)))
        legend.text = report.legend(new)
        report.figures(new, known.calibration)
        if new.loo_rms_mm > (most_mm := wizard.visit.hub.wiring.calibrate.max_error_mm):
            remark(t("The error is over the wiring's max_error_mm of {most} mm.", most=f"{most_mm:g}"), "warn")
        if known.calibration and known.calibration.fiducials:
            remark(t("The old calibration's fiducials go with it. Teach them again afterwards."), "warn")
        for advice in review.advice:
            remark(advice)
        return new

    await wizard.review(t("The new calibration"), fit, t("Apply this calibration"), manual.adopt)


def _strays(wizard: Wizard[RobotDraft], review: RobotReview, picture: Picture) -> None:
    gathered, circles = wizard.draft.points, []
    for index, miss_mm in review.strays:
        place, miss = index + 1, f"{miss_mm:.3f}"
        label = t("Point {number}: {miss} mm off", number=place, miss=miss)
        circles.append(drawing.stray(gathered[index], label, wizard.draft.size or (3000, 2000)))
        remark(t("Point {number} is {miss} mm from where the other points put it.", number=place, miss=miss), "bad")
        mend = partial(points.edit, wizard, place, ui.navigate.reload)
        button(t("Correct or remove point {number}", number=place), mend, icon="edit")
    others = f"{review.others_rms_mm:.4f}"
    remark(t("The others agree to {error} mm. Look for a typing mistake, or measure it again.", error=others))
    picture.overlay([*drawing.points(gathered), *circles])

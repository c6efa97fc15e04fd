"""The fiducial wizard: fixed features by which every cycle notices a bumped camera."""

from nicegui import ui

from calibration import Calibration, Mount
from calibration.robot import MAX_FIDUCIALS
from imaging.errors import InputError
from imaging.geometry import Box
from station.hmi.frame import page
from station.hmi.panels.calibration import drawing
from station.hmi.panels.calibration.drafts import FiducialDraft
from station.hmi.panels.calibration.wizard import HOME, PoseFields, Wizard, in_use
from station.hmi.panels.calibration.work import with_fiducials
from station.hmi.panels.parts import box, reading, remark
from station.hmi.picture import Shape
from station.hmi.slow import with_progress
from station.hmi.visit import Visit
from station.hmi.widgets import button
from station.hmi.words import mark, t
from station.link import manual
from station.link.roles import Role


@page(f"{HOME}/fiducials", mark("Fiducials"), Role.ENGINEER)
async def fiducials(visit: Visit, step: int = 1) -> None:
    wizard = Wizard(visit, FiducialDraft, (t("Features"), t("Review")), step)
    await (_draw, _review)[wizard.step - 1](wizard)


async def _draw(wizard: Wizard[FiducialDraft]) -> None:
    calibration, camera = await in_use(wizard.visit)
    start = Calibration.from_json(wizard.draft.calibration) if wizard.draft.calibration else calibration
    boxes: list[Box] = [fiducial.box for fiducial in start.fiducials]

    def show() -> None:
        numbered = enumerate(boxes, 1)
        live.draw([Shape.box(each, label=t("Fiducial {number}", number=n), key=str(n)) for n, each in numbered])
        add.enabled, remove.enabled, live.picture.tool = len(boxes) < MAX_FIDUCIALS, bool(boxes), None

    def drawn(shape: Shape) -> None:
        index = int(shape.key) - 1 if shape.key else len(boxes)
        boxes[index : index + 1] = [shape.as_box]
        show()

    def begin_box() -> None:
        live.picture.tool = "box"

    def remove_box() -> None:
        boxes.pop(int(live.picture.selected or 0) - 1)
        live.picture.selected = None
        show()

    async def onward() -> None:
        at, frame = pose.read() if on_table.value else None, await live.take()
        if new := await with_progress(t("Checking the features"), with_fiducials, calibration, frame.image, boxes, at):
            await wizard.change(calibration=new.to_json(), size=frame.image.shape[1::-1])
            await wizard.keep(frame.image)
            wizard.go(2)

    view = wizard.visit.hub.wiring.calibrate.view.model_copy(update={"camera": camera})
    live = await wizard.live(view, on_draw=drawn, on_edit=drawn)
    with wizard.side(t("Draw around fixed features")):
        ui.label(t("Choose holes, crosses or screw heads that no part ever covers, in two opposite corners."))
        ui.label(t("Up to four boxes, of 16 to 512 px a side. Zoom in first.")).classes("muted")
        with box("in-line"):
            add = button(t("Draw a box"), begin_box, icon="crop_free").classes("wide")
            remove = button(t("Remove"), remove_box, icon="delete").classes("wide")
        live.fields(choice=False)
        on_table = ui.checkbox(t("They are on the table, not on the tool. The robot is at:"))
        on_table.visible = calibration.mount is Mount.ARM
        with box("flex-none").bind_visibility_from(on_table, "value"):
            pose = PoseFields()
        remark(t("The camera must not have moved since it was calibrated."))
    wizard.onward(t("Take the picture and review"), onward)
    show()


async def _review(wizard: Wizard[FiducialDraft]) -> None:
    if not wizard.draft.calibration:
        raise InputError(t("Do the step before this one first."))

    async def apply() -> None:
        await wizard.hold.do(manual.adopt, new, note.value or "", True)
        await wizard.finish()

    new = Calibration.from_json(wizard.draft.calibration)
    (await wizard.still()).overlay(drawing.fiducials(new))
    with wizard.side(t("The new fiducials")):
        with box("in-line"):
            reading(t("Fiducials"), str(len(new.fiducials)))
        if not new.fiducials:
            remark(t("With none, a bumped camera goes unnoticed."), "warn")
        else:
            remark(t("Every cycle will check them, and answers with an error if one has moved or is covered."))
        if len(new.fiducials) == 1:
            remark(t("One fiducial cannot show a turn about itself. Add a second, in the opposite corner."), "warn")
    note = wizard.note()
    wizard.onward(t("Apply these fiducials"), apply)

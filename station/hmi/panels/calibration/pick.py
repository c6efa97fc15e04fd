"""The pick wizard: a good part, the pose from which the robot grips it, and a new revision of the recipe."""

import asyncio
import math
from dataclasses import replace
from pathlib import Path

from nicegui import ui

from calibration import Mount
from imaging.errors import InputError
from imaging.files import read_image
from recipes.folder import RECIPE_FILE, load_recipe
from recipes.schema import MAIN_VIEW, Recipe
from station.hmi.frame import page
from station.hmi.panels.calibration import work
from station.hmi.panels.calibration.drafts import PickDraft
from station.hmi.panels.calibration.wizard import HOME, PoseFields, Wizard, in_use
from station.hmi.panels.parts import box, facts, reading, remark
from station.hmi.picture import Shape, Tone
from station.hmi.slow import with_progress
from station.hmi.uploads import IMAGES, upload
from station.hmi.visit import Visit
from station.hmi.words import mark, t
from station.link.roles import Role
from station.pipeline.frames import Frame
from station.records.revisions import Revision, Revisions


@page(f"{HOME}/pick", mark("Teach the pick"), Role.ENGINEER)
async def pick(visit: Visit, step: int = 1) -> None:
    wizard = Wizard(visit, PickDraft, (t("Recipe"), t("Part"), t("Review")), step)
    await (_recipe, _part, _review)[wizard.step - 1](wizard)


def guiding(visit: Visit) -> dict[int, tuple[Revision, Recipe]]:
    """The published recipes that give the robot a pose."""
    revisions = Revisions(visit.hub.changes)
    published = revisions.published().items()
    recipes = {key: (each, Recipe.load(revisions.folder(each) / RECIPE_FILE)) for key, each in published}
    return {key: both for key, both in recipes.items() if both[1].gives_pose}


async def _recipe(wizard: Wizard[PickDraft]) -> None:
    await in_use(wizard.visit)
    if not (recipes := await asyncio.to_thread(guiding, wizard.visit)):
        raise InputError(t("No published recipe gives a pose. Publish one first."))

    async def onward() -> None:
        if chosen.value != wizard.draft.recipe_id:
            await wizard.change(recipe_id=chosen.value, lesson=None)
        wizard.go(2)

    picture = wizard.briefing(
        t("Grip a good part exactly as it should be gripped, and set it down in view."),
        t("Write down the robot's pose from the pendant, in the frames that the calibration used."),
        t("Open the gripper, and move the arm out of view without touching the part."),
        t("From then on the robot keeps that same pose relative to every part."),
    )
    with wizard.side(t("For which recipe?")):
        usual = (wizard.draft.recipe_id, wizard.visit.hub.status.get("recipe_id"), *recipes)
        names = {key: f"{key} · {recipe.name}" for key, (_, recipe) in recipes.items()}
        chosen = ui.select(names, label=t("Recipe"), value=next(key for key in usual if key in recipes))
    wizard.onward(t("Continue"), onward)

    async def show() -> None:
        folder = Revisions(wizard.visit.hub.changes).folder(recipes[chosen.value][0])
        files = await asyncio.to_thread(load_recipe, folder)
        picture.show(files.reference, [Shape.point(files.pick, label=t("Pick point"), tone=Tone.FOUND)])

    chosen.on_value_change(show)
    await show()


async def _part(wizard: Wizard[PickDraft]) -> None:
    visit, (calibration, _) = wizard.visit, await in_use(wizard.visit)
    if not (chosen := (await asyncio.to_thread(guiding, visit)).get(wizard.draft.recipe_id or 0)):
        raise InputError(t("Do the step before this one first."))
    revision, recipe = chosen

    async def teach(frame: Frame) -> None:
        robot, frame = pose.read(), replace(frame, robot_pose=camera_pose.read() if camera_pose else None)
        folder = Revisions(visit.hub.changes).folder(revision)
        if lesson := await with_progress(
            t("Finding the part"), work.teach, folder, revision.number, calibration, frame, robot
        ):
            await wizard.change(lesson=lesson, size=frame.image.shape[1::-1])
            await wizard.keep(frame.image)
            wizard.go(3)

    async def take() -> None:
        await teach(await live.take())

    async def receive(path: Path, name: str) -> None:
        await teach(Frame(await asyncio.to_thread(read_image, path)))

    async def lay_part() -> None:
        if pendant := await wizard.hold_up(live, "part", 0):
            pose.show(pendant)

    live = await wizard.live(recipe.view(MAIN_VIEW))
    wizard.hold.on_taken.append(lay_part)
    with wizard.side(t("Where was the robot, gripping the part?")):
        if wizard.simulates(live):
            remark(t("The simulated robot sets down a display module, and its pendant fills these in."))
        pose, camera_pose = PoseFields(wizard.draft.lesson.taught.robot if wizard.draft.lesson else None), None
        if calibration.mount is Mount.ARM:
            ui.label(t("Where is it now, as the picture is taken?")).classes("heading")
            camera_pose = PoseFields()
        ui.label(t("The part must lie exactly as the gripper left it.")).classes("muted")
        ui.space()
        upload(t("Upload its picture"), receive, IMAGES)
    wizard.onward(t("Take the picture and review"), take)


async def _review(wizard: Wizard[PickDraft]) -> None:
    visit, lesson, recipe_id = wizard.visit, wizard.draft.lesson, wizard.draft.recipe_id
    if not (lesson and recipe_id):
        raise InputError(t("Do the step before this one first."))
    wiring, taught = visit.hub.wiring, lesson.taught
    base = await asyncio.to_thread(Revisions(visit.hub.changes).get, recipe_id, lesson.revision)

    async def publish() -> None:
        calibration, _ = await in_use(visit)
        if work.digest(calibration) != lesson.calibration:
            raise InputError(t("The station was calibrated again meanwhile. Take the picture again."))
        places, words = (wiring.data_path, wiring.recipes_path), f"Taught the pick. {note.value or ''}".strip()
        if await with_progress(
            t("Publishing"), work.publish_pick, *places, base, taught, calibration, visit.who, words
        ):
            await wizard.finish()

    shapes = [Shape.point(lesson.pick_px, tone=Tone.FOUND)]
    reach_mm = math.dist(taught.part[:2], taught.robot[:2])
    if lesson.tool_px:
        shapes += [Shape.line(lesson.pick_px, lesson.tool_px), Shape.point(lesson.tool_px)]
    (await wizard.still()).overlay(shapes)
    with wizard.main:
        ui.label(t("The line runs from the part's pick point to where the robot's tool point was.")).classes("muted")
    with wizard.side(t("The taught pick")):
        with box("in-line"):
            reading(t("Tool to pick point"), f"{reach_mm:.2f} mm")
            reading(t("Known to within"), f"{taught.bound_mm:.4f} mm")
        remark(t("That distance must be your gripper's offset from the tool point. If not, the pose is mistyped."))
        facts(
            [
                (t("Recipe"), t("{name}, from revision {number}", name=base.name, number=base.number)),
                (t("Robot"), "{:.3f}, {:.3f} mm, {:.3f}°".format(*taught.robot)),
                (t("Pick point"), "{:.3f}, {:.3f} mm".format(*taught.part)),
                (t("Part's turn"), f"{lesson.angle_deg:.2f}°"),
            ]
        )
        remark(t("Prove it slowly: put the part in a corner, turned by 180°, and stop the robot just above it."))
    note = wizard.note()
    wizard.onward(t("Publish a new revision"), publish)

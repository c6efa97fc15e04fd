"""What all the wizards share: the steps along the top, a picture on the left, and a draft that is kept."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Generic, TypeVar

from nicegui import ui

from calibration import Calibration, RobotPose
from imaging.errors import InputError, StationError
from imaging.pixels import Image
from recipes.schema import View
from station.hmi.dialogs import confirm
from station.hmi.panels.calibration.backdrop import backdrop
from station.hmi.panels.calibration.drafts import D, Desk
from station.hmi.panels.calibration.work import keep_picture
from station.hmi.panels.hold import Hold
from station.hmi.panels.live import Live
from station.hmi.panels.parts import box, given, number, pane, remark
from station.hmi.picture import Picture
from station.hmi.visit import Visit
from station.hmi.widgets import button
from station.hmi.words import t
from station.link import manual
from station.link.calls import Cell

if TYPE_CHECKING:
    from drivers.sim.props import Prop

T = TypeVar("T")

HOME = "/calibration"


class Wizard(Generic[D]):
    """The last step is the review, and the one before it looks through the camera."""

    def __init__(self, visit: Visit, kind: type[D], steps: Sequence[str], step: int) -> None:
        self.visit, self.desk = visit, Desk(visit.hub.wiring.data_path, visit.who, kind)
        self.step, self._path = min(max(step, 1), len(steps)), f"{HOME}/{kind.NAME}"
        self.turn = asyncio.Lock()  # several uploads arrive at once
        with box("top-row !gap-2"):
            button("", lambda: ui.navigate.to(HOME), icon="arrow_back").props["aria-label"] = t("Calibration")
            with box("steps"):
                for place, name in enumerate(steps, 1):
                    with ui.link(target=f"{self._path}?step={place}") as link:
                        ui.label(str(place))
                        ui.label(name)
                    link.props["aria-current"] = "step" if place == self.step else None
            button("", self._start_over, icon="delete").classes("plain").props["aria-label"] = t("Start over")
            ui.space()
            self.hold = Hold(visit, f"{kind.NAME} calibration", offered=self.step == len(steps) - 1)
        self.draft = self.desk.load()
        with box("two-panes"):
            self.main, self._side = box("main-pane"), box("side-pane")

    async def change(self, **changes: object) -> None:
        self.draft = self.draft.model_copy(update=changes)
        await asyncio.to_thread(self.desk.save, self.draft)

    async def keep(self, image: Image) -> None:
        await asyncio.to_thread(keep_picture, self.desk.picture, image)

    def go(self, step: int) -> None:
        ui.navigate.to(f"{self._path}?step={step}")

    async def finish(self) -> None:
        await asyncio.to_thread(self.desk.clear)
        await self.hold.end()
        ui.navigate.to(f"{HOME}?done={self.desk.kind.NAME}")

    @contextmanager
    def side(self, title: str) -> Iterator[ui.element]:
        with self._side, pane("filling", title) as section:
            yield section

    def onward(self, text: str, action: Callable[[], object]) -> ui.button:
        with self._side, box("in-line"):
            button(t("Back"), lambda: self.go(self.step - 1) if self.step > 1 else ui.navigate.to(HOME))
            return button(text, action, primary=True).classes("wide")

    def note(self) -> ui.input:
        with self._side:
            return ui.input(t("Note for the audit trail")).props("maxlength=500")

    def briefing(self, *lines: str) -> Picture:
        """What to do before the next step, under a picture of it."""
        with self.main:
            picture = Picture().classes("flex-1 w-full")
            with pane("flex-none", t("Before you begin")), ui.element("ol").classes("briefing"):
                for line in lines:
                    with ui.element("li"):
                        ui.label(line)
        return picture

    async def still(self) -> Picture:
        with self.main:
            picture = Picture(empty_text=t("No picture yet.")).classes("flex-1 w-full")
        picture.show(await asyncio.to_thread(backdrop, self.visit, self.draft.size, self.desk.picture))
        return picture

    async def live(self, view: View, **editing: Callable[..., object]) -> Live:
        with self.main:
            live = Live(self.hold, view, **editing)
        if self.draft.size:
            live.still = await asyncio.to_thread(backdrop, self.visit, self.draft.size, self.desk.picture)
        live.rest()
        return live

    def simulates(self, live: Live) -> bool:
        camera = self.visit.hub.wiring.cameras.get(live.camera)
        return camera is not None and camera.driver == "sim"

    async def hold_up(self, live: Live, prop: "Prop", turn: int) -> RobotPose | None:
        if not (self.simulates(live) and self.hold.token):
            return None
        return await self.hold.do(manual.hold_up, live.camera, prop, turn)

    async def review(
        self,
        title: str,
        fit: Callable[[Picture, ui.label], Awaitable[T | None]],
        verb: str,
        adopt: Callable[[Cell, str, T, str], None],
    ) -> None:
        """Once the page is up, `fit` fills the side, the picture and its legend. What it returns can be applied."""

        async def run() -> None:
            try:
                fitted.extend(filter(None, [await fit(picture, legend)]))
            except StationError as error:
                remark(str(error), "bad")
            onward.enabled = bool(fitted)

        async def apply() -> None:
            await self.hold.do(adopt, fitted[0], note.value or "")
            await self.finish()

        fitted: list[T] = []
        picture = await self.still()
        with self.main:
            legend = ui.label().classes("muted")
        with self.side(title):
            ui.timer(0, run, once=True)
        note, onward = self.note(), self.onward(verb, apply).disable()

    async def _start_over(self) -> None:
        if await confirm(t("Discard all that this wizard has gathered?"), t("Start over")):
            await asyncio.to_thread(self.desk.clear)
            self.go(1)


class PoseFields:
    def __init__(self, pose: tuple[float, float, float] | None = None) -> None:
        with box("in-line"):
            self._fields = [
                number(*each) for each in zip(("x, mm", "y, mm", "rz, °"), pose or (None,) * 3, strict=True)
            ]

    def read(self) -> RobotPose:
        return RobotPose(*map(given, self._fields))

    def show(self, pose: RobotPose | None) -> None:
        for field, value in zip(self._fields, pose or (None,) * 3, strict=True):
            field.value = None if value is None else round(value, 3)


async def in_use(visit: Visit) -> tuple[Calibration, str | None]:
    """The calibration, and the name of its camera."""
    known = await visit.call(manual.calibrated)
    if not (calibration := known.calibration):
        raise InputError(t("Calibrate the robot first."))
    names = (name for name, serial in known.camera_serials.items() if serial == calibration.camera_serial)
    return calibration, next(names, visit.hub.wiring.calibrate.view.camera)

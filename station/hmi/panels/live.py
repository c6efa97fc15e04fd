"""The camera's live picture, for as long as the page has manual control."""

import asyncio
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from nicegui import ui

from imaging.errors import StationError
from imaging.pixels import Image
from recipes.schema import View
from station.hmi.panels.hold import Hold
from station.hmi.panels.parts import box, number, optional
from station.hmi.picture import Picture, Shape
from station.hmi.widgets import explain
from station.hmi.words import t
from station.link import manual

if TYPE_CHECKING:
    from station.pipeline.frames import Frame

FRAME_S = 0.35
STALE_S = 2.0  # a move of the stage, or a trigger wire, can keep the next frame waiting


class Live:
    """Off the air it shows `still`, and says so: an old picture never looks live."""

    def __init__(self, hold: Hold, view: View, **editing: Callable[..., object]) -> None:
        self.hold, self.base = hold, view
        self.still: Image | None = None
        self.wanted: Callable[[], bool] = lambda: True
        self.study: Callable[[Image], Callable[[], list[Shape]]] = lambda image: list  # in a thread, then on the page
        self.on_rest: list[Callable[[], None]] = []
        self._shapes: list[Shape] = []
        self._studied: list[Shape] = []
        self._grabbing = asyncio.Lock()
        with box("relative flex-1 min-h-0 live"):
            self.picture = Picture(empty_text=t("Take manual control to see the camera."), **editing)  # type: ignore[arg-type]
            self.picture.classes("w-full h-full")
            self._badge = ui.label().classes("absolute top-2 left-2 max-w-[90%] px-2 rounded bg-white font-medium")
        self._camera: ui.select | None = None
        self.rest()
        self._shown_s = 0.0
        hold.on_change.append(self.rest)
        hold.on_state.append(self._watch)
        ui.timer(FRAME_S, self._refresh)

    def fields(self, *, choice: bool = True) -> None:
        """Draw the camera's settings here."""
        cameras = list(self.hold.visit.hub.wiring.cameras)
        self._camera = ui.select(cameras, label=t("Camera"), value=self.camera)
        self._camera.visible = choice and len(cameras) > 1
        with box("in-line"):
            self._exposure = number(t("Exposure, µs"), self.base.exposure_us)
            self._gain = number(t("Gain, dB"), self.base.gain_db)
        for field in (self._exposure, self._gain):
            field.props("debounce=500 stack-label").props["placeholder"] = t("As wired")

    @property
    def camera(self) -> str:
        chosen = self._camera.value if self._camera else self.base.camera
        return str(chosen or next(iter(self.hold.visit.hub.wiring.cameras), ""))

    @property
    def view(self) -> View:
        typed = {}
        if self._camera:
            typed = {"exposure_us": optional(self._exposure, positive=True), "gain_db": optional(self._gain)}
        return self.base.model_copy(update={"camera": self.camera, **typed})

    async def take(self) -> "Frame":
        """A frame that is exposed after the press."""
        await self.hold.take()
        async with self._grabbing:
            return await self.hold.do(manual.grab, self.view)

    def draw(self, shapes: list[Shape]) -> None:
        self._shapes = shapes
        self.picture.overlay([*shapes, *self._studied])

    def rest(self) -> None:
        self._studied, self._on_air = [], False
        self.picture.show(self.still, self._shapes)
        self._say("" if self.still is None else t("Not live"))
        for rested in self.on_rest:
            rested()

    async def _refresh(self) -> None:
        visit, token = self.hold.visit, self.hold.token
        if not token or not self.wanted():
            if self._on_air:
                self.rest()
            return
        try:
            async with self._grabbing:
                frame = await visit.hub.call(visit.caller, manual.grab, token, self.view)
            show = await asyncio.to_thread(self.study, frame.image)
        except StationError as error:
            self.rest()
            self._say(f"⚠ {explain(error)}" if token == self.hold.token else "", "bad")
            return
        if token == self.hold.token:
            self._studied, self._on_air, self._shown_s = show(), True, time.monotonic()
            self.picture.show(frame.image, [*self._shapes, *self._studied])
            self._say(f"● {t('Live')}")

    def _watch(self, _: object) -> None:
        if self._on_air and time.monotonic() - self._shown_s > STALE_S:
            self._say(t("Not live"))

    def _say(self, words: str, tone: str = "") -> None:
        self._badge.text, self._badge.visible = words, bool(words)
        self._badge.classes(add=tone, remove=None if tone else "bad")

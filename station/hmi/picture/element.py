"""The picture as an element of a page."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from nicegui import ui
from nicegui.events import GenericEventArguments
from pydantic import BaseModel, Field

from imaging.geometry import Box
from imaging.pixels import Image
from station.hmi.picture.shapes import Shape
from station.hmi.picture.tiles import TILE_PX, Pyramid
from station.hmi.words import t

Tool = Literal["box", "point"]

_Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]

ui.add_css(Path(__file__).with_name("picture.css"), shared=True)


class _Dragged(BaseModel):
    points: Annotated[tuple[tuple[_Coordinate, _Coordinate], ...], Field(min_length=1, max_length=1000)]
    angle_deg: Annotated[float, Field(ge=-360, le=360)] | None = None


class Picture(ui.element, component="picture.js", dependencies=["picture_tiles.js", "picture_shapes.js"]):
    """Pictures of one `group` zoom and pan together."""

    def __init__(
        self,
        *,
        group: str | None = None,
        empty_text: str = "",
        on_draw: Callable[[Shape], Any] | None = None,
        on_edit: Callable[[Shape], Any] | None = None,
        on_select: Callable[[str | None], Any] | None = None,
    ) -> None:
        super().__init__()
        self._pyramids: list[Pyramid] = []
        self._shapes: dict[str | None, Shape] = {}
        self._props.update(group=group, emptyText=empty_text, source=None, shapes=[], tool=None, selected=None)
        self._props["words"] = {"in": t("Zoom in"), "out": t("Zoom out"), "fit": t("Whole picture")}

        def drawn(event: GenericEventArguments) -> Any:
            return self._tell(on_draw, self.tool and Shape(self.tool, _Dragged(**event.args).points))

        def edited(event: GenericEventArguments) -> Any:
            shape = self._shapes.get(event.args["key"])
            return self._tell(on_edit, shape and replace(shape, **dict(_Dragged(**event.args))))

        def chosen(event: GenericEventArguments) -> Any:
            self.selected = event.args["key"] if event.args["key"] in self._shapes else None
            return on_select and on_select(self.selected)

        if on_draw or on_edit or on_select:
            self.on("draw", drawn).on("edit", edited).on("choose", chosen)

    def show(self, image: Image | None, shapes: Iterable[Shape] = ()) -> None:
        """Until the browser has the new image it keeps the old one, with the old shapes."""
        if image is None:
            self._pyramids, self._props["source"] = [], None
        elif not self._pyramids or self._pyramids[-1].image is not image:
            new = Pyramid(image)
            self._pyramids = [*self._pyramids[-1:], new]  # the browser may still be fetching the last
            size = {"width": new.width, "height": new.height, "top": new.top, "tile": TILE_PX}
            self._props["source"] = {"url": f"/picture/{new.token}", **size}
        self.overlay(shapes)

    def overlay(self, shapes: Iterable[Shape]) -> None:
        shapes = list(shapes)
        self._shapes = {shape.key: shape for shape in shapes if shape.key}
        self._props["shapes"] = [{**vars(shape), "tone": shape.tone.value} for shape in shapes]

    def zoom_to(self, box: Box) -> None:
        self.run_method("zoomTo", *box)

    @property
    def tool(self) -> Tool | None:
        """What a drag draws. With none, it pans, or moves a shape."""
        tool: Tool | None = self._props["tool"]
        return tool

    @tool.setter
    def tool(self, tool: Tool | None) -> None:
        self._props["tool"] = tool

    @property
    def selected(self) -> str | None:
        key: str | None = self._props["selected"]
        return key

    @selected.setter
    def selected(self, key: str | None) -> None:
        self._props["selected"] = key

    async def _tell(self, handler: Callable[[Shape], Any] | None, shape: Shape | None) -> None:
        try:
            if handler and shape and inspect.isawaitable(outcome := handler(shape)):
                await outcome
        finally:
            if not self.is_deleted:
                self.update()  # which ends the browser's preview, whatever became of the shape

    def _handle_delete(self) -> None:
        self._pyramids = []
        super()._handle_delete()

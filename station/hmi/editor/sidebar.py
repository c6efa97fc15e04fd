"""The recipe's parts in four tabs. The chosen one opens to show its form."""

from collections.abc import Callable
from functools import partial
from typing import Any

from nicegui import ui

from imaging.geometry import Box
from imaging.settings import key_text
from recipes.schema import MAIN_VIEW
from recipes.snapshot import Key
from station.hmi.editor import edits, parts
from station.hmi.editor.captions import title
from station.hmi.editor.controls import icon_button
from station.hmi.editor.document import Table, get
from station.hmi.editor.editing import Editing
from station.hmi.editor.files import shipped_defect_models
from station.hmi.editor.forms import Forms
from station.hmi.editor.parts import GAUGES, LOCATE, MODELS, REGIONS, RULES, TAUGHT
from station.hmi.editor.verdict import figure_of, part_at_fault
from station.hmi.widgets import button
from station.hmi.words import mark, t

_TABS = {"locate": mark("Locate"), "inspect": mark("Inspect"), "views": mark("Views"), "recipe": mark("Settings")}


class Sidebar:
    def __init__(self, editing: Editing, zoom_to: Callable[[Box], None]) -> None:
        self.editing, self._zoom_to = editing, zoom_to
        inspects = "inspect" in editing.table and not get(
            editing.table, (*LOCATE, "guides_robot"), LOCATE[0] in editing.table
        )
        with ui.tabs().props("align=justify") as self._tabs:
            for name, words in _TABS.items():
                ui.tab(name, t(words))
        self._tabs.value = "inspect" if inspects else "locate"
        self._tabs.on_value_change(lambda: editing.select(None) if self._tab_of_chosen != self._tabs.value else None)
        self._body = ui.element("div").classes("parts")
        self._outline: Any = None
        self._forms = Forms(editing)
        editing.listeners.append(self._sync)

    @property
    def _tab_of_chosen(self) -> str | None:
        if (key := self.editing.selected) is None:
            return None
        return str(key[0]) if key and key[0] in _TABS and key != ("inspect",) else "recipe"

    def _sync(self) -> None:
        """It is built anew only when its rows or fields change, as that takes the focus from a field."""
        table, chosen = self.editing.table, self.editing.selected
        self._tabs.value = self._tab_of_chosen or self._tabs.value
        sections = _sections(table, self._tabs.value)
        part = get(table, chosen) if chosen else None
        shape = [part.get("kind"), "polygon" in part, "reference" in part] if isinstance(part, dict) else []
        if (outline := (sections, chosen, any(shape) and shape)) != self._outline:
            self._outline, self._forms = outline, Forms(self.editing)
            with self._body.clear():
                for heading, keys in sections.items():
                    self._section(heading, keys)
        self._forms.sync()

    def _section(self, heading: str, keys: list[Key]) -> None:
        adding: dict[str, tuple[str, Callable[[Table], Key]]] = {
            "Models": (t("Add a model"), _add_model),
            "Rules": (t("Add a rule"), lambda table: edits.append(table, RULES, {"max_count": 0})),
            "Views": (t("Add a view"), edits.add_view),
        }
        empty = {
            "Levels": t("Draw one with the Level tool: the whole part first, then smaller features."),
            "Regions": t("With none, the models look at the whole frame. Draw one with the Region tool."),
            "Gauges": t("Draw one across an edge with the Gauge tool."),
            "Rules": t("With no rule, any defect fails the part."),
        }
        with ui.element("div").classes("section"):
            ui.label(t(heading))
            if heading in adding:
                words, add = adding[heading]
                button(words, lambda: self.editing.change(add), icon="add").classes("plain")
        if not keys and heading in empty:
            ui.label(empty[heading]).classes("muted none")
        for key in keys:
            self._row(key)

    def _row(self, key: Key) -> None:
        editing, chosen = self.editing, key == self.editing.selected
        row = ui.element("button").classes("part" + " inner" * (key[-2:-1] == ("ignore",)))
        row.props.update({"data-part": key_text(key), "aria-expanded": str(chosen).lower()})
        with row.on("click", lambda: editing.select(None if chosen else key), args=[]):
            name = ui.label().classes("name")
            fault = ui.icon("report").classes("bad")
            figure = ui.label().classes("figure")
            ui.icon("expand_less" if chosen else "expand_more")

        def sync() -> None:
            name.text, (figure.text, sound) = title(editing.table, key), figure_of(editing, key)
            figure.classes(**{"remove" if sound else "add": "bad"})
            fault.visible = any(part_at_fault(editing.table, each) == key for each in editing.faults)

        self._forms.syncs.append(sync)
        if chosen:
            with ui.element("div").classes("form open"):
                if key[-2:-1] != ("ignore",):
                    self._forms.problems(lambda other: bool(key) and other == key_text(key))
                self._forms.form(key)
                self._actions(key)
            ui.run_javascript(f"getHtmlElement({row.id})?.scrollIntoView()")

    def _actions(self, key: Key) -> None:
        editing, listed = self.editing, len(key) > 2 and isinstance(key[-1], int)
        if not listed and (key[:1] != ("views",) or key[1] == MAIN_VIEW):
            return

        def zoom() -> None:
            editing.look_at("reference")
            if box := parts.extent(editing.table, key):
                self._zoom_to(Box(*map(round, box)))

        async def remove() -> None:
            if editing.selected == key:  # or a double tap would remove the next one too
                editing.selected = None
                await editing.change(lambda table: edits.remove(table, key))

        with ui.row().classes("wide actions"):
            if listed and parts.extent(editing.table, key):
                button(t("Zoom to it"), zoom, icon="zoom_in")
            if key[-2] == "levels":
                for step, icon, words in ((-1, "arrow_upward", t("Earlier")), (1, "arrow_downward", t("Later"))):
                    move = icon_button(icon, words, partial(editing.change, partial(edits.swap, key=key, step=step)))
                    move.enabled = 0 <= int(key[-1]) + step < len(get(editing.table, key[:-1]))
            ui.space()
            button(t("Remove"), remove, icon="delete_outline")


def _sections(table: Table, tab: str) -> dict[str, list[Key]]:
    def with_masks(key: Key) -> list[Key]:
        return [row for part in parts.members(table, key) for row in (part, *parts.members(table, (*part, "ignore")))]

    if tab == "locate":
        settings = {mark("Pose"): [LOCATE, (*LOCATE, "recovery")]} if "locate" in table else {}
        return {mark("Levels"): with_masks(parts.levels_key(MAIN_VIEW)), **settings}
    if tab == "inspect":
        return {
            mark("Models"): parts.members(table, MODELS),
            mark("Regions"): with_masks(REGIONS),
            mark("Gauges"): parts.members(table, GAUGES),
            mark("Rules"): parts.members(table, RULES),
        }
    if tab == "views":
        rows: list[Key] = []
        for view in parts.view_names(table):
            rows += [("views", view), *with_masks(("views", view, "levels"))]
        return {mark("Views"): rows}
    robot: list[Key] = [("robot",), ("robot", "workspace"), *([TAUGHT] if get(table, TAUGHT) else [])]
    return {mark("Recipe"): [(), *([("inspect",)] if "inspect" in table else [])], mark("Robot"): robot}


def _add_model(table: Table) -> Key:
    shipped = shipped_defect_models()
    return edits.append(table, MODELS, {"shipped": shipped[0]} if shipped else {})

"""Small pieces that these pages share."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from nicegui import ui

from imaging.errors import InputError
from station.hmi.widgets import panel
from station.hmi.words import retell, t

Row = dict[str, Any]

_CELL = '<q-td :props="props" :class="props.row.tone">{{ props.value }}</q-td>'


def box(classes: str) -> ui.element:
    return ui.element("div").classes(classes)


@contextmanager
def pane(classes: str, title: str = "") -> Iterator[ui.element]:
    with panel(title) as section:
        yield section.classes(classes)


def facts(pairs: Iterable[tuple[str, object]]) -> None:
    with box("facts"):
        for name, value in pairs:
            ui.label(name)
            ui.label(str(value))


def reading(name: str, value: str = "-") -> ui.label:
    with box("wide"):
        ui.label(name).classes("muted text-sm")
        return ui.label(value).classes("reading")


def remark(message: str, tone: str = "") -> ui.label:
    """A finished sentence, perhaps from below the pages. A tone comes with a sign, so that colour is never alone."""
    return ui.label(("⚠ " if tone else "") + retell(message)).classes(f"remark {tone}")


def listing(columns: dict[str, str], empty: str = "", on_tap: Callable[[Any], object] | None = None) -> ui.table:
    """Its cells are text. Each row has an `id`, which `on_tap` is given, and may have a `tone`."""
    headings = [{"name": key, "field": key, "label": label, "align": "left"} for key, label in columns.items()]
    table = ui.table(rows=[], columns=headings).classes("listing").props("wrap-cells")
    table.props["no-data-label"] = empty
    table.add_slot("body-cell", _CELL)
    if on_tap:
        table.on("rowClick", lambda event: on_tap(event.args), js_handler="(_, row) => emit(row.id)")
    return table


def number(label: str, value: float | None = None) -> ui.number:
    """With no limits of its own, as the field would clamp a value to them."""
    return ui.number(label, value=value).props("step=any")


def given(field: ui.number) -> float:
    if (value := optional(field)) is None:
        raise InputError(t("Fill in “{field}”.", field=field.label))
    return value


def optional(field: ui.number, *, positive: bool = False) -> float | None:
    if field.value is None:
        return None
    if not (math.isfinite(field.value) and (0 if positive else -1e8) < field.value < 1e8):
        raise InputError(t("“{field}” cannot be {value}.", field=field.label, value=f"{field.value:g}"))
    return float(field.value)

"""Small controls that the editor's pages share."""

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager

from nicegui import ui

from station.hmi.widgets import button


def icon_button(icon: str, words: str, on_click: Callable[[], object]) -> ui.button:
    made = button("", on_click, icon=icon)
    made.props.update({"aria-label": words, "title": words})
    return made


@contextmanager
def table_of(headings: Sequence[str], classes: str = "") -> Iterator[None]:
    with ui.element("div").classes(f"rows {classes}"), ui.element("table"):
        with ui.element("tr"):
            for heading in headings:
                with ui.element("th"):
                    ui.label(heading)
        yield


@contextmanager
def row_of(*cells: str) -> Iterator[ui.element]:
    """Whatever is made inside goes into one more cell."""
    with ui.element("tr") as row:
        for cell in cells:
            with ui.element("td"):
                ui.label(cell)
        with ui.element("td"), ui.element("div").classes("ends"):
            yield row


@asynccontextmanager
async def waiting(pressed: ui.button) -> AsyncIterator[None]:
    pressed.props("loading").disable()
    try:
        yield
    finally:
        pressed.props(remove="loading").enable()


def counts(figures: dict[str, tuple[int, bool]]) -> None:
    """Each is a count, and whether any at all is grave."""
    with ui.element("div").classes("counts"):
        for words, (count, grave) in figures.items():
            with ui.element("div").classes("bad" if grave and count else ""):
                ui.label(f"⚠ {count}" if grave and count else str(count)).classes("count")
                ui.label(words)

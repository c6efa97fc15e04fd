"""Dialogs, which leave the page when they close."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from nicegui import ui

from station.hmi.widgets import button
from station.hmi.words import t


@contextmanager
def sheet(title: str, classes: str = "w-[520px] items-stretch") -> Iterator[ui.dialog]:
    """An open dialog, to fill."""
    with ui.context.client.content, ui.dialog(value=True) as dialog, ui.card().classes(classes):
        ui.label(title).classes("heading wrap-anywhere")
        yield dialog
    dialog.on("hide", dialog.delete)


async def answer(dialog: ui.dialog) -> Any:
    """What is submitted to it. None if it, or its page, was closed."""
    try:
        return await dialog
    finally:
        if not dialog.is_deleted:
            dialog.delete()


async def confirm(question: str, yes: str) -> bool:
    with sheet(question, "") as dialog, ui.row().classes("w-full justify-end"):
        button(t("Cancel"), dialog.close)
        button(yes, lambda: dialog.submit(True), primary=True)
    return bool(await answer(dialog))

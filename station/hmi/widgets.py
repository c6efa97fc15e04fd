"""The few controls that all pages share."""

import base64
import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import cv2
from nicegui import ui

from imaging.errors import StationError
from imaging.pixels import Image, to_eight_bits
from station.hmi.visit import Visit
from station.hmi.words import retell, t
from station.link.roles import Role


def set_defaults() -> None:
    ui.button.default_props("unelevated no-caps")
    for field in (ui.input, ui.number, ui.select, ui.textarea):
        field.default_props("outlined")
    for popup in (ui.dialog, ui.menu, ui.select):
        popup.default_props("transition-duration=0")  # one that is fading would still take a finger's next press
    ui.card.default_props("flat")
    ui.table.default_props("flat")
    ui.tabs.default_props("no-caps align=left")
    ui.toggle.default_props("unelevated no-caps")


def this_visit() -> Visit:
    return Visit.open[ui.context.client.id]


def explain(error: Exception) -> str:
    if isinstance(error, StationError):
        return retell(str(error))
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return t("The disk is full. Make room, and try again.")
    return t("That failed unexpectedly. Please report it, with the log.")


def toast(text: str, *, bad: bool = False) -> None:
    icon, tone = ("report", "toast bad") if bad else ("check", "toast")
    ui.notify(text, icon=icon, classes=tone, timeout=10_000 if bad else 3000, close_button="✕" if bad else False)


def button(
    text: str,
    on_click: Callable[[], object] | None = None,
    *,
    icon: str | None = None,
    role: Role | None = None,
    primary: bool = False,
) -> ui.button:
    """With a `role`, it is greyed for those who lack it, and checked again when pressed."""
    visit = this_visit()

    def press() -> object:
        if role:
            visit.require(role)
        return on_click() if on_click else None

    made = ui.button(text, on_click=press if on_click else None, icon=icon, color="primary" if primary else None)
    made.set_enabled(role is None or visit.may(role))
    return made


@contextmanager
def panel(title: str = "") -> Iterator[ui.element]:
    with ui.element("section").classes("panel") as section:
        if title:
            ui.label(title).classes("heading")
        yield section


def jpeg_url(image: Image, most_px: int = 1280) -> str:
    """A picture that travels in the same message as the words about it."""
    return "data:image/jpeg;base64," + base64.b64encode(to_jpeg(image, most_px)).decode()


def to_jpeg(image: Image, most_px: int) -> bytes:
    if (zoom := most_px / max(image.shape[:2])) < 1:
        size = max(1, round(image.shape[1] * zoom)), max(1, round(image.shape[0] * zoom))
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", to_eight_bits(image), (cv2.IMWRITE_JPEG_QUALITY, 82))[1].tobytes()

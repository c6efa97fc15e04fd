"""The few controls that all pages share."""

import base64
import inspect
import tempfile
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
from nicegui import events, ui

from imaging.errors import InputError, StationError
from imaging.pixels import Image, white_level
from station.hmi.visit import Visit
from station.hmi.words import retell, t
from station.link.roles import Role

MAX_FILES = 100


def set_defaults() -> None:
    ui.button.default_props("unelevated no-caps")
    for field in (ui.input, ui.number, ui.select, ui.textarea):
        field.default_props("outlined")
    ui.card.default_props("flat")
    ui.table.default_props("flat")
    ui.tabs.default_props("no-caps align=left")
    ui.toggle.default_props("unelevated no-caps")


def this_visit() -> Visit:
    return Visit.open[ui.context.client.id]


def explain(error: Exception) -> str:
    if isinstance(error, StationError):
        return retell(str(error))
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


async def confirm(question: str, yes: str) -> bool:
    with ui.context.client.content, ui.dialog() as dialog, ui.card():
        ui.label(question).classes("text-lg")
        with ui.row().classes("w-full justify-end"):
            button(t("Cancel"), lambda: dialog.submit(False))
            button(yes, lambda: dialog.submit(True), primary=True)
    return bool(await answer_to(dialog))


async def answer_to(dialog: ui.dialog) -> Any:
    """Open a dialog, and delete it once it is answered. None if it, or its page, was closed."""
    answer = await dialog
    if not dialog.is_deleted:
        dialog.delete()
    return answer


def upload(
    label: str,
    on_file: Callable[[Path, str], Awaitable[None] | None],
    *,
    accept: str = "",
    multiple: bool = False,
    most_mb: int = 200,
) -> ui.upload:
    """A button that takes files. `on_file` gets each in a temporary file with its suffix, and its name."""
    limits = t("At most {count} files of {size} MB each.", count=MAX_FILES, size=most_mb)
    limits = limits if multiple else t("At most {size} MB.", size=most_mb)

    async def take(event: events.UploadEventArguments) -> None:
        if event.file.size() > most_mb * 2**20:
            raise InputError(limits)
        suffix = "".join(c for c in Path(event.file.name).suffix[:10] if c.isalnum())
        with tempfile.TemporaryDirectory(prefix="station-upload-") as folder:
            path = Path(folder) / f"upload.{suffix}"
            await event.file.save(path)
            if inspect.isawaitable(outcome := on_file(path, event.file.name)):
                await outcome

    def refuse() -> None:
        toast(t("That file is too large, or of the wrong kind.") + " " + limits, bad=True)

    with ui.element("div").classes("upload"):
        uploader = ui.upload(
            multiple=multiple,
            max_file_size=most_mb * 2**20,
            max_files=MAX_FILES,
            on_upload=take,
            on_rejected=refuse,
            auto_upload=True,
        )
        uploader.props["accept"] = accept or None
        uploader.on("finish", uploader.reset, args=[])  # or the same file could not be chosen twice
        pick = f"() => getHtmlElement({uploader.id}).querySelector('input').click()"
        ui.button(label, icon="upload", color=None).on("click", js_handler=pick)
        ui.label(limits).classes("muted text-sm")
    return uploader


def jpeg_url(image: Image, most_px: int = 1280) -> str:
    """A picture that travels in the same message as the words about it."""
    return "data:image/jpeg;base64," + base64.b64encode(to_jpeg(image, most_px)).decode()


def to_jpeg(image: Image, most_px: int) -> bytes:
    if (zoom := most_px / max(image.shape[:2])) < 1:
        size = max(1, round(image.shape[1] * zoom)), max(1, round(image.shape[0] * zoom))
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    if image.itemsize > 1:
        image = cv2.convertScaleAbs(image, alpha=255 / white_level(image))
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 82))[1].tobytes()

"""Buttons that take files, and how much each takes."""

import asyncio
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

from nicegui import events, ui

from imaging.errors import InputError
from imaging.files import IMAGE_SUFFIXES
from imaging.headers import MAX_FILE_MB
from station.hmi.sessions import AccessError
from station.hmi.visit import Visit
from station.hmi.widgets import toast
from station.hmi.words import t

MAX_FILES = 100
COPIES = 3  # that an upload leaves in the temporary folder on its way in


class Takes(NamedTuple):
    suffixes: tuple[str, ...]
    most_mb: int


IMAGES = Takes(IMAGE_SUFFIXES, MAX_FILE_MB)


def upload(
    label: str, on_file: Callable[[Path, str], Awaitable[object]], takes: Takes, *, multiple: bool = False
) -> None:
    """`on_file` gets one at a time, in a temporary file with its suffix, and its name, which errors are told with."""
    several = t("At most {count} files of {size} MB each.", count=MAX_FILES, size=takes.most_mb)
    limits, turn = several if multiple else t("At most {size} MB.", size=takes.most_mb), asyncio.Lock()

    async def take(event: events.UploadEventArguments) -> None:
        suffix = "".join(c for c in Path(event.file.name).suffix[:10] if c.isalnum())
        async with turn:
            with tempfile.TemporaryDirectory(prefix="station-upload-") as folder:
                await event.file.save(path := Path(folder) / f"upload.{suffix}")
                try:
                    await on_file(path, event.file.name)
                except InputError as error:
                    raise InputError(str(error).replace(str(path), event.file.name)) from None

    def refuse() -> None:
        toast(t("That file is too large, or of the wrong kind.") + " " + limits, bad=True)

    def fail() -> None:
        toast(t("The upload failed. Check the connection, and the room on the station's disk."), bad=True)

    with ui.element("div").classes("upload"):
        uploader = ui.upload(
            multiple=multiple,
            max_file_size=takes.most_mb * 2**20,
            max_files=MAX_FILES,
            on_upload=take,
            on_rejected=refuse,
            auto_upload=True,
        ).on("failed", fail, args=[])
        uploader.props["accept"] = ",".join(takes.suffixes)
        # Or the same file could not be chosen twice. From the server it could come late, and abort the next upload.
        uploader.on("finish", js_handler=f"() => runMethod({uploader.id}, 'reset', [])")
        pick = f"() => getHtmlElement({uploader.id}).querySelector('input').click()"
        ui.button(label, icon="upload", color=None).on("click", js_handler=pick)
        ui.label(limits).classes("muted text-sm")


def upload_bytes(visit: Visit | None, element_id: str) -> int:
    """What that button takes, or what there is room for."""
    uploader = visit and next((each for key, each in visit.client.elements.items() if str(key) == element_id), None)
    if not isinstance(uploader, ui.upload):
        raise AccessError("That page or its upload button is gone. Load it again.", 404)
    return min(int(uploader.props["max-file-size"]), shutil.disk_usage(tempfile.gettempdir()).free // COPIES)

"""For pages that serve files of their own."""

import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, Request
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from station.hmi.sessions import caller_of
from station.link.roles import Role

routes = APIRouter(include_in_schema=False)


def needs(role: Role) -> Any:
    """A route's dependency, whose value is the `Caller`."""

    async def guard(request: Request) -> Any:
        caller_of(request).require(role)
        return caller_of(request)

    return Depends(guard)


async def download(name: str, write: Callable[[Path], Awaitable[None]]) -> FileResponse:
    """A file that is made for one answer. If that is never sent, collecting its folder removes it."""
    scratch = tempfile.TemporaryDirectory(prefix="station-download-")
    try:
        await write(path := Path(scratch.name) / name)
    except BaseException:
        scratch.cleanup()
        raise
    return FileResponse(path, filename=name, background=BackgroundTask(scratch.cleanup))

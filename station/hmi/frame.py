"""The header and navigation around every page, and how a page joins them."""

import inspect
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from fastapi import Depends, Request
from nicegui import ui
from nicegui.language import Language

from imaging.errors import StationError
from station.hmi.header import header
from station.hmi.limits import MAX_OPEN_PAGES, MAX_OWN_PAGES
from station.hmi.sessions import AccessError, caller_of
from station.hmi.visit import Visit
from station.hmi.widgets import explain, toast
from station.hmi.words import language, t
from station.link.roles import Role

Build = TypeVar("Build", bound=Callable[..., Awaitable[None] | None])
BUILD_S = 60.0
log = logging.getLogger(__name__)


@dataclass(frozen=True, order=True)
class _Entry:
    order: int
    path: str
    title: str
    role: Role
    icon: str


_rail: list[_Entry] = []


class _Page(ui.page):
    def resolve_language(self) -> Language:
        return "zh-CN" if language.get() == "zh" else "en-US"


def page(path: str, title: str, role: Role, *, icon: str | None = None, order: int = 100) -> Callable[[Build], Build]:
    """Serve a page to those with at least that role. Its function takes the `Visit`, then FastAPI's parameters."""

    def register(build: Build) -> Build:
        _, *parameters = inspect.signature(build).parameters.values()
        names = [parameter.name for parameter in parameters]

        async def framed(request: Request, **arguments: Any) -> None:
            visit = Visit(ui.context.client, role)
            ui.page_title(f"{t(title)} · station")
            ui.on_exception(lambda error: toast(explain(error), bad=True))
            header(visit, t(title))
            _navigation(visit, path)
            with ui.element("main").classes("content"):
                try:
                    if built := build(visit, **arguments, **({"request": request} if "request" in names else {})):
                        await built
                except Exception as error:
                    if not isinstance(error, StationError):
                        log.exception("The page %s failed.", path)
                    ui.label(explain(error)).classes("notice bad")

        own = inspect.Parameter("request", inspect.Parameter.KEYWORD_ONLY, annotation=Request)
        others = [p.replace(kind=inspect.Parameter.KEYWORD_ONLY) for p in parameters if p.name != "request"]
        vars(framed)["__signature__"] = inspect.Signature([own, *others])
        _Page(path, response_timeout=BUILD_S, dependencies=[_admission(role)])(framed)
        if icon:
            _rail.append(_Entry(order, path, title, role, icon))
        return build

    return register


def _admission(role: Role) -> Any:
    async def admit(request: Request) -> None:
        caller = caller_of(request)
        caller.require(role)
        if caller.name and not caller.session:
            raise AccessError("A token is for the API. Pages need a sign-in.", 400)
        asker = caller.name, request.client.host if request.client else None
        own = sum((visit.opened_by.name, visit.client.ip) == asker for visit in Visit.open.values())
        if len(Visit.open) >= MAX_OPEN_PAGES or own >= MAX_OWN_PAGES:
            raise AccessError(t("Too many pages are open. Close some, and try again in a minute."), 503, 60)

    return Depends(admit)


def _navigation(visit: Visit, path: str) -> None:
    with ui.element("nav").classes("rail"):
        for entry in sorted(entry for entry in _rail if visit.may(entry.role)):
            with ui.link(target=entry.path) as link:
                ui.icon(entry.icon)
                ui.label(t(entry.title))
            if path == entry.path or path.startswith(f"{entry.path}/"):
                link.props("aria-current=page")

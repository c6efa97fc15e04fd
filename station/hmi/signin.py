"""Signing in and out, and choosing a language. Plain HTML, so that a stranger costs the station no open page."""

import asyncio
import re
from contextlib import suppress
from html import escape
from typing import Annotated
from urllib.parse import quote

from fastapi import Form, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from imaging.errors import StationError
from station.hmi.hub import hub
from station.hmi.routes import routes
from station.hmi.sessions import AccessError, Caller, caller_of, session_cookie
from station.hmi.words import LANGUAGE_COOKIE, LANGUAGES, language, t
from station.link.settings import Language

YEAR_S = 365 * 86400


async def sign_in(request: Request, response: Response, name: str, password: str) -> Caller:
    address = request.client.host if request.client else ""
    try:
        caller = await asyncio.to_thread(hub().sessions.sign_in, name, password, address)
    except AccessError as error:
        # A name that nobody has may be a password in the wrong field.
        if error.status == 401 and (user := hub().users.find(name)):
            await _audit(user.name, "wrong password", address)
        raise
    hub().sessions.sign_out(caller_of(request).session)
    secure = hub().wiring.hmi.tls is not None
    response.set_cookie(session_cookie(request), caller.session or "", httponly=True, samesite="strict", secure=secure)
    await _audit(caller.name or "", "sign in", address)
    return caller


async def sign_out(request: Request, response: Response) -> None:
    caller = caller_of(request)
    hub().sessions.sign_out(caller.session)
    response.delete_cookie(session_cookie(request))
    if caller.name and caller.session:
        await _audit(caller.name, "sign out", request.client.host if request.client else "")


async def _audit(who: str, action: str, address: str) -> None:
    with suppress(StationError):  # a full disk must not keep out the person who has come to reset its alarm
        await asyncio.to_thread(hub().changes.note, who, action, address)


def _own_path(path: str) -> str:
    """So that a link cannot lead from this station's sign-in to another site."""
    return path if re.fullmatch(r"/(?![/\\])[^\x00-\x20]*", path) else "/"


@routes.get("/sign-in")
async def sign_in_form(request: Request, next: str = "/") -> Response:
    caller = caller_of(request)
    return _form(next, remark=t("You are signed in as {name}.", name=caller.name) if caller.name else "")


@routes.post("/sign-in")
async def sign_in_by_form(
    request: Request, name: Annotated[str, Form()] = "", password: Annotated[str, Form()] = "", next: str = "/"
) -> Response:
    onward = RedirectResponse(_own_path(next), 303)
    try:
        await sign_in(request, onward, name, password)
    except StationError as error:
        return _form(next, name, str(error), "bad")
    return onward


@routes.post("/sign-out")
async def sign_out_by_form(request: Request) -> Response:
    await sign_out(request, onward := RedirectResponse("/", 303))
    return onward


@routes.get("/language/{code}")
async def choose_language(code: Language, next: str = "/") -> Response:
    onward = RedirectResponse(_own_path(next), 303)
    onward.set_cookie(LANGUAGE_COOKIE, code, max_age=YEAR_S, samesite="lax")
    return onward


def plain_page(title: str, body: str, status: int = 200) -> HTMLResponse:
    return HTMLResponse(
        f"""<!doctype html><html lang="{language.get()}"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>{escape(title)} · station</title>
<link rel="icon" href="/static/icon.svg"><link rel="stylesheet" href="/static/theme.css">
<body class="door"><main><div class="brand">station</div><h1>{escape(title)}</h1>{body}</main></body></html>""",
        status,
    )


def _form(onward: str, name: str = "", remark: str = "", tone: str = "") -> HTMLResponse:
    here = f"/sign-in?next={quote(_own_path(onward))}"
    others = (code for code in LANGUAGES if code != language.get())
    links = "".join(f'<a href="/language/{code}?next={quote(here)}">{LANGUAGES[code]}</a>' for code in others)
    return plain_page(
        t("Sign in"),
        f"""{f'<p class="notice {tone}" role="alert">{escape(remark)}</p>' if remark else ""}
<form method="post" action="{here}">
<label>{t("User name")}<input name="name" value="{escape(name)}" autocomplete="username" autocapitalize="none" required
 {"" if name else "autofocus"}></label>
<label>{t("Password")}<input name="password" type="password" autocomplete="current-password" required
 {"autofocus" if name else ""}></label>
<button>{t("Sign in")}</button></form>
<p class="muted">{t("The first password was shown when the station first started. For a new one, run:")}
<code>station user reset NAME</code></p>
<footer><a href="/">{t("Back to the line")}</a>{links}</footer>""",
    )

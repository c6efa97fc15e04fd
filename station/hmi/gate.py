"""What every HTTP request and websocket passes first: Host, Origin, who is calling, and how much they send."""

import re
from contextlib import ExitStack, suppress
from urllib.parse import quote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from imaging.errors import StationError
from station.hmi.hub import Hub
from station.hmi.limits import MAX_BODY_KB, Traffic, capped, paced, too_large
from station.hmi.sessions import AccessError, Caller, caller_of, session_cookie
from station.hmi.sockets import own_page
from station.hmi.uploads import upload_bytes
from station.hmi.words import LANGUAGE_COOKIE, LANGUAGES, language
from station.link.roles import Role

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
_OPEN = re.compile(r"/(sign-in|sign-out|api/session|language/\w+|static/[\w.-]+)")
_UPLOAD = re.compile(r"/_nicegui/client/([^/]+)/upload/(.*)", re.DOTALL)
_HEADERS = {
    # Vue compiles NiceGUI's templates in the page, which needs inline scripts and eval.
    "Content-Security-Policy": (
        "default-src 'self'; script-src 'self' 'unsafe-inline' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; "
        "img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def refusal(error: AccessError, connection: HTTPConnection) -> Response:
    """A person is sent to sign in; a program gets the status."""
    path, query = connection.scope["path"], connection.scope["query_string"].decode("latin-1")
    if error.status in (401, 403) and connection.scope.get("method") == "GET" and _wants_page(connection):
        return RedirectResponse(f"/sign-in?next={quote(quote(path) + '?' * bool(query) + query)}", 303)
    headers = {"Retry-After": str(error.retry_s)} if error.retry_s else {}
    headers |= {"WWW-Authenticate": "Bearer"} if error.status == 401 else {}
    return JSONResponse({"detail": str(error)}, error.status, headers)


def _wants_page(connection: HTTPConnection) -> bool:
    return "text/html" in connection.headers.get("accept", "") and not connection.scope["path"].startswith("/api/")


class Gate:
    def __init__(self, app: ASGIApp, hub: Hub) -> None:
        self.app, self._hub, self._settings, self._traffic = app, hub, hub.wiring.hmi, Traffic()
        self._names = {*LOOPBACK_NAMES, *self._settings.names}
        if not self._settings.host.is_unspecified:
            self._names.add(str(self._settings.host))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return
        connection = HTTPConnection(scope)
        chosen = connection.cookies.get(LANGUAGE_COOKIE)
        usual = "en" if scope["path"].startswith("/api/") else self._settings.language
        language.set(next((code for code in LANGUAGES if code == chosen), usual))

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        with ExitStack() as turn:
            try:
                most_bytes = self._admit(connection)
                if scope["path"] != "/api/halt":  # which a runaway poller must not keep from its own user
                    address = connection.client.host if connection.client else ""
                    turn.enter_context(self._traffic.turn((address, caller_of(connection).name)))
            except AccessError as error:
                if scope["type"] == "websocket":
                    await send({"type": "websocket.close", "code": 1008})
                else:
                    await refusal(error, connection)(scope, receive, send_with_headers)
                return
            receive = paced(receive) if scope["type"] == "websocket" else capped(receive, most_bytes)
            await self.app(scope, receive, send_with_headers)

    def _admit(self, connection: HTTPConnection) -> int:
        """Returns how many bytes the body may have."""
        scope, path = connection.scope, connection.scope["path"]
        scope["caller"] = caller = self._identify(connection, self._check_host(connection))
        changes = scope.get("method") not in ("GET", "HEAD")
        origin, host = connection.headers.get("origin"), connection.headers["host"].lower()
        if changes and origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise AccessError("That request came from another site's page.", 403)
        most_bytes = MAX_BODY_KB * 2**10
        if scope["type"] == "websocket":
            # A socket of a page that is gone may come in, to be told to load it again.
            own_page(caller, connection.query_params.get("client_id", ""), Role.VIEWER)
            if len(connection.query_params.getlist("client_id")) != 1 or not connection.query_params["client_id"]:
                raise AccessError("A socket belongs to one page.", 403)
        elif path.startswith("/_nicegui_ws"):
            raise AccessError("Pages connect by websocket alone.", 400)
        elif upload := _UPLOAD.fullmatch(path):
            most_bytes += upload_bytes(own_page(caller, upload[1], Role.OPERATOR), upload[2])
        elif not _OPEN.fullmatch(path):
            caller.require(Role.OPERATOR if changes else Role.VIEWER)  # a route may ask for more, never for less
        if int(connection.headers.get("content-length", 0)) > most_bytes:
            raise AccessError(too_large(most_bytes), 413)
        return most_bytes

    def _check_host(self, connection: HTTPConnection) -> str:
        host = connection.headers.get("host", "")
        with suppress(ValueError):
            if re.fullmatch(r"[\w.:\[\]-]+", host) and (name := urlsplit(f"//{host}").hostname) in self._names:
                return str(name)
        raise AccessError("That is not one of this station's names. Add it to hmi.names in the wiring.", 400)

    def _identify(self, connection: HTTPConnection, host: str) -> Caller:
        scheme, _, token = connection.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            with suppress(StationError):
                if user := self._hub.users.by_token(token.strip()):
                    return Caller(user.name, user.role)
            raise AccessError("That token is not valid.", 401)
        if caller := self._hub.sessions.find(connection.cookies.get(session_cookie(connection))):
            return caller
        # A proxy on this computer connects over loopback, but for someone who is elsewhere.
        proxied = any(header in connection.headers for header in ("forwarded", "x-forwarded-for"))
        local = self._settings.host.is_loopback and host not in self._settings.names and not proxied
        return Caller(role=Role.VIEWER if local else None)

"""The web application, put together."""

import gc
import importlib
import logging
import socket
import ssl
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import nicegui
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from nicegui import ui
from starlette.requests import ClientDisconnect

from imaging.errors import InputError, StationError
from station.hmi import picture
from station.hmi.api import api
from station.hmi.gate import Gate, refusal
from station.hmi.hub import Hub
from station.hmi.limits import MAX_CONNECTIONS, MAX_MESSAGE_MB
from station.hmi.routes import routes
from station.hmi.sessions import AccessError
from station.hmi.signin import plain_page
from station.hmi.sockets import guard_sockets, keep_beating
from station.hmi.widgets import set_defaults
from station.hmi.words import t
from station.link.calls import BusyError
from station.link.client import LinkClient
from station.link.pipe import Pipe

if TYPE_CHECKING:
    from station.wiring import Wiring

HERE = Path(__file__).parent
RECONNECT_S = 10.0
KEEP_ALIVE_S = 75  # longer than clients keep an idle connection, or a poll could meet its closing
_HEAD = """<link rel="icon" href="/static/icon.svg"><link rel="stylesheet" href="/static/theme.css">
<script defer src="/static/watch.js"></script>"""
log = logging.getLogger(__name__)


def serve(wiring: "Wiring", link: LinkClient, pipe: Pipe, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
    cv2.setNumThreads(1)
    Hub.current = Hub(wiring, link)
    nicegui.app.on_startup(lambda: link.open(pipe))
    nicegui.app.on_startup(keep_beating)
    config = uvicorn.Config(
        Gate(_application(), Hub.current),
        log_config=None,
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_keep_alive=KEEP_ALIVE_S,
        ws_max_size=MAX_MESSAGE_MB * 2**20,
        ws_per_message_deflate=False,  # most of what is sent is JPEG
        timeout_graceful_shutdown=1,
    )
    config.load()
    config.ssl = tls
    gc.freeze()
    uvicorn.Server(config).run([listener])


def _application() -> FastAPI:
    for pages in sorted(HERE.glob("*/pages.py")):
        try:
            importlib.import_module(f"station.hmi.{pages.parent.name}.pages")
        except Exception:  # the operator's screen must not go down with an engineer's
            log.exception("The pages in %s could not be loaded.", pages.parent)
    app = FastAPI(title="station", version="1", docs_url=None, redoc_url=None)  # those two load scripts from the web
    app.include_router(api)
    app.include_router(routes)
    app.include_router(picture.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=HERE / "static"))
    for each in (app, nicegui.app):
        each.add_exception_handler(StationError, _refuse)
        each.add_exception_handler(ClientDisconnect, _broken_off)
    nicegui.app.add_exception_handler(404, _not_found)
    nicegui.app._exception_handlers[:] = [_log_unexpected]  # its own would log a user's mistake, with a traceback
    nicegui.app.config.socket_io_js_transports = ["websocket"]
    nicegui.app.config.quasar_config["brand"] = {"primary": "#2f4254", "negative": "#c4161c", "warning": "#f5b81c"}
    nicegui.run.setup = lambda: None  # or it would start a process pool, whose locks leak when the HMI is killed
    guard_sockets()
    set_defaults()
    ui.add_head_html(_HEAD, shared=True)
    ui.run_with(app, reconnect_timeout=RECONNECT_S, gzip_middleware_factory=None, show_welcome_message=False)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, AccessError):
        return refusal(error, request)
    status = 409 if isinstance(error, BusyError) else 400 if isinstance(error, InputError) else 503
    return JSONResponse({"detail": str(error)}, status)


async def _broken_off(request: Request, error: Exception) -> Response:
    return Response(status_code=400)  # that nobody is left to read


async def _not_found(request: Request, error: Exception) -> Response:
    if "text/html" not in request.headers.get("accept", ""):
        return JSONResponse({"detail": "Not Found"}, 404)
    return plain_page(t("There is no such page."), f'<footer><a href="/">{t("Back to the line")}</a></footer>', 404)


def _log_unexpected(error: Exception) -> None:
    if not isinstance(error, StationError):
        log.error("The web interface failed unexpectedly.", exc_info=error)

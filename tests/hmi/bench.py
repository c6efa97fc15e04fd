"""A real `station demo` in its own process, and browsers that report whatever goes wrong in them."""

import os
import re
import shutil
import signal
import ssl
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
from playwright.sync_api import expect

from station.demo.plc import SimPlc
from station.hmi.users import Users
from station.hmi.words import LANGUAGE_COOKIE
from station.link.priority import KEEP_PRIORITY
from station.link.roles import Role

CHROMIUM = "/usr/bin/chromium"
PASSWORD = "correct horse battery"
PATIENCE_S = 120
_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # or each client would load every root certificate
ROLES = {"engineer": Role.ENGINEER, "engineer2": Role.ENGINEER, "operator": Role.OPERATOR, "viewer": Role.VIEWER}

expect.set_options(timeout=60_000)


def until(condition, patience_s=PATIENCE_S):
    """The condition's first true value."""
    due_s = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < due_s, "waited in vain"
        time.sleep(0.05)
    return value


class Running:
    """A `station` command whose stderr goes to `log`. Entering waits until its HMI answers."""

    def __init__(self, words, data, *, low_priority=False, trusted=_NO_TLS):
        self.data, self.log, self._trusted = data, data.with_name(f"{data.name}.log"), trusted
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [Path(sys.executable).with_name("station"), *map(str, words)],
                stdout=subprocess.DEVNULL,
                stderr=log,
                env=os.environ | {KEEP_PRIORITY: "" if low_priority else "1"},
            )
        self._clients = ExitStack()

    def __enter__(self):
        try:
            self.url = self.said(r"The web interface is at (\S+)/")[1]
            until(self.answers)
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._clients.close()
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        self.process.wait(PATIENCE_S)

    def said(self, pattern):
        def found():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(pattern, self.log.read_text())

        return until(found, 300)  # the first start compiles

    def answers(self):
        with suppress(httpx.TransportError):
            answer = httpx.get(f"{self.url}/api/status", timeout=PATIENCE_S, trust_env=False, verify=self._trusted)
            return answer.status_code != 503

    @property
    def modbus_port(self):
        return int(self.said(r"Modbus TCP on [\d.]+:(\d+)")[1])

    @property
    def hmi(self):
        """The HMI's process, if there is one just now."""
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.Error):
                if child.cmdline()[-1:] == ["station.hmi"]:
                    return child
        return None

    def plc(self):
        return SimPlc(self.modbus_port)

    def api(self, user=None):
        client = httpx.Client(base_url=self.url, timeout=PATIENCE_S, trust_env=False, verify=self._trusted)
        self._clients.callback(client.close)
        if user:
            client.post("/api/session", json={"name": user, "password": PASSWORD}).raise_for_status()
        return client


def run_demo(data, *options, external_plc=True, **how):
    ports = ["--modbus-port", 0, "--http-port", 0]
    return Running(["demo", "--data", data, *ports, *["--external-plc"] * external_plc, *options], data, **how)


def commission(folder):
    """The demo's recipes and calibration, and a user of each role, with no records yet."""
    draft = folder.with_name(f"{folder.name}-draft")
    shutil.rmtree(draft, ignore_errors=True)
    demo = run_demo(draft)
    try:
        demo.said("The station runs")
    finally:
        demo.stop()
    (draft / "users.json").unlink(missing_ok=True)
    for name, role in ROLES.items():
        Users(draft).add(name, role, PASSWORD, by="station")
    for used in (*draft.glob("*.sqlite*"), *draft.glob("*.lock")):
        used.unlink()
    draft.rename(folder)


def ready(page):
    """Once it has heard the station, or is one of the plain pages."""
    page.locator("body[data-ready], body.door").wait_for(state="attached")
    return page


def press(page, name):
    """The dialog's button, if one is open."""
    page.get_by_role("button", name=name, exact=True).last.tap()


def launch(playwright):
    quiet = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"]
    return playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


class Browsers:
    """Each page is in a context of its own, like a panel of its own. `faults` must stay empty."""

    def __init__(self, browser, station):
        self._browser, self._station, self._contexts = browser, station, []
        self.faults, self._tolerated = [], None

    def __call__(self, role=None, path="/", language="en", url=None):
        url = url or self._station.url
        context = self._browser.new_context(viewport={"width": 1280, "height": 800}, has_touch=True, base_url=url)
        self._contexts.append(context)
        context.set_default_timeout(60_000)
        context.on("console", lambda message: message.type == "error" and self._hear(message.text))
        context.on("weberror", lambda error: self.faults.append(str(error.error)))
        context.on("request", lambda request: self._check(request.url))
        cookies = {LANGUAGE_COOKIE: language, **(self._station.api(role).cookies if role else {})}
        context.add_cookies([{"name": name, "value": value, "url": url} for name, value in cookies.items()])
        page = context.new_page()
        page.on("websocket", lambda socket: self._check(socket.url))
        page.goto(path, wait_until="commit")
        return ready(page)

    def expect_outage(self):
        """From now on the test cuts the connection or ends a session, which a browser reports in many ways."""
        self._tolerated = re.compile(r"net::ERR_|^WebSocket |status of (401|403)")

    def close(self):
        faults = list(self.faults)  # closing aborts what is on its way
        for context in self._contexts:
            context.close()
        assert not faults, faults

    def _hear(self, error):
        if not (self._tolerated and self._tolerated.search(error)):
            self.faults.append(error)

    def _check(self, url):
        if not url.startswith(("data:", "blob:")) and urlsplit(url).hostname not in ("127.0.0.1", "localhost"):
            self.faults.append(f"A request left the machine: {url}")

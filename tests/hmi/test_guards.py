"""The JSON API and the guards, over real HTTP and a real websocket."""

import json
import re
import socket
import time
from contextlib import contextmanager

import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from station.hmi.users import Users
from station.link.roles import Role
from tests.hmi.bench import PASSWORD, until
from tests.hmi.tiny import run_tiny
from tests.station.records import lines

COMMANDS = ("trigger", "start", "halt", "reset", "recipe")
READINGS = ("/api/status", "/api/results", "/metrics", "/openapi.json")
OUTSIDE = {"Host": "cell.test"}


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    with run_tiny(tmp_path_factory.mktemp("guards"), hmi={"names": ["Cell.test"]}) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="module")
def operator(station):
    return station.api("operator")


def state(station):
    return station.api().get("/api/status").json()["state"]


class OpenPage:
    """A page as a browser would hold it, without the browser."""

    def __init__(self, station, client, path="/"):
        html = client.get(path).text
        self.id = re.search(r"'client_id': '([\w-]+)'", html)[1]
        self._elements = json.loads(re.search(r"String\.raw`(.*?)`", html)[1])
        self._station, self._client = station, client

    def press(self, label, **more):
        number, button = next((n, e) for n, e in self._elements.items() if e.get("props", {}).get("label") == label)
        listener = button["events"][0]["listener_id"]
        return {"id": int(number), "client_id": self.id, "listener_id": listener, "args": [], **more}

    @contextmanager
    def socket(self, client=None, host=None, **options):
        """Yields a function that sends a message, and returns once the server has dealt with it."""
        query = f"client_id={self.id}&implicit_handshake=true&tab_id=t&document_id=d&EIO=4&transport=websocket"
        cookies = "; ".join(f"{name}={value}" for name, value in (client or self._client).cookies.items())
        place = self._station.url.removeprefix("http://")
        address = f"ws://{host or place}/_nicegui_ws/socket.io/?{query}"
        with (
            socket.create_connection(("127.0.0.1", int(place.split(":")[1]))) as line,
            connect(address, sock=line, additional_headers={"Cookie": cookies}, max_queue=None, **options) as link,
        ):

            def await_text(start):
                while not (text := link.recv(60)).startswith(start):
                    if text == "2":
                        link.send("3")

            def send(message, then="431"):
                link.send("421" + json.dumps(["event", message]))
                await_text(then)

            link.send("40")
            await_text("40")
            send.await_text = await_text
            yield send


def test_loopback_may_read_without_signing_in(station):
    assert [station.api().get(path).status_code for path in READINGS] == [200] * 4
    paths = station.api().get("/openapi.json").json()["paths"]
    assert set(paths) == {*READINGS[:3], "/api/session", *(f"/api/{command}" for command in COMMANDS)}


@pytest.mark.parametrize("headers", [OUTSIDE, {"X-Forwarded-For": "192.0.2.1"}])
def test_from_elsewhere_reading_needs_a_sign_in_too(station, operator, headers):
    for path in (*READINGS, "/", "/history/1/thumbnail.jpg", "/history/1/evidence.zip", "/picture/a/0/0/0"):
        assert station.api().get(path, headers=headers).status_code == 401, path
    page = station.api().get("/history?serial=A", headers={**headers, "Accept": "text/html"})
    assert page.headers["location"] == "/sign-in?next=/history%3Fserial%3DA"
    cookie = {"Cookie": "; ".join(f"{name}={value}" for name, value in operator.cookies.items())}
    assert station.api().get("/api/status", headers=headers | cookie).status_code == 200


def test_commands_need_an_operator(station):
    for user, status in ((None, 401), ("viewer", 403)):
        client = station.api(user)
        assert {client.post(f"/api/{command}", json={"recipe_id": 2}).status_code for command in COMMANDS} == {status}
    assert station.api().get("/api/status").json().items() >= {"state": "ready", "recipe_id": 1}.items()


@pytest.mark.parametrize("host", ["other.test", "127.0.0.1.other.test", "other.test@127.0.0.1", "", "["])
def test_a_foreign_host_is_refused(station, host):
    assert station.api().get("/api/status", headers={"Host": host}).status_code == 400


@pytest.mark.parametrize("origin", ["http://other.test", "null", "http://127.0.0.1:1"])
def test_another_sites_page_cannot_act_with_the_operators_cookie(station, operator, origin):
    assert operator.post("/api/halt", headers={"Origin": origin}).status_code == 403
    with pytest.raises(InvalidStatus), OpenPage(station, operator).socket(origin=origin):
        pass
    assert state(station) == "ready"


def test_an_mes_with_a_token_runs_the_station_and_polls_its_results(station):
    made = lines.station("user", "add", "mes", "--role", "operator", "--token", "--data", station.data)
    mes = station.api()
    mes.headers.update({**OUTSIDE, "Authorization": f"Bearer {made.stdout.strip()}"})
    assert mes.post("/api/halt").json()["verdict"] == "done"
    assert mes.post("/api/trigger").status_code == 409
    assert mes.post("/api/start").is_success
    assert "no recipe 9" in mes.post("/api/recipe", json={"recipe_id": 9}).json()["detail"]
    assert mes.post("/api/trigger", json={"serial": "x" * 33}).status_code == 422
    rows = [mes.post("/api/trigger", json={"serial": f"S{number}"}).json() for number in range(4)]
    assert [row["verdict"] for row in rows] == ["pass", "not_located"] * 2
    with station.plc() as plc:
        assert plc.read()[120] == 0

    def serials(**search):
        return [row["serial"] for row in mes.get("/api/results", params=search).raise_for_status().json()]

    assert serials(after=rows[0]["record"], limit=2) == ["S1", "S2"]
    assert serials(before=rows[3]["record"], limit=2) == ["S2", "S1"]
    assert serials(verdict="pass", since="1h") == ["S2", "S0"]
    assert serials(after=rows[3]["record"]) == serials(serial="' OR 1 --") == []
    assert "year first" in mes.get("/api/results?since=1/2/27").json()["detail"]
    samples = [s for family in text_string_to_metric_families(mes.get("/metrics").text) for s in family.samples]
    assert sum(s.value for s in samples if s.name == "station_cycles_total" and s.labels["verdict"] == "pass") == 2
    assert next(s.value for s in samples if s.name == "station_cycle_seconds_count") == 5
    audit = lines.station("audit", "--data", station.data, "--format", "jsonl").stdout
    assert ("mes", "halt") in {(row["who"], row["action"]) for row in map(json.loads, audit.splitlines())}
    lines.station("user", "token", "mes", "--revoke", "--data", station.data)
    assert mes.get("/api/status").status_code == 401


def test_a_socket_serves_only_whoever_opened_its_page(station, operator):
    theirs, mine = OpenPage(station, operator), OpenPage(station, station.api("viewer"))
    with pytest.raises(InvalidStatus), theirs.socket(station.api()):
        pass
    with pytest.raises(InvalidStatus), theirs.socket(host="other.test"):
        pass
    with theirs.socket() as as_operator, mine.socket() as as_viewer:
        as_viewer(mine.press("Halt"))
        as_viewer(theirs.press("Halt"))
        assert operator.post("/api/trigger").json()["reason"] != "halted"
        as_operator(theirs.press("Halt"))
        until(lambda: state(station) == "halted")
    operator.post("/api/start").raise_for_status()


def test_an_open_page_loses_its_rights_with_its_session(station, operator):
    Users(station.data).add("leaver", Role.OPERATOR, PASSWORD, by="test")
    page = OpenPage(station, station.api("leaver"))
    with page.socket() as send:
        Users(station.data).set_role("leaver", Role.VIEWER, by="test")
        send(page.press("Halt"))
        assert operator.post("/api/trigger").json()["reason"] != "halted"
        send.await_text("41")  # hung up on


def test_a_press_that_the_network_held_back_starts_nothing(station, operator):
    operator.post("/api/halt").raise_for_status()
    until(lambda: state(station) == "halted")
    page = OpenPage(station, operator)
    with page.socket() as send:
        send(page.press("Start", beat=time.monotonic() - 30), then='42["notify"')
    assert state(station) == "halted"
    operator.post("/api/start").raise_for_status()


def test_an_engineers_page_is_not_served_to_an_operator(operator):
    assert operator.get("/users").status_code == 403


def test_bodies_and_uploads_have_limits(station, operator):
    assert operator.post("/api/trigger", content=b" " * 70_000).status_code == 413
    assert operator.post("/api/trigger", content=iter([b" " * 70_000])).status_code == 413
    upload = f"/_nicegui/client/{OpenPage(station, operator).id}/upload/1"
    assert station.api().post(upload, content=b"x").status_code == 401
    assert station.api("engineer").post(upload, content=b"x").status_code == 403
    with socket.create_connection(("127.0.0.1", operator.base_url.port)) as line:
        cookies = "; ".join(f"{name}={value}" for name, value in operator.cookies.items())
        head = f"POST {upload} HTTP/1.1\r\nHost: localhost\r\nCookie: {cookies}\r\nContent-Length: {2**30}\r\n\r\n"
        line.sendall(head.encode())
        assert line.recv(12) == b"HTTP/1.1 413"


def test_every_answer_has_the_security_headers(station):
    for path in ("/", "/sign-in", "/api/status", "/nowhere"):
        headers = station.api().get(path).headers
        assert "frame-ancestors 'none'" in headers["content-security-policy"]
        assert headers["x-content-type-options"] == "nosniff"


@pytest.mark.parametrize("onward", ["//other.test", "https://other.test", "/\\other.test", "/\t/other.test"])
def test_a_link_cannot_lead_on_to_another_site(station, onward):
    assert station.api().get("/language/en", params={"next": onward}).headers["location"] == "/"


def test_sign_in_sets_a_strict_cookie_and_is_rate_limited(station):
    client, name = station.api(), {"name": "engineer2"}
    cookie = client.post("/api/session", json={**name, "password": PASSWORD}).headers["set-cookie"].lower()
    assert "httponly" in cookie and "samesite=strict" in cookie
    stolen = dict(client.cookies)
    assert client.delete("/api/session").status_code == 204
    client.cookies.update(stolen)
    assert client.post("/api/halt").status_code == 401
    assert [client.post("/api/session", json={**name, "password": "x"}).status_code for _ in range(5)] == [401] * 5
    refused = client.post("/api/session", json={**name, "password": PASSWORD})
    assert refused.status_code == 429 and int(refused.headers["retry-after"]) > 0

"""The JSON API and the guards, over real HTTP and a real websocket."""

import json
import socket
import time
from contextlib import ExitStack

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosed, InvalidStatus

from station.hmi import limits
from station.hmi.users import Users
from station.link.roles import Role
from tests.hmi.bench import PASSWORD, until
from tests.hmi.open_page import OpenPage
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
    assert state(station) == "halted"
    page = OpenPage(station, operator)
    with page.socket() as send:
        send(page.press("Start", beat=time.monotonic() - 30), then='42["notify"')
    assert state(station) == "halted"
    operator.post("/api/start").raise_for_status()


def test_an_engineers_page_is_not_served_to_an_operator(operator):
    assert operator.get("/users").status_code == 403


def first_line(client, path, length):
    """The answer to a request that states its length, and waits to be asked for its body."""
    cookies = "; ".join(f"{name}={value}" for name, value in client.cookies.items())
    head = [f"POST {path} HTTP/1.1", "Host: localhost", f"Cookie: {cookies}", f"Content-Length: {length}"]
    head += ["Content-Type: multipart/form-data; boundary=b", "Expect: 100-continue", "", ""]
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as line:
        line.sendall("\r\n".join(head).encode())
        return line.recv(12)


def test_bodies_and_uploads_have_limits(station, operator):
    assert operator.post("/api/trigger", content=b" " * 70_000).status_code == 413
    assert operator.post("/api/trigger", content=iter([b" " * 70_000])).status_code == 413
    engineer = station.api("engineer")
    upload = OpenPage(station, engineer, "/recipes").upload_url
    assert station.api().post(upload, content=b"x").status_code == 401
    assert operator.post(upload, content=b"x").status_code == 403
    assert engineer.post(f"{upload}0000", content=b"x").status_code == 404
    assert first_line(engineer, upload, 5 * 2**30) == b"HTTP/1.1 413"
    assert first_line(engineer, upload, 2**20) == b"HTTP/1.1 100"  # and then breaks off, which is no fault


def test_a_page_that_sends_too_fast_is_hung_up_on_and_may_come_back(station, operator):
    page = OpenPage(station, operator)
    with page.socket() as send, pytest.raises(ConnectionClosed):
        for _ in range(100):
            for _ in range(limits.MESSAGE_BURST):
                send.link.send('42["touch",{}]')
            send({"client_id": page.id, "id": -1})
    with page.socket() as send:
        send({"client_id": page.id, "id": -1})


def test_a_caller_with_too_much_under_way_shuts_out_nobody_else_and_can_still_halt(station, operator):
    token = lines.station("user", "add", "runaway", "--role", "operator", "--token", "--data", station.data).stdout
    runaway = station.api()
    runaway.headers["Authorization"] = bearer = f"Bearer {token.strip()}"
    head = f"POST /api/recipe HTTP/1.1\r\nHost: localhost\r\nAuthorization: {bearer}\r\nContent-Length: 9\r\n\r\n"
    with ExitStack() as unfinished:
        for _ in range(limits.MAX_UNDER_WAY + 10):  # some may be refused for the requests that look
            line = unfinished.enter_context(socket.create_connection(("127.0.0.1", runaway.base_url.port)))
            line.sendall(head.encode())
        refused = until(lambda: (answer := runaway.get("/api/status")).status_code == 429 and answer)
        assert refused.headers["retry-after"] == "1" and "at once" in refused.json()["detail"]
        assert runaway.post("/api/halt").is_success and operator.post("/api/start").is_success
    until(lambda: runaway.get("/api/status").is_success)


def test_one_callers_open_pages_leave_room_for_the_others(station, operator):
    Users(station.data).add("probe", Role.VIEWER, PASSWORD, by="test")
    probe = station.api("probe")
    opened = next(count for count in range(limits.MAX_OPEN_PAGES) if probe.get("/history/9999").status_code == 503)
    assert opened >= limits.MAX_OWN_PAGES and operator.get("/").is_success


def test_a_disk_that_takes_nothing_more_breaks_no_page_and_loses_no_record(station, operator):
    kept = operator.post("/api/trigger").json()["record"]
    writers = [psutil.Process(station.process.pid), station.hmi]
    usual = writers[0].rlimit(psutil.RLIMIT_FSIZE)
    try:
        for process in writers:
            process.rlimit(psutil.RLIMIT_FSIZE, (0, usual[1]))
        assert operator.post("/api/trigger").json()["reason"] == "storage_failed"
        engineer = station.api("engineer")
        pages = ["/", "/history", f"/history/{kept}", "/trends", "/recipes", "/calibration", "/devices", "/users"]
        for path in (*pages, "/audit", *READINGS):
            assert '"notice","bad"' not in engineer.get(path).raise_for_status().text, path
        assert '"notice","bad"' in engineer.get("/history/9999").text
    finally:
        for process in writers:
            process.rlimit(psutil.RLIMIT_FSIZE, usual)
    operator.post("/api/reset").raise_for_status()
    assert operator.post("/api/trigger").json()["record"] > kept
    assert operator.get("/api/results", params={"after": kept - 1}).json()[0]["record"] == kept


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

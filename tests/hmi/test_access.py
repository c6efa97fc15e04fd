import json
import stat
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from starlette.requests import HTTPConnection

from imaging.clock import ManualClock
from imaging.errors import InputError
from station.hmi import limits, opening
from station.hmi.gate import Gate
from station.hmi.sessions import MAX_SESSIONS, WINDOW_S, AccessError, Sessions
from station.hmi.users import Users
from station.link.roles import Role
from station.link.settings import HmiSettings
from tests.hmi.bench import PASSWORD
from tests.station.records.lines import station

SAMPLE = Path(__file__).with_name("samples") / "users-1.json"


@pytest.fixture
def users(tmp_path):
    """ann is an engineer, and 李雷 an operator."""
    (tmp_path / "users.json").write_bytes(SAMPLE.read_bytes())
    return Users(tmp_path)


def test_the_stored_format_opens_and_a_newer_one_is_refused(users):
    assert users.by_password(" ANN ", PASSWORD).role is Role.ENGINEER
    assert users.by_password("ann", "wrong") is users.by_password("nobody", PASSWORD) is None
    users.path.write_text('{"format": 2, "users": {}}')
    with pytest.raises(InputError, match="newer version"):
        users.all()
    users.path.write_text("{")
    with pytest.raises(InputError, match="damaged"):
        users.add_first()


def test_only_hashes_are_stored_and_only_for_the_owner(tmp_path):
    users = Users(tmp_path)
    password, token = users.add_first(), users.new_token("engineer", by="test")
    assert users.add_first() is None
    stored = users.path.read_text()
    assert "$argon2id$" in stored and password not in stored and token not in stored
    assert stat.S_IMODE(users.path.stat().st_mode) == 0o600
    assert users.by_token(token).name == "engineer" and users.by_token("") is None


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda users: users.add("Ann", Role.VIEWER, None, by="test"), "already"),
        (lambda users: users.add("plc", Role.VIEWER, None, by="test"), "not PLC"),
        (lambda users: users.add("a\nb", Role.VIEWER, None, by="test"), "printable"),
        (lambda users: users.add("bo", Role.VIEWER, "short", by="test"), "10 to 256"),
        (lambda users: users.remove("ann", by="test"), "no engineer"),
        (lambda users: users.set_role("ann", Role.OPERATOR, by="test"), "no engineer"),
        (lambda users: users.new_token("nobody", by="test"), "no user"),
    ],
)
def test_a_bad_change_is_refused_and_changes_nothing(users, change, why):
    with pytest.raises(InputError, match=why):
        change(users)
    assert users.path.read_bytes() == SAMPLE.read_bytes()


def test_an_idle_engineer_is_signed_out_and_an_idle_operator_is_not(users):
    clock = ManualClock()
    sessions = Sessions(users, 60, clock)
    engineer, operator = (sessions.open(user).session for user in users.all())
    clock.sleep(50)
    sessions.touch(engineer)
    clock.sleep(50)
    assert sessions.find(engineer)
    clock.sleep(11)
    sessions.touch(engineer)
    assert not sessions.find(engineer) and sessions.find(operator)


def test_a_program_that_signs_in_for_each_request_keeps_only_its_newest_sessions(users):
    clock = ManualClock()
    sessions = Sessions(users, 600, clock)
    engineer, operator = users.all()
    panel = sessions.open(operator).session
    keys = [clock.sleep(1) or sessions.open(engineer).session for _ in range(2 * MAX_SESSIONS)]
    assert [key for key in keys if sessions.find(key)] == keys[MAX_SESSIONS:] and sessions.find(panel)


def test_each_caller_has_a_rate_of_its_own_and_idle_ones_are_forgotten():
    clock = ManualClock()
    traffic = limits.Traffic(clock)

    def served(caller, tries):
        count = 0
        with suppress(AccessError):
            for _ in range(tries):
                with traffic.turn(caller):
                    count += 1
        return count

    assert served("script", 10**6) == limits.REQUEST_BURST and served("panel", 5) == 5
    clock.sleep(1)
    assert served("script", 10**6) == limits.REQUESTS_PER_S
    assert all(served(address, 1) for address in range(3 * limits.MAX_CALLERS))
    assert len(traffic.allowances) <= limits.MAX_CALLERS


def test_wrong_passwords_lock_out_their_sender_for_a_while_and_nobody_else(users):
    clock = ManualClock()
    sessions = Sessions(users, 60, clock)
    statuses = []
    for password in [*"abcde", PASSWORD]:
        with pytest.raises(AccessError) as refused:
            sessions.sign_in("ann", password, "one")
        statuses.append(refused.value.status)
    assert statuses == [401] * 5 + [429]
    assert sessions.sign_in("ann", PASSWORD, "another").may(Role.ENGINEER)
    clock.sleep(WINDOW_S)
    assert sessions.sign_in("ann", PASSWORD, "one").may(Role.ENGINEER)


def test_a_lost_password_is_reset_from_the_command_line(users, tmp_path):
    assert "not a station's data folder" in station("user", "list", "--data", tmp_path).stderr
    users.revoke_token("ann", by="test")
    sessions = Sessions(users, 60)
    session = sessions.open(users.find("ann")).session
    password = station("user", "reset", "ann", "--data", tmp_path).stdout.strip()
    assert users.by_password("ann", password) and not sessions.find(session)
    station("user", "add", "bo", "--role", "Operator", "--ask", "--data", tmp_path, input="typed by hand\r\n")
    assert users.by_password("bo", "typed by hand").role is Role.OPERATOR
    station("user", "remove", "李雷", "--data", tmp_path)
    listed = station("user", "list", "--data", tmp_path, "--format", "jsonl").stdout
    assert [json.loads(line)["name"] for line in listed.splitlines()] == ["ann", "bo"]


def test_the_first_password_stays_out_of_the_journal(tmp_path, capfd, monkeypatch):
    stream = Path("/dev/fd/2").stat()
    monkeypatch.setenv("JOURNAL_STREAM", f"{stream.st_dev}:{stream.st_ino}")
    opening.announce(HmiSettings(), 8080, tmp_path)
    said = capfd.readouterr().err
    assert "station user reset engineer" in said and "with the password" not in said


def test_on_any_other_address_nobody_may_look_without_signing_in(users):
    """Not even from loopback. No socket is opened."""
    settings = HmiSettings.parse({"host": "0.0.0.0", "names": ["cell.test"]}, "test")
    hub = SimpleNamespace(wiring=SimpleNamespace(hmi=settings), users=users, sessions=Sessions(users, 60))
    scope = {"type": "http", "method": "GET", "path": "/api/status", "server": ("127.0.0.1", 80)}
    with pytest.raises(AccessError, match="Sign in"):
        Gate(None, hub)._admit(HTTPConnection({**scope, "headers": [(b"host", b"localhost")]}))


@pytest.mark.parametrize(
    ("table", "why"),
    [({"host": "0.0.0.0"}, "add names"), ({"names": ["http://cell"]}, "bare name"), ({"names": ["cell:80"]}, "bare")],
)
def test_bad_settings_say_what_to_write(table, why):
    with pytest.raises(InputError, match=why):
        HmiSettings.parse(table, "station.toml")


def test_shifts_are_read_as_people_write_them():
    assert [str(start) for start in HmiSettings.parse({"shifts": ["6:00", " 14:30 "]}, "").shifts] == [
        "06:00:00",
        "14:30:00",
    ]
    with pytest.raises(InputError, match="06:00"):
        HmiSettings.parse({"shifts": [6, 14]}, "")

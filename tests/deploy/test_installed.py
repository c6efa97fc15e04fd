"""The wheel, away from the checkout and with no extras, as an integrator's first day goes."""

import json
import re
import shutil
import socket
import zipfile

import httpx
import pytest

import station
from station.demo.plc import SimPlc
from tests.deploy.installs import PACKAGES, ROOT, install

pytestmark = pytest.mark.skipif(not hasattr(socket, "AF_UNIX"), reason="needs POSIX")
ANY_PORTS = "--modbus-port", "0", "--http-port", "0"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return install(tmp_path_factory.mktemp("installed"))


@pytest.fixture(scope="module")
def starter(installed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("工位 1")
    (folder / "notes.txt").write_text("mine")
    done = installed.run("init", folder)
    assert done.returncode == 0 and "simulated" in done.stderr, done.stderr
    return folder


@pytest.fixture
def cell(starter, tmp_path):
    folder = shutil.copytree(starter, tmp_path / "工位")
    wiring = folder / "station.toml"
    wiring.write_text(re.sub(r"(?m)^port = \d+", "port = 0", wiring.read_text()))
    return folder


def read_until(stream, pattern):
    said = ""
    for line in stream:
        said += line
        if re.search(pattern, line):
            return said
    raise AssertionError(said)


def test_the_wheel_holds_every_file_of_the_packages_and_no_other(installed):
    files = (path for package in PACKAGES for path in (ROOT / package).rglob("*") if path.is_file())
    sources = {path.relative_to(ROOT).as_posix() for path in files if "__pycache__" not in path.parts}
    with zipfile.ZipFile(installed.wheel) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == sources
    assert installed.wheel.name.startswith(f"station-{station.__version__}-")
    assert installed.run("--version").stdout == f"station {station.__version__}\n"


def test_init_adds_three_things_and_overwrites_nothing(installed, starter):
    before = {path: path.read_bytes() for path in starter.rglob("*") if path.is_file()}
    assert {path.name for path in starter.iterdir()} == {"notes.txt", "station.toml", "recipes", "calibration.json"}
    again = installed.run("init", starter)
    assert (again.returncode, again.stderr.count("\n")) == (1, 1) and "nothing was written" in again.stderr
    assert {path: path.read_bytes() for path in starter.rglob("*") if path.is_file()} == before


def test_the_demo_inspects_plates(installed, cell):
    words = "--recipe", "2", "--cycles", "1", "--seed", "1", "--format", "jsonl"
    done = installed.run("demo", "--data", cell, *ANY_PORTS, *words)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["outcome"] in ("passed", "rejected")


def test_the_demo_locates_modules_and_serves_its_pages_and_logs_no_password(installed, cell):
    with installed.start("demo", "--data", cell, *ANY_PORTS, "--seed", "1", "--format", "jsonl") as demo:
        try:
            said = read_until(demo.stderr, "with the password")
            password = said.split()[-1]
            with httpx.Client(base_url=re.search(r"http://\S+", said)[0], timeout=120, trust_env=False) as browser:
                assert browser.post("/api/session", json={"name": "engineer", "password": password}).is_success
                page = browser.get("/")
                assert page.is_success and browser.get(re.search(r'"(/static/\S+?)"', page.text)[1]).is_success
            assert next(row for row in map(json.loads, demo.stdout) if row["verdict"] == "pass")["error_mm"] < 0.02
        finally:
            demo.terminate()
        assert "Traceback" not in demo.stderr.read()
    logs = "".join(path.read_text() for path in (cell / "logs").iterdir())
    assert '"event": "started"' in logs and password not in logs


def test_a_new_folder_runs_as_a_service_and_stops_cleanly(installed, cell, tmp_path_factory):
    home, address = tmp_path_factory.mktemp("home"), str(tmp_path_factory.mktemp("n") / "s")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address)
        systemd.settimeout(120)
        with installed.start("run", cwd=cell, NOTIFY_SOCKET=address, HOME=str(home), XDG_CACHE_HOME="") as service:
            try:
                said = read_until(service.stderr, "station user reset")
                assert "runs with simulated devices" in said and "with the password" not in said
                assert systemd.recv(999) == b"READY=1\nSTATUS=ready, recipe 1, simulated"
                assert systemd.recv(999).startswith(b"WATCHDOG=1\n")
                with SimPlc(int(re.search(r"TCP on 127.0.0.1:(\d+)", said)[1])) as plc:
                    assert plc.request()[121] in (1, 3) and plc.request(recipe_id=2)[121] in (1, 2)
            finally:
                service.terminate()
            while systemd.recv(999) != b"STOPPING=1":
                pass
            assert (service.wait(60), service.stdout.read()) == (0, "")
    assert not list(home.rglob("deviceid")), "ONNX Runtime's telemetry is on"
    lines = [json.loads(line) for line in (cell / "station-data/logs/station.jsonl").read_text().splitlines()]
    assert (lines[0]["event"], lines[0]["simulated"], lines[-1]["event"]) == ("started", True, "stopped")


@pytest.mark.parametrize(
    ("words", "extra"),
    [
        ("train detector . --out a.onnx", "train"),
        ("quantize a.onnx . --out b.onnx", "train"),
        ("replay recipes/lcm recipes/lcm --scheduler 127.0.0.1:1", "cluster"),
        ("cameras --device-class BaslerCamEmu", "pylon"),
    ],
)
def test_a_command_that_needs_an_extra_names_it(installed, starter, words, extra):
    done = installed.run(*words.split(), cwd=starter)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert f"needs the {extra} extra. Run: {installed.folder}/bin/python -m pip install " in done.stderr

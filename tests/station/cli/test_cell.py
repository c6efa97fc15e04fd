"""`station demo` and `station run` as processes, and docs/plc.md against them."""

import json
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tomllib
from contextlib import contextmanager
from pathlib import Path

import pytest

from station.demo.plc import SimPlc
from station.wiring import Wiring
from tests.station.cells import RawClient

STATION = Path(sys.executable).with_name("station")
DOCS = Path(__file__).parents[3] / "docs"
MANUAL = (DOCS / "plc.md").read_text(encoding="utf-8")


def demo(data, *words):
    command = [STATION, "demo", "--data", data, "--modbus-port", "0", "--http-port", "0", "--seed", "1", *words]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@contextmanager
def started(*words):
    """Yield the process and its Modbus port, once it is ready."""
    with subprocess.Popen([STATION, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, next(int(m[1]) for line in process.stderr if (m := re.search(r"127.0.0.1:(\d+)", line)))
        finally:
            process.kill()


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    data = tmp_path_factory.mktemp("工位 data")
    finished = demo(data, "--cycles", "25", "--format", "jsonl")
    assert finished.returncode == 0, finished.stderr
    return data, [json.loads(line) for line in finished.stdout.splitlines()]


def test_the_demo_locates_most_parts_truly_and_refuses_the_hopeless(first_run):
    _, rows = first_run
    posed = [row for row in rows if row["verdict"] == "pass"]
    assert [(row["request_id"], row["serial"], row["recipe_id"]) for row in rows] == [
        (number, f"SN{number:06}", 1) for number in range(1, 26)
    ]
    assert len(posed) >= 20 and max(row["error_mm"] for row in posed) < 0.02
    assert max(row["error_deg"] for row in posed) < 0.2
    assert {row["pose_source"] for row in posed} > {"direct"}
    hopeless = [row for row in rows if row["injected"] in ("no_part", "torn", "whiteout")]
    assert [(row["verdict"], row["x_mm"], row["error_mm"]) for row in hopeless] == [("not_located", None, None)] * 3


def test_a_second_start_carries_on_and_prints_a_table(first_run):
    finished = demo(first_run[0], "--cycles", "2")
    header, *rows = (line.split() for line in finished.stdout.splitlines())
    assert "First start" not in finished.stderr and "error_mm" in header
    assert [row[1] for row in rows] == ["pass", "pass"] and int(rows[0][0]) > 25


def test_a_mistake_gives_one_message(first_run):
    with socket.create_server(("127.0.0.1", 0)) as other:
        busy = demo(first_run[0], "--modbus-port", str(other.getsockname()[1]))
    for finished, words in ((busy, "Another program"), (demo(first_run[0], "--recipe", "9"), "There is no recipe 9")):
        assert (finished.returncode, finished.stdout, finished.stderr.count("\n")) == (1, "", 1)
        assert words in finished.stderr


@pytest.mark.skipif(not shutil.which("mbpoll"), reason="needs mbpoll")
def test_the_manuals_mbpoll_commands_run_a_cycle(first_run, tmp_path):
    shutil.copytree(first_run[0], tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("requests.toml"))
    ports = "--modbus-port", "0", "--http-port", "0"
    with started("demo", "--external-plc", "--data", tmp_path, *ports, "--format", "jsonl") as (process, port):
        registers = {}
        for line in re.findall(r"^mbpoll .*", MANUAL, re.MULTILINE):
            words = shlex.split(line.replace("5020", str(port)), comments=True)
            shown = subprocess.run(words, capture_output=True, text=True, check=True).stdout
            registers |= {int(address): float(value) for address, value in re.findall(r"\[(\d+)\]:\s+(\S+)", shown)}
            if not registers:
                row = json.loads(process.stdout.readline())
        assert [registers[address] for address in (120, 121, 122, 123)] == [1, 1, 0, 1]
        assert [registers[a] for a in (134, 136, 138)] == pytest.approx(
            [row["x_mm"], row["y_mm"], row["rz_deg"]], abs=1e-3
        )
        with RawClient(port) as plc:
            assert plc.read()[120] == 0


def test_run_takes_the_manuals_wiring_and_ends_cleanly_on_sigterm(first_run, tmp_path):
    shutil.copytree(first_run[0], tmp_path, dirs_exist_ok=True)
    wiring = re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]
    (tmp_path / "station.toml").write_text(wiring.replace("5020", "0") + '[cameras.top]\ndriver = "sim"\n')
    with started("run", "--config", tmp_path / "station.toml", "--format", "jsonl") as (process, port):
        with SimPlc(port) as plc:
            assert plc.request(serial="=1+1")[121] == 1
        assert json.loads(process.stdout.readline())["serial"] == "=1+1"
        process.terminate()
        assert (process.wait(60), process.stderr.read()) == (0, "")


def test_the_robot_pages_tables_are_valid():
    page = (DOCS / "robots.md").read_text(encoding="utf-8")
    tables = tomllib.loads("".join(re.findall(r"```toml\n(.*?)```", page, re.DOTALL)))
    wiring = Wiring.parse({"format": 1, **tables}, "robots.md")
    assert (wiring.robot.valid_register, wiring.robot.pose_register) == (128, 130)

"""The commissioning commands, as a person types them."""

import json
import socket
import subprocess

import numpy as np
import pytest

from imaging.files import read_image
from station.records.folder import DataFolder
from tests.drivers.camera.emulators import needs_pylon
from tests.drivers.wires import until
from tests.station.cells import SMALL
from tests.station.hardware import STATION, wired_line

pytestmark = needs_pylon


@pytest.fixture
def line(tmp_path):
    with wired_line(tmp_path, SMALL) as line:
        yield line


def test_light_stays_set_and_grab_saves_the_frame_bit_for_bit(line):
    traced = line.command("light", "dome", "1", "--trace").stderr
    assert "> '$310FF16'" in traced and "< '$'" in traced
    (row,) = line.rows("grab", "--out", line.folder / "图.png")
    assert (row["width"], row["height"]) == SMALL
    assert np.array_equal(read_image(line.folder / "图.png"), read_image(line.folder / "part.png"))
    assert line.light.device.level() == 1

    assert line.rows("grab", "--lit", "--out", line.folder / "lit.png")
    assert line.light.device.level() == 0


def test_stage_moves_only_when_told_and_homed(line):
    assert line.rows("stage") == [{"position_deg": pytest.approx(30, abs=0.05)}]
    assert "not homed" in line.command("stage", "45").stderr
    assert line.stage.device.moves == 0
    assert "> 01 06 60 02 00 20 37 D2" in line.command("stage", "home", "--trace").stderr
    assert line.rows("stage", "-22.5") == [{"position_deg": -22.5}]


def test_a_terminated_command_stops_the_stage(line):
    line.stage.device.homed, line.stage.device.speed_deg_s = True, 2
    with subprocess.Popen([*STATION, "stage", "300", "--config", line.config], stderr=subprocess.DEVNULL) as command:
        until(lambda: line.stage.device.moving)
        command.terminate()
    assert not line.stage.device.moving and line.stage.device.angle_deg < 300


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["light", "dom", "1"], 'no light "dom". Its lights are: dome.'),
        (["light", "dome", "-1"], "Give a level from 0 to 1."),
        (["stage", "left"], '"home", "stop" or an angle'),
        (["grab", "--out", "a.png", "--gain-db", "99"], "cannot set Gain to 99"),
    ],
)
def test_a_mistake_gives_one_line(line, words, message):
    done = line.command(*words)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert message in done.stderr


def test_cameras_searches_only_where_it_is_told():
    def cameras(*words):
        return subprocess.run([*STATION, "cameras", *words], capture_output=True, text=True)

    assert "Say where to look" in cameras().stderr
    listed = cameras("--device-class", "BaslerCamEmu", "--format", "jsonl").stdout.splitlines()
    assert json.loads(listed[0]) == {"serial": "0815-0000", "model": "Emulation"}


def findings(line):
    done = line.command("doctor", "--format", "jsonl")
    return done.returncode, {row["item"]: row for row in map(json.loads, done.stdout.splitlines())}


def test_doctor_passes_a_good_station_and_names_every_fault_of_a_bad_one(line):
    line.commission()
    calibration = (line.folder / "calibration.json").read_bytes()
    status, found = findings(line)
    assert status == 0 and {row["status"] for row in found.values()} == {"ok"}, found
    assert {"stage", "lights.dome", "cameras.top", "calibration", "recipe 1", "recipe 2"} < set(found)
    assert "restorer on cpu" in found["recipe 1"]["detail"]
    assert (line.stage.device.moves, line.light.device.level()) == (0, 0)
    assert (line.folder / "calibration.json").read_bytes() == calibration

    line.light.unplug()
    line.stage.device.alarm = True
    line.config.write_text(line.config.read_text().replace(f"\nWidth = {SMALL[0]}", "\nWidth = 800"))
    recipe = line.folder / "recipes" / "hasty" / "recipe.toml"
    recipe.write_text(f'{recipe.read_text()}\n[locate.recovery]\nrestorer = "broken.onnx"\n')
    recipe.with_name("broken.onnx").write_text("not a model")
    status, found = findings(line)
    faults = {item: row["detail"] for item, row in found.items() if row["status"] == "fault"}
    hints = {"lights.dome": "no such port", "stage": "shaft locking", "recipe 1": "800 x", "recipe 2": "broken.onnx"}
    assert status == 1 and set(faults) == set(hints)
    assert all(hint in faults[item] for item, hint in hints.items()), faults


def test_doctor_leaves_a_running_stations_devices_alone(line):
    with socket.create_server(("127.0.0.1", 0)) as server:
        line.config.write_text(line.config.read_text().replace("port = 0", f"port = {server.getsockname()[1]}"))
        status, found = findings(line)
    assert (status, found["plc"]["status"], found["devices"]["status"]) == (1, "fault", "warning")
    assert line.light.requests == line.stage.requests == []


def test_doctor_knows_a_running_station_by_its_data_folder_too(line):
    with DataFolder(line.folder / "station-data").claimed():
        assert findings(line)[1]["devices"]["status"] == "warning"
    assert line.light.requests == line.stage.requests == []

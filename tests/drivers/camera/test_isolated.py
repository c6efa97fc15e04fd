"""A camera in its own process: crashes, hangs, reconnection, and what is left behind."""

import os
import signal
import socket
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import pytest

from drivers.protocols import Exposure, Fault
from imaging.clock import Deadline
from tests.drivers.bench import build, fails, retry
from tests.drivers.camera import troubled
from tests.drivers.camera.emulators import GENICAM, PYLON, is_running, needs_pylon, needs_tlsimu, resident_mb
from tests.drivers.wires import soon, until

pytestmark = needs_pylon


@pytest.fixture
def cue(tmp_path, monkeypatch):
    troubled.install(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path / "cue"


@pytest.fixture
def camera(cue):
    table = PYLON | {"driver": "troubled", "cue": str(cue), "region": [8, 4, 64, 48], "pixel_format": "Mono12"}
    camera = build(cameras={"top": table}).cameras["top"]
    camera.open(soon())
    yield camera
    camera.close()


def test_a_crash_a_hang_and_a_lost_frame_each_cost_one_grab(camera, cue):
    settings = camera.describe(soon())
    for trouble, fault in [("crash", Fault.CRASHED), ("hang", Fault.CRASHED), ("no frame", Fault.SILENT)]:
        pid, started_s = camera.pid, time.monotonic()
        cue.write_text(trouble)
        with fails(fault, 'Camera "top"'):
            camera.grab(Exposure(ev=2), Deadline.after(3))
        assert time.monotonic() - started_s < 30
        until(lambda pid=pid: not is_running(pid))
        frame = camera.grab(Exposure(), soon())
        assert (frame.shape, frame.itemsize, camera.describe(soon())) == ((48, 64), 2, settings)


def test_what_an_sdk_prints_reaches_the_log(camera, caplog):
    camera.grab(Exposure(), soon())
    until(lambda: f"Camera process {camera.pid}: an SDK that prints must not upset the replies" in caplog.messages)


def test_a_failed_buffer_is_never_a_frame(camera, cue):
    pid = camera.pid
    cue.write_text("failed buffer")
    with fails(Fault.BAD_FRAME, "incomplete frame"):
        camera.grab(Exposure(), soon())
    assert camera.grab(Exposure(), soon()).shape == (48, 64)
    assert camera.pid == pid


def test_an_unplugged_camera_comes_back_with_its_cable(camera, cue):
    cue.write_text("unplug")
    with fails(Fault.UNPLUGGED, "removed"):
        camera.grab(Exposure(), Deadline.after(3))
    with fails(Fault.UNPLUGGED, "0815-0000 was not found"):
        camera.open(soon())
    cue.with_suffix(".unplugged").unlink()
    assert camera.grab(Exposure(), soon()).shape == (48, 64)


def test_deadlines_shorter_than_connecting_still_get_the_camera_back(camera):
    os.kill(camera.pid, signal.SIGKILL)
    with fails(Fault.CRASHED, "exit status -9"):
        camera.grab(Exposure(), soon())
    pid = camera.pid
    with fails(Fault.SILENT, "still connecting"):
        camera.grab(Exposure(), Deadline.after(0.02))
    retry(lambda: camera.describe(Deadline.after(0.02)))
    assert camera.pid == pid


def test_closing_undoes_a_bracket_and_survives_an_sdk_that_raises(camera, cue):
    pid = camera.pid
    camera.grab(Exposure(ev=2), soon())
    camera.close()
    assert cue.with_suffix(".closed").read_text() == "1000.0"
    until(lambda: not is_running(pid))


def test_the_child_holds_no_port_or_network_socket_and_nothing_is_named_in_shared_memory():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.set_inheritable(True)
        camera = build(cameras={"top": PYLON}).cameras["top"]
        camera.grab(Exposure(), soon())
        held = [str(link.readlink()) for link in Path(f"/proc/{camera.pid}/fd").iterdir()]
        camera.close()
    assert [name for name in held if "station-frame" in name]
    assert all(name.startswith("/memfd:") for name in held if "station" in name.rpartition("/")[2])
    assert not [name for name in held[3:] if name.startswith("socket:")]


@pytest.mark.parametrize("trouble", ["none", "hang"])
def test_the_child_ends_when_the_station_is_killed(cue, trouble):
    table = PYLON | {"driver": "troubled", "cue": str(cue)}
    script = f"""
import sys, time
sys.path[:0] = {sys.path!r}
from tests.drivers.bench import build
from drivers.protocols import Exposure
from imaging.clock import Deadline
camera = build(cameras={{"top": {table!r}}}).cameras["top"]
camera.open(Deadline.after(60))
print(camera.pid, flush=True)
camera.grab(Exposure(), Deadline.after(3))
time.sleep(600)
"""
    cue.write_text(trouble)
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as station:
        pid = int(station.stdout.readline())
        until(lambda: not cue.exists())
        station.kill()
    until(lambda: not is_running(pid))


@needs_tlsimu
def test_several_cameras_of_several_makers_work_side_by_side():
    tables = {"a": PYLON, "b": PYLON | {"serial": "0815-0001", "region": [0, 0, 64, 48]}, "c": GENICAM}
    devices = build(cameras=tables | {"d": GENICAM | {"serial": "SN_InterfaceA_1"}})
    devices.open(soon())
    assert "SN_InterfaceB_0" in [listing.serial for listing in devices.cameras["c"].search(soon())]
    shapes = [camera.grab(Exposure(), soon()).shape for camera in devices.cameras.values()]
    devices.close()
    assert shapes == [(1040, 1024), (48, 64), (512, 512), (572, 768, 3)]


def test_a_20_megapixel_frame_is_not_copied_in_the_station():
    size = {"WidthMax": 5472, "HeightMax": 4096, "Width": 5472, "Height": 3648}
    camera = build(cameras={"top": PYLON | {"features": size}}).cameras["top"]
    camera.open(soon())
    tracemalloc.start()
    frame = camera.grab(Exposure(), soon())
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    camera.close()
    assert frame.shape == (3648, 5472) and not frame.flags.owndata
    assert peak_bytes < frame.nbytes / 20


@pytest.mark.parametrize("table", [PYLON, pytest.param(GENICAM, marks=needs_tlsimu)], ids=["pylon", "genicam"])
def test_memory_is_flat_over_2000_grabs(table):
    camera = build(cameras={"top": table | {"region": [0, 0, 256, 256]}}).cameras["top"]

    def use_after(grabs):
        for _ in range(grabs):
            camera.grab(Exposure(), soon())
        return resident_mb(), resident_mb(camera.pid), len(list(Path(f"/proc/{camera.pid}/fd").iterdir()))

    before, after = use_after(50), use_after(2000)
    camera.close()
    assert after == pytest.approx(before, abs=3)  # the frames come to 131 MB

"""A real station under its watchdog, with a socket in systemd's place."""

import faulthandler
import json
import socket
import sys
import threading
import uuid
from contextlib import suppress

import pytest

from drivers.protocols import Fault
from imaging.clock import ManualClock
from imaging.errors import StationError
from station.watchdog import HUNG_S, TURN_S, Systemd, watch
from tests.station.cells import commissioned, edit_recipe, running, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs abstract sockets")


def test_an_alarm_is_alive_but_a_hung_worker_starves_the_watchdog_and_ends_the_station(tmp_path, monkeypatch):
    monkeypatch.setattr(faulthandler, "dump_traceback_later", lambda *_, **__: None)  # it would end the tests
    edit_recipe(commissioned(tmp_path), "lcm", deadline_s=3)
    name, cable, heard = uuid.uuid4().hex, threading.Event(), []

    def stuck_in_the_sdk(*_):
        cable.wait()

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, running(tmp_path) as live:
        systemd.bind(f"\0{name}")
        light = live.devices.lights["dome"]

        class Story(ManualClock):
            def sleep(self, seconds):
                super().sleep(seconds)
                with suppress(BlockingIOError):
                    heard.append(systemd.recv(999, socket.MSG_DONTWAIT).decode())
                if self.time_s == 2 * TURN_S:
                    light.fault = Fault.SILENT
                    live.plc.request()
                    wait_for(lambda: live.station.alive)
                if self.time_s == 3 * TURN_S:
                    light.fault, live.devices.cameras["top"].grab = None, stuck_in_the_sdk
                    live.plc.request(3)
                    live.plc.request()
                    wait_for(lambda: not live.station.alive)

        with pytest.raises(StationError, match="exits to be started again"):
            watch(live.station, Systemd(f"@{name}"), clock := Story())
        heard.append(systemd.recv(999).decode())
        cable.set()

    assert heard == [
        "READY=1\nSTATUS=ready, recipe 1, simulated",
        "WATCHDOG=1\nSTATUS=ready, recipe 1, simulated",
        "WATCHDOG=1\nSTATUS=error, recipe 1, simulated, alarm 221 light_silent",
        "STOPPING=1",
    ]
    assert clock.time_s == 2 * TURN_S + HUNG_S
    lines = map(json.loads, (tmp_path / "logs/station.jsonl").read_text().splitlines())
    assert any(line.get("event") == "hung" and "stuck_in_the_sdk" in "".join(line["stack"]) for line in lines)

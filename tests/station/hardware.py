"""`station run` in a process of its own, with pylon's emulator for a camera and fakes on pseudo-terminals."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import tomlkit

from drivers.sim.cell import SimCell, feeding_cell
from drivers.sim.part import feed
from imaging.files import write_image
from station.control.codes import Command
from station.demo.lcm import calibrate, write_recipe
from station.demo.plc import SimPlc
from tests.drivers.camera import troubled
from tests.drivers.camera.emulators import PYLON, showing
from tests.drivers.light.fakes import Opt
from tests.drivers.stage.fakes import Leadshine
from tests.drivers.wires import Pty, until

STATION = [sys.executable, "-c", "from station.cli.main import main; main()"]
VIEW = {"exposure_us": 2000, "lights": {"dome": 0.8}, "stage_deg": 90}
REPLY_S = 1.0


@dataclass
class Line:
    folder: Path
    cell: SimCell
    light: Pty
    stage: Pty

    @property
    def config(self):
        return self.folder / "station.toml"

    @property
    def environment(self):
        return os.environ | {"PYTHONPATH": os.pathsep.join([str(self.folder), str(Path(__file__).parents[2])])}

    def command(self, *words):
        command = [*STATION, *map(str, words), "--config", self.config]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True)

    def rows(self, *words):
        return [json.loads(row) for row in self.command(*words, "--format", "jsonl").stdout.splitlines()]

    def commission(self):
        """Recipe 1 is patient. Recipe 2 is the same with a short deadline."""
        write_recipe(self.folder / "recipes" / "lcm", self.cell, deadline_s=120, views={"main": VIEW})
        write_recipe(self.folder / "recipes" / "hasty", self.cell, id=2, deadline_s=3)
        calibrate(self.cell, PYLON["serial"]).save(self.folder / "calibration.json")


@contextmanager
def wired_line(folder, size, camera_driver="pylon"):
    cell = feeding_cell(size, seed=3)
    cell.part = next(feed(cell.optics, 3, faults=False))
    write_image(folder / "part.png", cell.photograph())
    troubled.install(folder)
    camera = PYLON | {"driver": camera_driver, "features": showing(folder / "part.png", *size)}
    with Pty(Opt(), folder / "light") as light, Pty(Leadshine(), folder / "stage") as stage:
        wiring = {
            "format": 1,
            "calibration": "calibration.json",
            "plc": {"port": 0},
            "cameras": {"top": camera | ({"cue": str(folder / "cue")} if camera_driver == "troubled" else {})},
            "lights": {"dome": {"driver": "opt", "timeout_s": REPLY_S, **light.table}},
            "stage": {"driver": "leadshine", "timeout_s": REPLY_S, **stage.table},
        }
        line = Line(folder, cell, light, stage)
        line.config.write_text(tomlkit.dumps(wiring))
        yield line


@dataclass
class Running:
    process: subprocess.Popen
    plc: SimPlc
    log: Path

    @property
    def camera_pid(self):
        children = psutil.Process(self.process.pid).children()
        return max(child.pid for child in children if "station.hmi" not in child.cmdline())

    def home(self):
        return self.plc.request(Command.HOME)


@contextmanager
def station_run(line):
    log = line.folder / "log"
    with ExitStack() as stack:
        output = stack.enter_context(log.open("w"))
        command = [*STATION, "run", "--config", line.config]
        process = stack.enter_context(subprocess.Popen(command, env=line.environment, stdout=output, stderr=output))
        stack.callback(process.kill)

        def port():
            assert process.poll() is None, log.read_text()
            return re.search(r"The station runs.*?127\.0\.0\.1\D+(\d+)", log.read_text())

        yield Running(process, stack.enter_context(SimPlc(int(until(port, 300)[1]))), log)

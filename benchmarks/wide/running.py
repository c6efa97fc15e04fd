"""A real `station run` on a folder camera, as a PLC and the web interface's clients see it."""

import time
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import tomlkit

from benchmarks.cycle import peak_mb
from benchmarks.exact_cell import Cell
from benchmarks.timing import elapsed_ms, median_ms
from benchmarks.wide.inputs import RECIPES, RECORDS, Inputs
from benchmarks.wide.locating import CYCLES
from benchmarks.wide.rows import PATIENCE_S, Way, command_ms, row, typical_ms
from calibration.fit import fit_robot
from drivers.sim.optics import Optics
from station.control.codes import Command
from station.hmi.editor.trials import Subject, try_out
from station.hmi.users import Users
from station.link.roles import Role
from station.pipeline.result import Verdict
from station.plc.registers import Reg
from station.records.query import Filter
from station.records.reader import Records
from station.records.record import Images
from tests.hmi import bench

JOBS = CYCLES | {"detection": "YOLOv8n, tiled", "classifier": "every patch of the frame"}
REPEATS = 5


@dataclass
class Line:
    inputs: Inputs
    station: bench.Running
    ready_ms: float
    serving_ms: float
    peak_mb: float

    def select(self, feature: str) -> None:
        """That recipe, with its scene before the camera."""
        self.inputs.recipe(feature)
        (shown := self.inputs.folder / "shown").unlink()
        shown.symlink_to(self.inputs.scene(RECIPES[feature][1]))
        with self.station.plc() as plc:
            assert plc.request(Command.SELECT, RECIPES[feature][0])[Reg.VERDICT] == Verdict.DONE

    def settle(self) -> None:
        """So that writing one row's images does not slow the next row."""
        with Records(self.station.data) as records:
            bench.until(lambda: all(record.images is not Images.PENDING for record in records.page()))


@cache
def line(inputs: Inputs) -> Line:
    cell, data = Cell(Optics(inputs.part.size, aim=Cell.home)), inputs.records("data")
    fit_robot(cell.survey(np.random.default_rng(inputs.seed)), cell.setup).save(inputs.folder / "calibration.json")
    Users(data).add("operator", Role.OPERATOR, bench.PASSWORD, by="station")
    (inputs.folder / "shown").symlink_to(inputs.scene("glare"))  # the camera lists its files once, so it needs them all
    wiring = {"format": 1, "recipes": str(inputs.recipe("locate").parent), "calibration": "calibration.json"}
    wiring |= {"data": "data", "plc": {"port": 0}, "hmi": {"port": 0}, "records": {"max_image_gb": 2}}
    wiring["cameras"] = {"top": {"driver": "folder", "path": "shown", "serial": cell.setup.camera_serial}}
    (config := inputs.folder / "station.toml").write_text(tomlkit.dumps(wiring))
    began_s = time.perf_counter()
    station = bench.Running(["run", "--config", config], data, low_priority=True)
    inputs.running.callback(station.stop)
    station.said("The station runs")
    ready_ms = 1e3 * (time.perf_counter() - began_s)
    station.__enter__()
    return Line(inputs, station, ready_ms, 1e3 * (time.perf_counter() - began_s), peak_mb(station.process.pid))


row("start-up", Way.MODBUS, "run, until it is ready")(lambda inputs: line(inputs).ready_ms)
row("start-up", Way.MODBUS, "its peak memory by then, in MB")(lambda inputs: line(inputs).peak_mb)
row("start-up", Way.HMI, "run, until the HMI answers")(lambda inputs: line(inputs).serving_ms)


def request(inputs: Inputs, feature: str, way: Way) -> float:
    """From the request to its answer, which takes in reading the frame's file and committing the record."""
    (running := line(inputs)).select(feature)
    api = running.station.api("operator") if way is Way.HMI else None
    with running.station.plc() as plc:

        def trigger() -> None:
            verdict = api.post("/api/trigger").json()["verdict"] if api else Verdict(plc.request()[Reg.VERDICT]).word
            assert verdict == "pass" or (verdict == "fail" and feature not in CYCLES), running.station.log.read_text()

        taken_ms = median_ms(trigger, REPEATS, PATIENCE_S)
    running.settle()
    return taken_ms


for name, what in JOBS.items():
    for each in (Way.MODBUS, Way.HMI):
        row(name, each, what)(partial(request, feature=name, way=each))


@row("teach", Way.HMI, "the editor's first trial, less the browser")
def first_trial(inputs: Inputs) -> float:
    folder = inputs.recipe("locate")
    return elapsed_ms(partial(try_out, Subject(folder, (folder / "recipe.toml").read_text(), None), None))


def fetch(inputs: Inputs, path: str) -> float:
    api = line(inputs).station.api()
    return typical_ms(lambda: api.get(path).raise_for_status())


row("records", Way.HMI, f"the history page, of {RECORDS:,}")(partial(fetch, path="/history"))
row("export", Way.HMI, f"1,000 results of {RECORDS:,}, as JSON")(partial(fetch, path="/api/results?limit=1000"))


def _stored(inputs: Inputs) -> int:
    (running := line(inputs)).select("locate")
    with running.station.plc() as plc:
        plc.request()
    running.settle()
    with Records(running.station.data) as records:
        return records.page(Filter(with_frames=True), 1)[0].id


@row("export", Way.HMI, "a record's evidence bundle")
def bundle(inputs: Inputs) -> float:
    return fetch(inputs, f"/history/{_stored(inputs)}/evidence.zip")


@row("replay", Way.COMMAND, "a stored cycle")
def replay_stored(inputs: Inputs) -> float:
    return command_ms("replay", "--records", "--check", "--record", _stored(inputs), "--data", inputs.records("data"))

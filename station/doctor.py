"""Try everything that a wiring names, and say what is wrong with each and what to try."""

import errno
import socket
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import NamedTuple

import filelock
import serial

from calibration import Calibration
from drivers.camera.brightness import brightness
from drivers.ports import PORT_ERRORS, explain
from drivers.protocols import Device, Exposure, SelfChecking
from drivers.robot.client import ModbusRobot
from drivers.wiring import STAGE_NAME, Devices
from imaging.clock import Deadline
from imaging.errors import InputError, StationError
from imaging.files import replacing
from station.control.library import find_recipes
from station.control.rig import Rig
from station.pipeline.job import Job
from station.records.changes import Changes
from station.records.folder import DataFolder
from station.records.revisions import Revisions
from station.wiring import Wiring

PATIENCE_S = 60.0
DARK_MEAN = 0.02
MOSTLY_CLIPPED = 0.5


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAULT = "fault"


@dataclass(frozen=True)
class Finding:
    status: Health
    item: str
    detail: str


class Remark(NamedTuple):
    detail: str
    warning: str = ""


def examine(wiring: Wiring, devices: Devices) -> Iterator[Finding]:
    """One fault does not hide the next. Lights are on while the cameras are tried, and off afterwards."""
    doctor = _Doctor(wiring, devices)
    yield _tried("plc", doctor.plc)
    if doctor.port_is_taken or doctor.data_is_taken():
        yield Finding(Health.WARNING, "devices", "Not tried, as a station seems to be running. Stop it first.")
    else:
        try:
            yield from doctor.devices()
        finally:
            devices.close()
    yield _tried("data", doctor.data)
    yield _tried("calibration", doctor.calibration)
    try:
        folders = find_recipes(wiring.recipes_path)
    except StationError as error:
        yield Finding(Health.FAULT, "recipes", str(error))
        return
    for recipe_id, folder in folders.items():
        yield _tried(f"recipe {recipe_id}", partial(doctor.recipe, folder))


def _tried(item: str, attempt: Callable[[], Remark]) -> Finding:
    try:
        detail, warning = attempt()
    except StationError as error:
        return Finding(Health.FAULT, item, " ".join(str(error).splitlines()))
    return Finding(Health.WARNING, item, f"{detail}. {warning}") if warning else Finding(Health.OK, item, detail)


class _Doctor:
    def __init__(self, wiring: Wiring, devices: Devices) -> None:
        self._wiring, self._devices = wiring, devices
        self._calibration: Calibration | None = None
        self._frame_sizes: dict[object, tuple[int, ...]] = {}
        self.port_is_taken = False

    def data_is_taken(self) -> bool:
        lock = DataFolder(self._wiring.data_path).lock
        with suppress(OSError):  # a folder that cannot be written is a finding of its own
            try:
                with filelock.FileLock(lock, timeout=0) if lock.exists() else nullcontext():
                    pass
            except filelock.Timeout:
                return True
        return False

    def plc(self) -> Remark:
        plc = self._wiring.plc
        place = plc.rtu.port if plc.rtu else f"{plc.host}:{plc.port}"
        try:
            if plc.rtu:
                serial.Serial(plc.rtu.port, plc.rtu.baud, exclusive=True).close()
            else:
                family = socket.AF_INET6 if plc.host.version == 6 else socket.AF_INET
                socket.create_server((str(plc.host), plc.port), family=family).close()
        except PORT_ERRORS as error:
            if isinstance(error, PermissionError) and plc.port < 1024:
                return Remark(f"This user may not serve {place}", "The systemd unit gives the station that right.")
            self.port_is_taken = getattr(error, "errno", None) in (errno.EADDRINUSE, errno.EAGAIN, errno.EBUSY)
            raise InputError(f"Modbus cannot be served on {place}: {explain(error)}") from None
        return Remark(f"Modbus can be served on {place}")

    def devices(self) -> Iterator[Finding]:
        if stage := self._devices.stage:
            yield _tried(STAGE_NAME, lambda: Remark(self._described(STAGE_NAME, stage)))
        for name in self._devices.lights:
            yield _tried(f"lights.{name}", partial(self._light, name))
        for name in self._devices.cameras:
            yield _tried(f"cameras.{name}", partial(self._camera, name))
        if self._wiring.robot:
            yield _tried("robot", partial(self._robot, ModbusRobot(self._wiring.robot)))

    def data(self) -> Remark:
        trial = self._wiring.data_path / "doctor.tmp"
        with replacing(trial) as draft:
            draft.touch()
        trial.unlink()
        return Remark(f"{self._wiring.data_path} can be written")

    def calibration(self) -> Remark:
        path = self._wiring.calibration_path
        if path is None or not path.exists():
            problem = f"{path} does not exist" if path else "None is wired"
            return Remark(
                problem, "A PLC gets no pose without one, though it can inspect. See `station calibrate robot`."
            )
        # A copy that knows no file, as a trial cycle must not count as the calibration's first use.
        self._calibration = Calibration.from_json(Calibration.load(path).to_json())
        return Remark(f"{path.name}, {self._calibration.rms_mm:.4f} mm rms")

    def recipe(self, folder: Path) -> Remark:
        job, rig = Job.load(folder, self._calibration), Rig(self._devices)
        rig.check(job.recipe)
        for name in job.recipe.view_names:
            view, taught = job.recipe.view(name), job.frame_size(name)
            size = self._frame_sizes.get(id(rig.camera(view)), taught)
            if taught and size and size != taught:
                raise InputError(
                    f'The reference of view "{name}" in {folder} is {taught[0]} x {taught[1]}, '
                    f"but the camera gives {size[0]} x {size[1]}. "
                    "Correct the camera's region, or take the reference again."
                )
            if self._wiring.stage and view.stage_deg is not None:
                low, high = self._wiring.stage.travel_deg
                if not low <= view.stage_deg <= high:
                    raise InputError(
                        f'View "{name}" in {folder} is outside the stage\'s travel_deg. Change one of them.'
                    )
        models = [f"{kind} on {provider}" for kind, provider in job.providers.items()]
        work = [f"{len(job.levels)} levels taught"] if job.levels else []
        work += [f"{len(job.inspector.views)} views inspected"] if job.inspector else []
        detail = ", ".join([f'"{job.recipe.name}"', *work, *models])
        if not (data := DataFolder(self._wiring.data_path)).changes.exists():
            return Remark(detail)
        with Changes(data, write=False) as changes:
            return Remark(detail, Revisions(changes).remark(folder) or "")

    def _light(self, name: str) -> Remark:
        light = self._devices.lights[name]
        light.open(Deadline.after(PATIENCE_S))
        light.set_level(self._wiring.lights[name].level, Deadline.after(PATIENCE_S))
        return Remark(self._described(f"lights.{name}", light))

    def _camera(self, name: str) -> Remark:
        camera, table = self._devices.cameras[name], self._wiring.cameras[name]
        detail = self._described(f"cameras.{name}", camera)
        if camera.hardware_triggered:
            return Remark(detail, "No frame was taken, as it waits for its wire. Try `station grab`.")
        frame = camera.grab(Exposure(), Deadline.after(PATIENCE_S))
        self._frame_sizes[id(camera)], (mean, clipped) = frame.shape[1::-1], brightness(frame)
        detail += f"; a frame came at {mean:.0%} of white"
        if mean < DARK_MEAN:
            return Remark(detail, "It is nearly black. Check the lens cap, the lights and exposure_us.")
        if clipped > MOSTLY_CLIPPED:
            return Remark(detail, "It is mostly clipped. Lower exposure_us or the lights.")
        if table.exposure_us is None and table.driver in ("genicam", "pylon"):
            return Remark(detail, "Set exposure_us, or frames depend on whatever last used the camera.")
        return Remark(detail)

    def _robot(self, robot: ModbusRobot) -> Remark:
        try:
            robot.open(Deadline.after(PATIENCE_S))
        finally:
            robot.close()
        return Remark("it answers, and no pose is on offer")

    def _described(self, heading: str, device: Device) -> str:
        deadline, driver = Deadline.after(PATIENCE_S), self._wiring.tables[heading].driver
        device.open(deadline)
        return f"{driver}, {device.describe(deadline)}" if isinstance(device, SelfChecking) else driver

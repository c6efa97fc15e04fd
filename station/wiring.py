"""The whole of `station.toml`."""

import re
from pathlib import Path
from typing import Self

from pydantic import model_validator

from drivers.registry import IMITATIONS
from drivers.robot.profiles import RobotSettings
from drivers.wiring import DeviceWiring, Simulator
from imaging.settings import FilePath
from station.control.calibrator import CalibratorSettings
from station.link.settings import HmiSettings
from station.plc.settings import PlcSettings
from station.records.settings import RecordSettings

_THIS_COMPUTER = re.compile(r"localhost|::1|127(\.\d+){3}", re.IGNORECASE)


class Wiring(DeviceWiring):
    recipes: FilePath = Path("recipes")
    """One recipe's folder, or a folder of them."""
    calibration: FilePath | None = None
    """The calibration's file. Without one, a PLC that asks for a pose gets verdict 4."""
    data: FilePath = Path("station-data")
    """The folder for records, revisions, users, the last request id and the active recipe."""
    records: RecordSettings = RecordSettings()
    """How long records and images are kept."""
    plc: PlcSettings = PlcSettings()
    """The Modbus server."""
    hmi: HmiSettings = HmiSettings()
    """The web interface and the JSON API."""
    robot: RobotSettings | None = None
    """A robot's own Modbus server, to write poses to."""
    calibrate: CalibratorSettings = CalibratorSettings()
    """Automatic calibration."""

    @model_validator(mode="after")
    def _no_made_up_pose_for_a_real_robot(self) -> Self:
        """A PLC can read in register 106 that the station is simulated. A robot is sent the pose alone."""
        pretend = next((name for name, camera in self.cameras.items() if camera.driver in IMITATIONS), None)
        if pretend and self.robot and not _THIS_COMPUTER.fullmatch(self.robot.host):
            raise ValueError(
                f'camera "{pretend}" shows no real part, so its poses cannot go to the robot at {self.robot.host}. '
                "Wire the real camera first, or reach a robot's simulator at 127.0.0.1."
            )
        return self

    @property
    def recipes_path(self) -> Path:
        return self.folder / self.recipes

    @property
    def calibration_path(self) -> Path | None:
        return None if self.calibration is None else self.folder / self.calibration

    @property
    def data_path(self) -> Path:
        return self.folder / self.data

    def simulator(self) -> Simulator | None:
        """The demo's cell, if any device is wired as "sim"."""
        if not self.simulated:
            return None
        from drivers.sim.cell import feeding_cell  # loads numba, which a real station's commands can do without
        from drivers.sim.devices import CellSimulator

        return CellSimulator(feeding_cell())

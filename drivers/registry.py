"""From a table's `driver` to the class that reads it. A driver is imported only when a table names it."""

import difflib
from dataclasses import dataclass
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

from drivers.settings import CameraSettings, DeviceSettings, LightSettings, StageSettings

SIM = "sim"
IMITATIONS = (SIM, "folder")  # drivers that stand in for a real device


@dataclass(frozen=True)
class Kind:
    base: type[DeviceSettings]
    entry_point_group: str
    built_in: dict[str, str]

    def read(self, table: Any) -> DeviceSettings:
        if isinstance(table, self.base):
            return table
        if not isinstance(table, dict):
            raise ValueError("must be a table of its own, such as [cameras.top], [lights.dome] or [stage].")
        driver = table.get("driver")
        if not isinstance(driver, str):
            raise ValueError(f'needs a line driver = "...", with one of: {", ".join(self._drivers())}.')
        driver = driver.strip().lower()
        return self.settings_class(driver).model_validate(table | {"driver": driver})

    def _drivers(self) -> dict[str, str]:
        added = {point.name.lower(): point.value for point in entry_points(group=self.entry_point_group)}
        return dict(sorted((added | self.built_in | {SIM: ""}).items()))

    def settings_class(self, driver: str) -> type[DeviceSettings]:
        if driver == SIM:
            return self.base
        drivers = self.built_in if driver in self.built_in else self._drivers()
        if driver not in drivers:
            guess = "".join(f'Did you mean "{close}"? ' for close in difflib.get_close_matches(driver, drivers, n=1))
            raise ValueError(f'there is no driver "{driver}". {guess}The drivers are: {", ".join(drivers)}.')
        try:
            found = resolve_name(drivers[driver])
        except Exception as error:  # another party's code, which can fail in any way
            raise ValueError(f'driver "{driver}" does not load ({error}). Install its package again.') from error
        if not (isinstance(found, type) and issubclass(found, self.base)):
            raise ValueError(f'driver "{driver}" is not a subclass of {self.base.__name__}. Tell its author.')
        return found


CAMERAS = Kind(
    CameraSettings,
    "station.cameras",
    {
        "folder": "drivers.camera.folder:FolderSettings",
        "genicam": "drivers.camera.genicam:GenicamSettings",
        "pylon": "drivers.camera.pylon:PylonSettings",
    },
)
LIGHTS = Kind(
    LightSettings,
    "station.lights",
    {
        "ccs": "drivers.light.ccs:CcsSettings",
        "gardasoft": "drivers.light.gardasoft:GardasoftSettings",
        "opt": "drivers.light.opt:OptSettings",
        "sa": "drivers.light.sa:SaSettings",
    },
)
STAGES = Kind(
    StageSettings,
    "station.stages",
    {
        "ell14": "drivers.stage.ell14:Ell14Settings",
        "leadshine": "drivers.stage.leadshine:LeadshineSettings",
        "zaber": "drivers.stage.zaber:ZaberSettings",
    },
)

"""The device tables of `station.toml`, and the devices that they describe."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, Protocol, Self

from pydantic import Field, PlainValidator, PrivateAttr, SerializeAsAny, model_validator

from drivers.line import Lines, LineSettings, Trace
from drivers.protocols import Camera, Device, Light, Stage
from drivers.registry import CAMERAS, IMITATIONS, LIGHTS, SIM, STAGES
from drivers.settings import CameraSettings, DeviceSettings, LightSettings, Site, StageSettings
from imaging.clock import Deadline
from imaging.settings import Settings

MAX_CAMERAS = 16
MAX_LIGHTS = 64
STAGE_NAME = "stage"

CameraTable = Annotated[SerializeAsAny[CameraSettings], PlainValidator(CAMERAS.read)]
LightTable = Annotated[SerializeAsAny[LightSettings], PlainValidator(LIGHTS.read)]
StageTable = Annotated[SerializeAsAny[StageSettings], PlainValidator(STAGES.read)]


class DeviceWiring(Settings):
    format: Literal[1]
    """The version of this file's format."""
    cameras: Annotated[dict[str, CameraTable], Field(max_length=MAX_CAMERAS)] = Field(default_factory=dict)
    """By name."""
    lights: Annotated[dict[str, LightTable], Field(max_length=MAX_LIGHTS)] = Field(default_factory=dict)
    """By name."""
    stage: StageTable | None = None
    """A rotary stage."""
    _folder: Path = PrivateAttr(Path())

    @classmethod
    def load(cls, path: Path) -> Self:
        wiring = super().load(path)
        wiring._folder = path.absolute().parent
        return wiring

    @property
    def folder(self) -> Path:
        """Where relative paths in the file start."""
        return self._folder

    @property
    def tables(self) -> dict[str, DeviceSettings]:
        """Every device's table, by its heading."""
        return {
            **{f"cameras.{name}": table for name, table in self.cameras.items()},
            **{f"lights.{name}": table for name, table in self.lights.items()},
            **({STAGE_NAME: self.stage} if self.stage else {}),
        }

    @property
    def simulated(self) -> bool:
        return any(table.driver == SIM for table in self.tables.values())

    @property
    def imitated(self) -> bool:
        """Something stands in for a real device, so results are not of a real part."""
        return any(table.driver in IMITATIONS for table in self.tables.values())

    @model_validator(mode="after")
    def _nothing_wired_twice(self) -> Self:
        owners: dict[tuple[object, ...], str] = {}
        speeds: dict[str, tuple[str, int]] = {}
        for heading, table in self.tables.items():
            if isinstance(table, LineSettings):
                first, baud = speeds.setdefault(table.place, (heading, table.baud))
                if baud != table.baud:
                    raise ValueError(f"{first} and {heading} share {table.place} at different speeds. Set one baud.")
                key = "channel"
                identity: tuple[object, ...] = (table.place, table.driver, getattr(table, key, None))
            else:
                key = "serial"
                identity = (getattr(table, key, None),)
            if identity[-1] is not None and (first := owners.setdefault(identity, heading)) != heading:
                raise ValueError(f"{first} and {heading} have the same {key}, {identity[-1]}. Change or remove one.")
        return self


class Simulator(Protocol):
    """Supplies the devices whose driver is "sim"."""

    def camera(self, name: str, settings: CameraSettings) -> Camera: ...

    def light(self, name: str, settings: LightSettings) -> Light: ...

    def stage(self, name: str, settings: StageSettings) -> Stage: ...


@dataclass(frozen=True)
class Devices:
    """Building them touches no hardware."""

    cameras: dict[str, Camera] = field(default_factory=dict)
    lights: dict[str, Light] = field(default_factory=dict)
    stage: Stage | None = None

    @classmethod
    def build(cls, wiring: DeviceWiring, simulator: Simulator | None = None, trace: Trace | None = None) -> Self:
        site = Site(wiring.folder, Lines(trace))
        cameras = {
            name: simulator.camera(name, table) if simulator and table.driver == SIM else table.build(name, site)
            for name, table in wiring.cameras.items()
        }
        lights = {
            name: simulator.light(name, table) if simulator and table.driver == SIM else table.build(name, site)
            for name, table in wiring.lights.items()
        }
        if wiring.stage is None:
            return cls(cameras, lights)
        if simulator and wiring.stage.driver == SIM:
            return cls(cameras, lights, simulator.stage(STAGE_NAME, wiring.stage))
        return cls(cameras, lights, wiring.stage.build(STAGE_NAME, site))

    def __iter__(self) -> Iterator[Device]:
        """What can move comes first, so that it is the first to be stopped."""
        yield from [self.stage] if self.stage else []
        yield from self.lights.values()
        yield from self.cameras.values()

    def open(self, deadline: Deadline) -> None:
        """Connect whatever is not connected, and check it. Raises the first fault."""
        for device in self:
            device.open(deadline)

    def close(self) -> None:
        for device in self:
            device.close()

"""The keys that every driver of a kind shares. A driver subclasses one of these, and says how to build itself."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from drivers.line import Lines
from drivers.protocols import Camera, Light, Stage
from imaging.errors import InputError
from imaging.settings import Settings

Seconds = Annotated[float, Field(ge=0, le=600)]


@dataclass(frozen=True)
class Site:
    """What the devices of one station share."""

    folder: Path = Path()  # relative paths in the wiring start here
    lines: Lines = field(default_factory=Lines)


class DeviceSettings(Settings):
    """Used as it is, a table of a simulated device."""

    driver: str
    """What the device is. `"sim"` takes only the keys that are for all drivers."""

    def _no_simulator(self, name: str) -> InputError:
        return InputError(f'"{name}" is simulated, so it exists only inside a running station. Use `station run`.')


class CameraSettings(DeviceSettings):
    exposure_us: Annotated[float, Field(gt=0)] | None = None
    """For a view that names none. Set it: by default a camera keeps whatever its last user left."""
    gain_db: float | None = None
    """Likewise."""
    trigger: Literal["software", "hardware"] = "software"
    """What starts a frame: the station, or a wire."""

    def build(self, name: str, site: Site) -> Camera:
        raise self._no_simulator(name)


class LightSettings(DeviceSettings):
    level: Annotated[float, Field(ge=0, le=1)] = 1.0
    """For a view that does not name this light."""
    settle_s: Seconds = 0.02
    """The wait after a change of level."""

    def build(self, name: str, site: Site) -> Light:
        raise self._no_simulator(name)


class StageSettings(DeviceSettings):
    travel_deg: tuple[float, float] = (-360.0, 360.0)
    """A target outside it is refused."""
    tolerance_deg: Annotated[float, Field(gt=0)] = 0.1
    """How near its target a move must end."""
    settle_s: Seconds = 0.05
    """The wait after a move, before the position is checked."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.travel_deg[0] >= self.travel_deg[1]:
            raise ValueError("travel_deg is [lowest, highest]. Give the smaller angle first.")
        return self

    def build(self, name: str, site: Site) -> Stage:
        raise self._no_simulator(name)

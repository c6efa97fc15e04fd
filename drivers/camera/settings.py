"""The keys of a GenICam camera, whichever SDK reaches it."""

from abc import abstractmethod
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, StringConstraints

from drivers.camera.nodes import Value
from drivers.camera.sdk import Sdk
from drivers.protocols import Camera
from drivers.settings import CameraSettings, Site

Offset = Annotated[int, Field(ge=0)]
Size = Annotated[int, Field(gt=0)]
# A list of tables lets a feature appear more than once, as a selector must.
Features = Annotated[tuple[dict[str, Value], ...], BeforeValidator(lambda it: [it] if isinstance(it, dict) else it)]


class SdkCameraSettings(CameraSettings):
    serial: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), Field(coerce_numbers_to_str=True)]
    """`station cameras` lists them."""
    pixel_format: str | None = None
    """Such as `"Mono8"`, `"Mono12Packed"` or `"BayerRG8"`. By default the camera's own."""
    region: tuple[Offset, Offset, Size, Size] | None = None
    """`[x, y, width, height]` on the sensor. By default the camera's own."""
    trigger_line: str | None = None
    """Such as `"Line0"`. By default the camera's lowest."""
    discard_frames: Annotated[int, Field(ge=0, le=4)] = 1
    """Frames thrown away after a change of exposure or gain, since some sensors apply it a frame late. 0 saves a
    frame's time on each bracket, once you know that yours does not."""
    features: Features = ()
    """Further GenICam features, set in the order written."""

    @abstractmethod
    def load_sdk(self, folder: Path) -> Sdk:
        """Runs in the camera's process, so import the SDK here."""

    def environment(self, folder: Path) -> dict[str, str]:
        """Variables that the SDK needs before its process starts."""
        return {}

    def build(self, name: str, site: Site) -> Camera:
        from drivers.camera.isolated import IsolatedCamera  # which imports this module

        return IsolatedCamera(name, self, site.folder)

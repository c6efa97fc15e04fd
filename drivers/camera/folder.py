"""Image files that stand in for a camera, to try a PLC program or a recipe before the camera is there."""

from pathlib import Path

from drivers.protocols import DeviceError, Exposure, Fault, out_of_time
from drivers.settings import CameraSettings, Site
from imaging.clock import Deadline
from imaging.errors import InputError
from imaging.files import is_image_name, read_image
from imaging.names import natural_key, split_exposure
from imaging.pixels import Image
from imaging.settings import FileName


class FolderSettings(CameraSettings):
    path: FileName
    """A folder of images, or one image."""
    serial: str | None = None
    """It only names the camera to a calibration."""

    def build(self, name: str, site: Site) -> "FolderCamera":
        return FolderCamera(name, self, site.folder / self.path)


class FolderCamera:
    """Serves the files in replay's order, round and round. `p7@-2ev.png` is served as a bracket of `p7.png`."""

    def __init__(self, name: str, settings: FolderSettings, path: Path) -> None:
        self._name, self._path = name, path
        self.serial = settings.serial or "folder"
        self.hardware_triggered = settings.trigger == "hardware"
        self._parts: list[Path] = []
        self._brackets: dict[tuple[str, float], Path] = {}
        self._served = 0

    def open(self, deadline: Deadline) -> None:
        try:
            files = [self._path] if self._path.is_file() else sorted(self._path.iterdir(), key=natural_key)
        except OSError as error:
            raise self._error(Fault.UNPLUGGED, f"cannot read {self._path}: {error.strerror}. Check path.") from None
        images = [file for file in files if is_image_name(file)]
        self._parts = [file for file in images if "@" not in file.stem]
        self._brackets = {bracket: file for file in images if (bracket := split_exposure(file.stem))}
        if not self._parts:
            raise self._error(Fault.UNPLUGGED, f"has no images in {self._path}. Add PNG, BMP, TIFF or JPEG files.")

    def describe(self, deadline: Deadline) -> str:
        return f"{len(self._parts)} images in {self._path}"

    def grab(self, exposure: Exposure, deadline: Deadline) -> Image:
        if deadline.expired:
            raise out_of_time("camera", self._name)
        if not self._parts:
            self.open(deadline)
        self._served += not exposure.ev
        part = self._parts[max(0, self._served - 1) % len(self._parts)]
        if (file := self._brackets.get((part.stem, exposure.ev)) if exposure.ev else part) is None:
            raise self._error(Fault.REFUSED, f"has no image {part.stem}@{exposure.ev:+g}ev{part.suffix}.")
        try:
            return read_image(file, colour=True)
        except InputError as error:
            self._parts = []
            raise self._error(Fault.BAD_FRAME, f"has a bad file. {error}") from None

    def close(self) -> None:
        self._parts = []

    def _error(self, fault: Fault, problem: str) -> DeviceError:
        return DeviceError("camera", self._name, fault, problem)

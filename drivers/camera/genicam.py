"""Any GenICam camera, through harvesters and its maker's GenTL producer."""

import ctypes
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from drivers.camera import hikrobot
from drivers.camera.nodes import Nodes
from drivers.camera.producers import find_producers, producer_environment
from drivers.camera.sdk import CameraBusyError, CameraError, Listing, RawFrame, Sdk, summary
from drivers.camera.settings import SdkCameraSettings
from drivers.protocols import Fault
from imaging.clock import Deadline
from imaging.settings import FileName

POLL_MS = 20  # how long the producer waits in one go; a frame ends the wait at once


class GenicamSettings(SdkCameraSettings):
    producer: FileName | None = None
    """A `.cti` file: a path, or a name to look for in `GENICAM_GENTL64_PATH`. By default Hikrobot's."""
    description_file: FileName | None = None
    """A GenICam XML file to use in place of the camera's own."""

    def load_sdk(self, folder: Path) -> Sdk:
        description = folder / self.description_file if self.description_file else None
        return GenicamSdk(find_producers(self.producer, folder), description)

    def environment(self, folder: Path) -> dict[str, str]:
        return producer_environment(find_producers(self.producer, folder)[0])


class GenicamSdk:
    nodes: Nodes
    acquirer: Any

    def __init__(self, producers: list[Path], description: Path | None) -> None:
        from genicam import gentl
        from harvesters.core import Harvester

        hikrobot.mend(gentl)
        logging.getLogger("harvesters").setLevel(logging.CRITICAL)  # it logs tracebacks for what it has dealt with
        self._gentl, self._description, self._harvester = gentl, description, Harvester()
        for producer in producers:
            try:
                ctypes.CDLL(str(producer), winmode=0)  # harvesters would only say that it found no camera
            except OSError as error:
                problem = f"cannot load {producer}: {summary(error)}. Install the maker's 64-bit runtime."
                raise CameraError(Fault.REFUSED, problem) from error
            self._harvester.add_file(str(producer))

    def search(self) -> list[Listing]:
        self._harvester.update()  # this would end any open camera, which is one reason for a process each
        devices = self._harvester.device_info_list
        self._found = {str(device.property_dict["serial_number"]): device for device in devices}
        return [Listing(serial, summary(device.property_dict["model"])) for serial, device in self._found.items()]

    def open(self, serial: str) -> None:
        from genicam import genapi
        from harvesters.core import ParameterKey, ParameterSet

        if self._description and not self._description.is_file():
            raise CameraError(Fault.REFUSED, f"has no description_file at {self._description}. Check the path.")
        config = {
            ParameterKey.REMOTE_DEVICE_SOURCE_XML_FILE_PATH: self._description and str(self._description),
            ParameterKey.TIMEOUT_PERIOD_ON_UPDATE_EVENT_DATA_CALL: POLL_MS,
            ParameterKey.ENABLE_AUTO_CHUNK_DATA_UPDATE: False,
        }
        try:
            self.acquirer = self._harvester.create(self._found[serial], config=ParameterSet(config))
        except self._gentl.GenericException as error:
            raise CameraBusyError.because(error) from error
        node_map = self.acquirer.remote_device.node_map
        refusals = (genapi.AccessException, genapi.InvalidArgumentException, genapi.OutOfRangeException)
        self.nodes = Nodes(lambda name: getattr(node_map, name, None), refusals, camel_case=False)
        self._dropped = _watch_for_incomplete_frames(self.acquirer)

    def start(self) -> None:
        self.acquirer.start()  # not as a thread: fetching would then ignore its timeout

    def stop(self) -> None:
        self.acquirer.stop()

    def check(self) -> None:
        self.nodes.reread("Width")  # GenTL has no notice of removal, so ask the camera something

    def has_frame(self) -> bool:
        return bool(self._optional(self.acquirer.data_streams[0].module, "num_awaiting_delivery"))

    def trigger(self, timeout_s: float) -> None:
        self.nodes.execute("TriggerSoftware")

    @contextmanager
    def fetch(self, timeout_s: float) -> Iterator[RawFrame | None]:
        # harvesters' own timer follows the wall clock, and `fetch` restarts it on every incomplete frame.
        deadline, buffer = Deadline.after(timeout_s), None
        self._dropped.clear()
        while buffer is None and not deadline.expired:
            fetched = self.acquirer.try_fetch(timeout=POLL_MS / 2000, is_raw=True)
            buffer = fetched[0] if isinstance(fetched, list) else fetched
            if self._dropped:
                raise CameraError.incomplete("the producer dropped it")
        try:
            yield buffer and self._raw_frame(buffer)
        finally:
            if buffer:
                buffer.parent.queue_buffer(buffer)

    def close(self) -> None:
        self._harvester.reset()

    def _raw_frame(self, buffer: Any) -> RawFrame:
        from harvesters.util.pfnc import dict_by_ints

        start, end = self._optional(buffer, "image_offset"), self._optional(buffer, "size_filled") or None
        return RawFrame(
            memoryview(buffer.raw_buffer)[start:end],
            self._optional(buffer, "width") or self.nodes.get("Width"),
            self._optional(buffer, "height") or self.nodes.get("Height"),
            dict_by_ints.get(self._optional(buffer, "pixel_format")) or self.nodes.get("PixelFormat"),
            self._optional(buffer, "padding_x"),
        )

    def _optional(self, module: Any, fact: str) -> int:
        """0 for a fact that this producer does not give."""
        with suppress(self._gentl.GenericException):
            return int(getattr(module, fact))
        return 0


def _watch_for_incomplete_frames(acquirer: Any) -> list[object]:
    """A list that grows each time harvesters drops one, which it does in silence."""
    from harvesters.core import Callback

    dropped: list[object] = []
    watcher = Callback()
    watcher.emit = lambda context: dropped.append(context)
    acquirer.add_callback(acquirer.Events.INCOMPLETE_BUFFER, watcher)
    return dropped

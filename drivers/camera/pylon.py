"""Basler cameras, through pypylon."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from drivers.camera.nodes import Nodes
from drivers.camera.sdk import CameraBusyError, CameraError, Listing, RawFrame, Sdk, summary
from drivers.camera.settings import SdkCameraSettings
from drivers.protocols import Fault
from imaging.clock import Deadline
from imaging.extras import MissingExtraError, require

EMULATOR = "BaslerCamEmu"
BUFFERS = 3
POLL_MS = 20  # a frame ends the wait at once


class PylonSettings(SdkCameraSettings):
    device_class: str
    """`"BaslerGigE"`, `"BaslerUsb"` or the emulator, `"BaslerCamEmu"`. No other transport is searched."""

    def load_sdk(self, folder: Path) -> Sdk:
        return PylonSdk(self.device_class)

    def environment(self, folder: Path) -> dict[str, str]:
        return {"PYLON_CAMEMU": os.environ.get("PYLON_CAMEMU", "4")} if self.device_class == EMULATOR else {}


class PylonSdk:
    nodes: Nodes
    camera: Any

    def __init__(self, device_class: str) -> None:
        try:
            require("pylon", "The camera")
        except MissingExtraError as error:
            raise CameraError(Fault.REFUSED, error.problem) from None
        from harvesters.util.pfnc import dict_by_ints
        from pypylon import pylon

        self._pylon, self._format_names = pylon, dict_by_ints  # pylon's pixel types are the standard's numbers
        self._layer = pylon.TlFactory.GetInstance().CreateTl(device_class)
        if self._layer is None:
            raise CameraError(
                Fault.REFUSED, f'has an unknown device_class "{device_class}". Use BaslerGigE, BaslerUsb or {EMULATOR}.'
            )

    def search(self) -> list[Listing]:
        self._found = {device.GetSerialNumber(): device for device in self._layer.EnumerateDevices()}
        return [Listing(serial, device.GetModelName()) for serial, device in self._found.items()]

    def open(self, serial: str) -> None:
        pylon = self._pylon
        try:
            self.camera = pylon.InstantCamera(self._layer.CreateDevice(self._found[serial]))
            self.camera.Open()
        except pylon.GenericException as error:
            raise CameraBusyError.because(error) from error
        self.camera.MaxNumBuffer.Value = BUFFERS
        node_map = self.camera.GetNodeMap()

        def find(name: str) -> Any:
            node = node_map.GetNode(name)
            return None if isinstance(node, pylon.PlaceholderParameter) else node  # pylon's answer to any unknown name

        refusals = (pylon.AccessException, pylon.InvalidArgumentException, pylon.OutOfRangeException)
        self.nodes = Nodes(find, refusals, camel_case=True)

    def start(self) -> None:
        self.camera.StartGrabbing(self._pylon.GrabStrategy_OneByOne)

    def stop(self) -> None:
        self.camera.StopGrabbing()

    def check(self) -> None:
        if self.camera.IsCameraDeviceRemoved():
            raise CameraError.lost("pylon reports it removed")

    def has_frame(self) -> bool:
        return bool(self.camera.GetGrabResultWaitObject().Wait(0))

    def trigger(self, timeout_s: float) -> None:
        camera, give_up, deadline = self.camera, self._pylon.TimeoutHandling_Return, Deadline.after(timeout_s)
        while camera.CanWaitForFrameTriggerReady() and not camera.WaitForFrameTriggerReady(POLL_MS, give_up):
            if deadline.expired:
                raise CameraError(Fault.SILENT, "was not ready for a trigger. Check its exposure and deadline_s.")
        camera.ExecuteSoftwareTrigger()

    @contextmanager
    def fetch(self, timeout_s: float) -> Iterator[RawFrame | None]:
        # RetrieveResult has been seen to overstay its timeout for minutes, so it is never asked to wait.
        deadline, arrival = Deadline.after(timeout_s), self.camera.GetGrabResultWaitObject()
        while not arrival.Wait(POLL_MS) and not deadline.expired:
            self.check()
        result = self.has_frame() and self.camera.RetrieveResult(0, self._pylon.TimeoutHandling_Return)
        if not (result and result.IsValid()):
            yield None
            return
        try:
            if not result.GrabSucceeded():  # ErrorCode can be 0 all the same
                raise CameraError.incomplete(summary(result.GetErrorDescription() or "a failed buffer"))
            code = result.GetPixelType()
            name = self._format_names.get(code, hex(code))
            yield RawFrame(result.GetImageMemoryView(), result.Width, result.Height, name, result.PaddingX)
        finally:
            result.Release()

    def close(self) -> None:
        self.camera.Close()

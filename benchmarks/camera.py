"""What it costs to get a 20 MP frame from a camera's SDK to the pipeline: `python -m benchmarks.camera`.

It uses the makers' emulators, so it needs pypylon and genicam 1.5.0, and Linux to read memory.
"""

import os
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
import typer

from benchmarks.timing import elapsed_ms, median_ms
from drivers.camera.formats import PixelFormat
from drivers.camera.isolated import IsolatedCamera
from drivers.camera.sdk import RawFrame
from drivers.camera.session import Session
from drivers.protocols import Exposure
from drivers.registry import CAMERAS
from imaging.clock import Deadline
from station.cli.output import Column, Format, print_rows

WIDTH, HEIGHT = 5472, 3648
WIRE_BITS = {"Mono8": 8, "Mono12": 16, "Mono12Packed": 12, "Mono10p": 10, "BayerRG8": 8, "BayerRG12Packed": 12}
EMULATORS = {
    "pylon": {
        "serial": "0815-0000",
        "device_class": "BaslerCamEmu",
        "exposure_us": 100,
        "features": {"WidthMax": WIDTH, "Width": WIDTH, "Height": HEIGHT},
    },
    "genicam": {
        "serial": "SN_InterfaceA_0",
        "producer": str(files("genicam") / "TLSimu.cti"),
        "region": [0, 0, 4024, 3036],
    },
}


def resident_mb(pid: int | None) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def decoding(name: str, repeats: int) -> dict[str, Any]:
    """Beside harvesters' own unpacking, with the copy that its users must make. That leaves 12 bits unscaled."""
    from harvesters.util.pfnc import Dictionary

    data = np.random.default_rng(0).integers(0, 16, WIDTH * HEIGHT * WIRE_BITS[name] // 8, np.uint8)
    frame, pixel_format = RawFrame(data.data, WIDTH, HEIGHT, name), PixelFormat.named(name)
    out = np.empty(pixel_format.shape(frame), pixel_format.dtype)

    def peer() -> object:
        pixels = Dictionary.get_proxy(name).expand(data).reshape(HEIGHT, WIDTH)
        if name.startswith("Bayer"):
            return cv2.cvtColor(pixels, cv2.COLOR_BayerRGGB2BGR)
        return pixels.copy() if np.may_share_memory(pixels, data) else pixels

    ours_ms = median_ms(lambda: pixel_format.decode(frame, out), repeats)
    return {"format": name, "station_ms": ours_ms, "harvesters_ms": median_ms(peer, repeats)}


def grabbing(driver: str, grabs: int) -> dict[str, Any]:
    """Beside the same SDK used directly, in this process, with one copy out of its buffer."""
    settings: Any = CAMERAS.read({"driver": driver, **EMULATORS[driver]})
    os.environ.setdefault("PYLON_CAMEMU", "1")
    sdk = settings.load_sdk(Path())

    def peer() -> object:
        sdk.trigger(60)
        with sdk.fetch(60) as frame:
            return np.frombuffer(frame.data, np.uint8).copy()

    with closing(Session(sdk, settings)) as session:
        session.open()
        row = {"driver": driver, "sdk_alone_ms": median_ms(peer, min(grabs, 100))}
    with closing(IsolatedCamera(driver, settings, Path())) as camera:
        row["connect_s"] = elapsed_ms(lambda: camera.open(Deadline.after(60))) / 1e3

        def grab() -> object:
            return camera.grab(Exposure(), Deadline.after(60))

        median_ms(grab, 10)
        before_mb = resident_mb(os.getpid()), resident_mb(camera.pid)
        row["station_ms"] = median_ms(grab, grabs)
        row["station_grew_mb"] = resident_mb(os.getpid()) - before_mb[0]
        row["child_grew_mb"] = resident_mb(camera.pid) - before_mb[1]
        return row | {"child_mb": resident_mb(camera.pid)}


def main(grabs: Annotated[int, typer.Option(min=1, help="Frames to take from each emulator.")] = 2000) -> None:
    for rows in ([decoding(name, 7) for name in WIRE_BITS], [grabbing(driver, grabs) for driver in EMULATORS]):
        columns = [Column(key, 15) if isinstance(value, str) else Column(key, 0, 1) for key, value in rows[0].items()]
        print_rows(rows, columns, Format.TABLE)


if __name__ == "__main__":
    typer.run(main)

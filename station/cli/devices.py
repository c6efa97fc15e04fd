"""Commissioning: `station grab`, `light`, `stage`, `cameras` and `doctor`."""

import signal
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from imaging.clock import Deadline
from imaging.errors import InputError, StationError
from station.cli.output import Column, Format, FormatOption, print_rows, tell
from station.cli.wiring_options import WIRING_FILE, Config, TraceOption, load_wiring, print_trace

if TYPE_CHECKING:
    from drivers.wiring import Devices
    from station.wiring import Wiring

app = typer.Typer()

Timeout = Annotated[float, typer.Option(min=0.1, max=3600, help="Give up after this many seconds.")]
NEGATIVE_NUMBERS = {"ignore_unknown_options": True}  # or -90 would be taken for an option


@app.command()
def grab(
    out: Annotated[Path, typer.Option(help="The image file to write. PNG and TIFF keep every bit.")],
    config: Config = WIRING_FILE,
    camera: Annotated[str | None, typer.Option(help="Its name, if several are wired.")] = None,
    exposure_us: Annotated[float | None, typer.Option(help="In place of the wiring's.")] = None,
    gain_db: Annotated[float | None, typer.Option(help="In place of the wiring's.")] = None,
    lit: Annotated[bool, typer.Option("--lit", help="Light the frame as a cycle would, then go dark.")] = False,
    timeout: Timeout = 30,
    trace: TraceOption = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Save one frame from a camera."""
    from drivers.camera.brightness import brightness
    from drivers.protocols import Exposure
    from imaging.files import write_image

    wiring, devices = _load(config, trace)
    name = chosen_device("camera", camera, devices.cameras, config)
    with ExitStack() as opened:
        opened.callback(devices.cameras[name].close)
        devices.cameras[name].open(Deadline.after(max(timeout, 60)))
        for light, table in wiring.lights.items():
            if lit or table.driver == "sim":  # a simulated light cannot be left on by an earlier command
                opened.callback(devices.lights[light].close)
                devices.lights[light].set_level(table.level, Deadline.after(timeout))
        if devices.cameras[name].hardware_triggered:
            tell(f"Waiting up to {timeout:g} s for the trigger wire.")
        image = devices.cameras[name].grab(Exposure(exposure_us, gain_db), Deadline.after(timeout))
    write_image(out, image)
    row = {"camera": name, "width": image.shape[1], "height": image.shape[0], "bits": 8 * image.itemsize}
    columns = [Column(key, 8) for key in row] + [Column("mean", 4, 2), Column("clipped", 5, 3), Column("out")]
    print_rows([row | brightness(image)._asdict() | {"out": str(out)}], columns, form)


@app.command(context_settings=NEGATIVE_NUMBERS)
def light(
    name: Annotated[str, typer.Argument(help="The light's name in the wiring.")],
    level: Annotated[float, typer.Argument(help="0 is dark and 1 is full.")],
    config: Config = WIRING_FILE,
    trace: TraceOption = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Set a light, and leave it set."""
    lights = _load(config, trace)[1].lights
    lights[chosen_device("light", name, lights, config)].set_level(level, Deadline.after(60))  # closing would darken it
    print_rows([{"light": name, "level": level}], [Column("light", len(name)), Column("level", 5, 3)], form)


@app.command(context_settings=NEGATIVE_NUMBERS)
def stage(
    target: Annotated[str | None, typer.Argument(help='"home", "stop", or an angle in degrees.')] = None,
    config: Config = WIRING_FILE,
    timeout: Timeout = 60,
    trace: TraceOption = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Home, stop or turn the stage, and show where it is. With no target, nothing moves."""
    word, angle_deg = target and target.lower(), None
    if word not in (None, "home", "stop"):
        try:
            angle_deg = float(str(word))
        except ValueError:
            raise InputError(f'The target is "home", "stop" or an angle such as -22.5, not "{target}".') from None
    if (device := _load(config, trace)[1].stage) is None:
        raise InputError(f"{config} wires no stage. Add a [stage] table.")
    deadline = Deadline.after(timeout)
    try:
        device.open(deadline)
        if word == "home":
            device.home(deadline)
        elif word == "stop":
            device.stop()
        elif angle_deg is not None:
            device.move_to(angle_deg, deadline)
        print_rows([{"position_deg": device.position_deg(deadline)}], [Column("position_deg", 0, 3)], form)
    finally:
        device.close()


@app.command()
def cameras(
    device_class: Annotated[str | None, typer.Option(help="With pylon: BaslerGigE, BaslerUsb or BaslerCamEmu.")] = None,
    producer: Annotated[str | None, typer.Option(help="With this GenTL producer, a .cti file.")] = None,
    hikrobot: Annotated[bool, typer.Option("--hikrobot", help="With Hikrobot's installed producers.")] = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """List the cameras within reach, with their serials. On GigE this broadcasts on every network."""
    if [bool(device_class), bool(producer), hikrobot].count(True) != 1:
        raise InputError("Say where to look, with one of --device-class, --producer and --hikrobot.")
    from drivers.camera.genicam import GenicamSettings
    from drivers.camera.isolated import IsolatedCamera
    from drivers.camera.pylon import PylonSettings
    from drivers.protocols import DeviceError

    settings = (
        PylonSettings(driver="pylon", serial="any", device_class=device_class)
        if device_class
        else GenicamSettings(driver="genicam", serial="any", producer=producer)
    )
    try:
        found = IsolatedCamera("any", settings, Path.cwd()).search(Deadline.after(90))
    except DeviceError as error:
        raise StationError(f"The search {error.problem}") from None
    print_rows(map(asdict, found), [Column("serial", 16), Column("model")], form)
    if not found:
        tell("No camera answered. Check its power and cable, and that it is on this computer's subnet.")


@app.command()
def doctor(config: Config = WIRING_FILE, trace: TraceOption = False, form: FormatOption = Format.TABLE) -> None:
    """Try every device, recipe and model, and say what is wrong. Lights come on for a moment; nothing moves."""
    from station.doctor import Finding, Health, examine

    faults: list[str] = []

    def rows(findings: Iterable[Finding]) -> Iterator[dict[str, Any]]:
        for finding in findings:
            faults.extend([finding.item] if finding.status is Health.FAULT else [])
            yield asdict(finding)

    print_rows(rows(examine(*_load(config, trace))), [Column("status", 7), Column("item", 16), Column("detail")], form)
    if faults:
        raise StationError(f"The station is not ready. Look at: {', '.join(dict.fromkeys(faults))}.")


def _load(config: Path, trace: bool) -> "tuple[Wiring, Devices]":
    from drivers.wiring import Devices

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind as on Ctrl+C, so that a moving stage stops
    wiring = load_wiring(config)
    return wiring, Devices.build(wiring, wiring.simulator(), print_trace if trace else None)


def chosen_device(kind: str, name: str | None, wired: Mapping[str, object], config: Path) -> str:
    if not wired:
        raise InputError(f"{config} wires no {kind}. Add a [{kind}s.NAME] table.")
    if name is None and len(wired) == 1:
        return next(iter(wired))
    if name is None or name not in wired:
        problem = f"several {kind}s, so choose one with --{kind}" if name is None else f'no {kind} "{name}"'
        raise InputError(f"{config} wires {problem}. Its {kind}s are: {', '.join(wired)}.")
    return name

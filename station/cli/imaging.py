"""Setting up the imaging: `station sweep` and `station measure`, and `station optics` from its own module."""

import itertools
import re
import signal
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from imaging.clock import Deadline
from imaging.errors import InputError, StationError
from station.cli.devices import Timeout, chosen_device
from station.cli.image_options import Images, list_images
from station.cli.numbers import BOX, numbers_within, parse_box
from station.cli.optics import optics
from station.cli.output import Column, Format, FormatOption, print_rows, tell
from station.cli.wiring_options import WIRING_FILE, Config

if TYPE_CHECKING:
    from imaging.pixels import Image
    from imaging.sharpness import Measures
    from recipes.schema import View

app = typer.Typer()
app.command()(optics)

BoxOption = Annotated[str | None, typer.Option(metavar=BOX, help="Measure only here, such as on the part's face.")]
MAX_VIEWS = 5000
_MEASURES = [Column("sharpness", 0, 1), Column("noise", 5, 2), Column("blur_px", 0, 2), Column("mean", 5, 2)]
_MEASURES += [Column("clipped", 0, 4), Column("clarity", 0, 3)]


@app.command()
def measure(images: Images, box: BoxOption = None, form: FormatOption = Format.TABLE) -> None:
    """Show the sharpness, noise, blur and clipped share of image files."""
    from imaging import sharpness
    from imaging.files import read_image

    paths, area = list_images(images), parse_box(box, "--box") if box else None

    def row(path: Path) -> dict[str, Any]:
        image = read_image(path, colour=True)
        try:
            return {"source": str(path), **_figures(sharpness.measure(image, area, most_px=sharpness.THOROUGH_PX))}
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    print_rows(map(row, paths), [Column("source", max(len(str(path)) for path in paths)), *_MEASURES], form)


@app.command()
def sweep(
    config: Config = WIRING_FILE,
    angles: Annotated[str | None, typer.Option(help="Stage angles, as 17,19.5,22. Without them nothing moves.")] = None,
    light: Annotated[
        list[str] | None, typer.Option(metavar="NAME=LEVELS", help="As dome=0.5,1. By default each alone, then all.")
    ] = None,
    exposures_us: Annotated[str | None, typer.Option(help="As 2000,4000. By default, up to where it clips.")] = None,
    box: BoxOption = None,
    max_clipped: Annotated[float, typer.Option(min=0, max=1, help="The share of pixels that may be white.")] = 0.005,
    camera: Annotated[str | None, typer.Option(help="Its name, if several are wired.")] = None,
    home: Annotated[bool, typer.Option("--home", help="Home the stage first.")] = False,
    save: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep every frame there.")] = None,
    timeout: Timeout = 60,
    form: FormatOption = Format.TABLE,
) -> None:
    """Try stage angles, lights and exposures on one part, and recommend the best as lines for a recipe."""
    from drivers.wiring import Devices
    from imaging.files import write_image
    from station import sweep as sweeping
    from station.control.rig import Rig
    from station.wiring import Wiring

    wiring = Wiring.load(config)
    name = chosen_device("camera", camera, wiring.cameras, config)
    usual = {light_name: each.level for light_name, each in wiring.lights.items()}
    angles_deg = numbers_within(angles, "--angles") if angles else []
    times_us = numbers_within(exposures_us, "--exposures-us", 1) if exposures_us else []
    lightings = _lightings(light, usual, config) if light else sweeping.usual_lightings(usual)
    if (angles_deg or home) and not wiring.stage:
        raise InputError(f"{config} wires no stage. Add a [stage] table, or leave out --angles and --home.")
    least, greatest = wiring.stage.travel_deg if wiring.stage else (0, 0)
    if beyond := [angle for angle in angles_deg if not least <= angle <= greatest]:
        raise InputError(f"The stage cannot go to {beyond[0]:g}°. It travels {least:g}° to {greatest:g}°.")
    if max(len(angles_deg), 1) * len(lightings) * max(len(times_us), 1) > MAX_VIEWS:
        raise InputError(f"That is over {MAX_VIEWS} views. Sweep coarsely first, and then around the best.")
    trials: list[sweeping.Trial] = []

    def keep(view: "View", image: "Image") -> None:
        if save:
            write_image(save / f"{len(trials) + 1:04}.png", image)

    def rows() -> Iterator[dict[str, Any]]:
        first_us = wiring.cameras[name].exposure_us or sweeping.FIRST_EXPOSURE_US
        for trial in run.run(angles_deg, lightings, times_us, first_us):
            trials.append(trial)
            lit = {"lights": _lit(trial.view.lights)} if form is Format.TABLE else {}
            yield {"frame": len(trials), **_row(trial.view, trial.measures), **lit, "fault": run.fault(trial)}

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind as on Ctrl+C, so that a moving stage stops
    wired = Devices.build(wiring, sweeping.still_simulator() if wiring.simulated else None)
    rig = Rig(Devices({name: wired.cameras[name]}, wired.lights, wired.stage if angles_deg or home else None), usual)
    run = sweeping.Sweep(rig, name, parse_box(box, "--box") if box else None, max_clipped, timeout, keep)
    columns = [Column("frame", 0, 0), Column("stage_deg", 0, 1), Column("lights", max(len(_lit(x)) for x in lightings))]
    try:
        rig.open(Deadline.after(max(timeout, 60)))
        if rig.devices.stage and wiring.stage and (home or wiring.stage.driver == "sim"):
            rig.devices.stage.home(Deadline.after(timeout))
        if wired.cameras[name].hardware_triggered:
            tell(f"Each frame waits up to {timeout:g} s for the trigger wire.")
        print_rows(rows(), [*columns, Column("exposure_us", 0, 0), *_MEASURES, Column("fault")], form)
    finally:
        rig.close()
    if (best := run.best(trials)) is None:
        raise StationError(
            "No view can be recommended: each is clipped, dark, or shows nothing but noise. Check the lens cap, "
            "the focus and the lights, give --box to leave out a backlight or a glint, or try other --exposures-us."
        )
    number, lines = trials.index(best) + 1, sweeping.recipe_lines(best.view)
    if form is Format.JSONL:
        print_rows([{"best": number, **_row(best.view, best.measures), "recipe": lines}], [], form)
    else:
        print(f"\n# Frame {number} is the best. For recipe.toml:\n{lines}", end="")


def _lightings(texts: list[str], usual: dict[str, float], config: Path) -> list[Mapping[str, float]]:
    """Every mix of the levels. A light that is not named stays as the wiring has it."""
    levels: dict[str, list[float]] = {}
    for text in texts:
        if not (match := re.fullmatch(r"\s*(.+?)\s*=([^=]+)", text)):
            raise InputError(f'--light takes a name and levels, such as dome=0.5,1; "{text}" is not that.')
        levels.setdefault(chosen_device("light", match[1], usual, config), []).extend(
            numbers_within(match[2], "--light", 0, 1)
        )
    mixes = itertools.islice(itertools.product(*levels.values()), MAX_VIEWS + 1)
    return [usual | dict(zip(levels, mix, strict=True)) for mix in mixes]


def _lit(levels: Mapping[str, float]) -> str:
    return " ".join(f"{name}={level:g}" for name, level in levels.items() if level) or "-"


def _row(view: "View", measures: "Measures") -> dict[str, Any]:
    return {"stage_deg": view.stage_deg, "lights": view.lights, "exposure_us": view.exposure_us, **_figures(measures)}


def _figures(measures: "Measures") -> dict[str, float | None]:
    return {key: value and round(value, 5) for key, value in {**asdict(measures), "clarity": measures.clarity}.items()}

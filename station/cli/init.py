"""`station init`."""

from pathlib import Path
from typing import Annotated

import typer

from station.cli.output import tell

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="It is made if need be. Nothing in it is overwritten.")],
) -> None:
    """Write a folder to start from: wiring, recipes and a calibration that run at once, on the simulator."""
    from station.starter import write_starter

    write_starter(folder)
    tell(
        f"{folder.absolute()} now has station.toml, recipes and calibration.json. Every device is simulated.\n"
        "Start it there with `station run`. The comments in station.toml say how to switch to real devices."
    )

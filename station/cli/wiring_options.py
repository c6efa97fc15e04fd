"""What the commands that read `station.toml` share."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from imaging.errors import InputError
from station.cli.output import tell

if TYPE_CHECKING:
    from station.wiring import Wiring

Config = Annotated[Path, typer.Option(help="The wiring file.")]
TraceOption = Annotated[bool, typer.Option("--trace", help="Show the bytes to and from lights and the stage.")]
WIRING_FILE = Path("station.toml")
_STARTED_S = time.monotonic()


def load_wiring(config: Path) -> "Wiring":
    from station.wiring import Wiring

    if config == WIRING_FILE and not config.exists():
        raise InputError(f"There is no {config} here. Name one with --config, or write one with `station init DIR`.")
    return Wiring.load(config)


def print_trace(place: str, direction: str, data: bytes) -> None:
    from drivers.link import printable

    tell(f"{time.monotonic() - _STARTED_S:9.3f} {place} {direction} {printable(data)}")

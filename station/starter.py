"""A working folder to start from: the wiring of a simulated cell, with its recipes and its calibration."""

import os
import shutil
import tempfile
from pathlib import Path

from drivers.sim.cell import feeding_cell
from imaging.errors import InputError
from station.demo.line import commission
from station.wiring import Wiring

TEMPLATE = Path(__file__).with_suffix(".toml")
WIRING = "station.toml"
NAMES = ("recipes", "calibration.json", WIRING)  # the wiring last, so that a folder that has one is complete


def write_starter(folder: Path) -> None:
    """All or nothing, and never over anything."""
    _refuse_if_taken(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".part", ".", folder) as draft:
            commission(Wiring.load(Path(shutil.copyfile(TEMPLATE, Path(draft, WIRING)))), feeding_cell(seed=0))
            _refuse_if_taken(folder)
            for name in NAMES:
                Path(draft, name).rename(folder / name)
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}.") from None


def _refuse_if_taken(folder: Path) -> None:
    if taken := [name for name in reversed(NAMES) if os.path.lexists(folder / name)]:
        raise InputError(f"{folder} already has {', '.join(taken)}, so nothing was written. Name another folder.")

"""Images and boxes as they are typed on a command line."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from imaging.errors import InputError

if TYPE_CHECKING:
    from imaging.geometry import Box

Images = Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Image files, or folders of them.")]
BOX = "X,Y,WIDTH,HEIGHT"


def list_images(paths: list[Path]) -> list[Path]:
    """The files as given, and each folder's images by name. Subfolders are not searched."""
    from imaging.files import IMAGE_SUFFIXES, is_image_name

    images: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        listed = sorted(filter(is_image_name, path.glob("*"))) if path.is_dir() else [path]
        if not listed:
            raise InputError(f"{path} holds no images ({', '.join(IMAGE_SUFFIXES)}). Subfolders are not searched.")
        images += listed
    return images


def parse_box(text: str, option: str) -> "Box":
    from imaging.geometry import Box
    from recipes.drafting import numbers

    box = Box(*map(round, numbers(text, option, BOX)))
    if min(box.width, box.height) < 1:
        raise InputError(f'{option} takes {BOX}, and "{text}" has no area.')
    return box


def parse_numbers(text: str, option: str, least: float, greatest: float = math.inf) -> list[float]:
    try:
        values = [float(word) for word in re.split(r"[,;\s]+", text.strip("[](),; "))]
    except ValueError:
        raise InputError(f'{option} takes numbers with commas between, such as 1,2.5; "{text}" is not that.') from None
    if wrong := [value for value in values if not (math.isfinite(value) and least <= value <= greatest)]:
        span = f"from {least:g} to {greatest:g}" if greatest < math.inf else f"of {least:g} or more"
        raise InputError(f"{option} takes numbers {span}, not {wrong[0]:g}.")
    return values

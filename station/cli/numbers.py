"""Numbers as they are typed on a command line, also with a Chinese keyboard's wide digits and commas."""

import math
import re
import unicodedata
from typing import TYPE_CHECKING

from imaging.errors import InputError

if TYPE_CHECKING:
    from imaging.geometry import Box

BOX = "X,Y,WIDTH,HEIGHT"


def numbers(text: str, option: str, meaning: str) -> list[float]:
    """As many as `meaning` names, such as X,Y."""
    if len(values := _listed(text)) != len(meaning.split(",")):
        raise InputError(f'{option} takes {meaning}, with a point for decimals; "{text}" is not that.')
    return values


def numbers_within(text: str, option: str, least: float = -math.inf, greatest: float = math.inf) -> list[float]:
    if not (values := _listed(text)):
        raise InputError(f'{option} takes numbers with commas between, such as 1,2.5; "{text}" is not that.')
    if wrong := [value for value in values if not least <= value <= greatest]:
        span = f"from {least:g} to {greatest:g}" if greatest < math.inf else f"of {least:g} or more"
        raise InputError(f"{option} takes numbers {span}, not {wrong[0]:g}.")
    return values


def parse_box(text: str, option: str) -> "Box":
    from imaging.geometry import Box

    box = Box(*map(round, numbers(text, option, BOX)))
    if min(box.width, box.height) < 1:
        raise InputError(f'{option} takes {BOX}, and "{text}" has no area.')
    return box


def whole_pair(text: str, what: str, least: int, most: int) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX*,\u00d7]\s*(\d{1,9})\s*", unicodedata.normalize("NFKC", text))
    if not match or not all(least <= int(number) <= most for number in match.groups()):
        raise InputError(f'{what} is two whole numbers from {least} to {most} with an x between, and not "{text}".')
    return int(match[1]), int(match[2])


def positive(value: float, option: str) -> float:
    if not 0 < value < 1e6:
        raise InputError(f"{option} must be a length above 0, and not {value:g}.")
    return value


def _listed(text: str) -> list[float]:
    """Nothing, unless all are finite numbers. Between semicolons, a comma marks the decimals."""
    plain = unicodedata.normalize("NFKC", text).strip("[](),; ")
    words = plain.replace(",", ".").split(";") if ";" in plain else re.split(r"[,\s]+", plain)
    try:
        values = [float(word) for word in words]
    except ValueError:
        return []
    return values if all(map(math.isfinite, values)) else []

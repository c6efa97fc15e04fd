"""The numbers that calibration commands take as options."""

import re

from imaging.errors import InputError


def whole_pair(text: str, what: str, least: int, most: int) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX*,\u00d7]\s*(\d{1,9})\s*", text)
    if not match or not all(least <= int(number) <= most for number in match.groups()):
        raise InputError(f'{what} is two whole numbers from {least} to {most} with an x between, and not "{text}".')
    return int(match[1]), int(match[2])


def positive(value: float, option: str) -> float:
    if not 0 < value < 1e6:
        raise InputError(f"{option} must be a length above 0, and not {value:g}.")
    return value

"""The station's codes in plain words."""

from station.hmi.words import t


def name_of(word: str | None) -> str:
    return t((word or "").replace("_", " ").capitalize())


def advice_for(word: str | None) -> str:
    return ""

"""The station's codes in plain words: what each is called, and what an operator does about it.

They are data, in `reasons.toml`, with both languages side by side.
"""

import tomllib
from functools import cache
from pathlib import Path

from station.hmi.words import language


@cache
def explained() -> dict[str, dict[str, list[str]]]:
    """By code word and language: the name, and the advice if there is any."""
    table = tomllib.loads(Path(__file__).with_name("reasons.toml").read_text("utf-8"))
    devices, faults = table.pop("devices"), table.pop("faults")
    for kind, device in devices.items():
        for fault, texts in faults.items():
            filled = {code: [text.format(device=device[code]) for text in texts[code]] for code in texts}
            table[f"{kind}_{fault}"] = {code: [text[0].upper() + text[1:] for text in filled[code]] for code in texts}
    return table


def name_of(word: str | None) -> str:
    """Of a state, verdict, reason, pose source or recovery step."""
    entry = explained().get(word or "")
    return entry[language.get()][0] if entry else (word or "").replace("_", " ").capitalize()


def advice_for(word: str | None) -> str:
    entry = explained().get(word or "")
    return "".join(entry[language.get()][1:]) if entry else ""

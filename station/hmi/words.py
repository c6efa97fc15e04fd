"""English and Chinese. The English is the key, and each package keeps its Chinese in files named `zh*.toml`."""

import re
import tomllib
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from station.link.settings import Language

LANGUAGES: dict[Language, str] = {"en": "English", "zh": "中文"}
LANGUAGE_COOKIE = "station_language"
LONGEST_RETOLD = 1000
language: ContextVar[Language] = ContextVar("language", default="en")
_FIELD = re.compile(r"\{(\w+)[^}]*\}")


@cache
def catalogue() -> dict[str, str]:
    files = sorted(Path(__file__).parent.rglob("zh*.toml"))
    return {key: text for file in files for key, text in tomllib.loads(file.read_text("utf-8")).items()}


def t(english: str, /, **values: object) -> str:
    """In the language of the page or request at hand."""
    text = english if language.get() == "en" else catalogue().get(english, english)
    return text.format(**values) if values else text


def mark(english: str) -> str:
    """Text that `t` is given later. The mark lets the test of the catalogues find it."""
    return english


def retell(message: str) -> str:
    """A finished English message, such as the controller's, if a catalogue has it or a template that fits it."""
    if language.get() == "en" or len(message) > LONGEST_RETOLD:
        return message
    if message in catalogue():
        return catalogue()[message]
    for pattern, text in _templates():
        if found := pattern.fullmatch(message):
            return _FIELD.sub(lambda field: found[field[1]], text)
    return message


@cache
def _templates() -> list[tuple[re.Pattern[str], str]]:
    """Of whole sentences alone, as a short label would fit too much."""
    templates = []
    for english, text in sorted(catalogue().items(), key=lambda entry: -len(entry[0])):
        pieces = _FIELD.split(english)
        words, names = pieces[::2], pieces[1::2]
        if names and len(set(names)) == len(names) and english.endswith(".") and len("".join(words)) > 12:
            fields = [f"(?P<{name}>.+?)" for name in names]
            pattern = "".join(re.escape(word) + field for word, field in zip(words, [*fields, ""], strict=True))
            templates.append((re.compile(pattern), text))
    return templates

"""TOML files that people type, read into pydantic models with errors that name the file, the key and the fix."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from imaging.errors import InputError
from imaging.text import read_text

MAX_FILE_MB = 1
MAX_KEY_PARTS = 32
MAX_FAULTS_SHOWN = 20
# tomllib's time and memory grow with the square of a dotted key's length.
_DEEP_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_KEY_PARTS}}}""")


def _portable(name: object) -> object:
    """A path typed on Windows opens everywhere."""
    if not isinstance(name, str):
        return name
    if re.search(r"[\x00-\x1f]", name):
        raise ValueError("between double quotes, a backslash changes the letter after it. Write the path with /.")
    return name.replace("\\", "/")


FileName = Annotated[str, BeforeValidator(_portable)]
FilePath = Annotated[Path, BeforeValidator(_portable)]


class Settings(BaseModel):
    """A table of a settings file. A validator's ValueError is shown as written."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        # Ahead of the fields, so that a mistyped key is one error and not also a missing key.
        if isinstance(table, dict) and cls.model_config["extra"] == "forbid":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in (key for key in table if key not in known):
                close = difflib.get_close_matches(str(key).lower(), known, n=1)
                fix = f'Did you mean "{close[0]}"?' if close else f"The keys here are: {', '.join(known)}."
                raise PydanticCustomError("unknown_key", "unknown key. {fix}", {"key": str(key), "fix": fix})
        return table

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.parse(parse_toml(read_settings(path), str(path)), str(path))

    @classmethod
    def parse(cls, table: dict[str, Any], source: str) -> Self:
        """Validate a table; `source` says in an error where it came from."""
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            # A list whose items are wrong is also reported as too short, which would mislead.
            faults = [fault for fault in error.errors() if fault["type"] != "too_short"] or error.errors()
            lines = [f"{source}: {_explain(fault)}" for fault in faults[:MAX_FAULTS_SHOWN]]
            raise InputError("\n".join(lines)) from None


def read_settings(path: Path) -> str:
    return read_text(path, MAX_FILE_MB, "a settings file")


def parse_toml(text: str, source: str) -> dict[str, Any]:
    too_deep = InputError(f"{source} is nested too deeply for a settings file.")
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise InputError(f"{source} is not valid TOML: {error}. {_advice(text, str(error))}") from None


def _advice(text: str, error: str) -> str:
    """A wide comma, or a space from a web page, looks right in an editor."""
    if place := re.search(r"line (\d+), column (\d+)", error):
        sign = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not sign.isascii() and not sign.isalpha():
            return (
                f"There is a {unicodedata.name(sign, 'special sign').lower()} there. Type the plain one in its place."
            )
    return "Text needs straight quotes, a decimal needs a point, and a path needs / or single quotes."


def key_text(steps: Sequence[str | int]) -> str:
    """As in `locate.levels[1].box`: people count from 1."""
    return "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step[:80]}" for step in steps).lstrip(".")


def _explain(fault: ErrorDetails) -> str:
    key = key_text([*fault["loc"], fault["ctx"]["key"]] if fault["type"] == "unknown_key" else fault["loc"])
    if fault["type"] == "missing":
        problem = "is missing. Add it."
    elif fault["type"] in ("unknown_key", "value_error"):
        problem = fault["msg"].removeprefix("Value error, ")
    else:
        problem = f"{fault['msg']}; found {repr(fault['input'])[:80]}."
    return f"{key}: {problem}" if key else problem

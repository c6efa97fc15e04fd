"""Changing keys of a `recipe.toml`, and leaving the rest as it was typed."""

import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from imaging.files import replacing
from imaging.settings import read_settings
from recipes.folder import RECIPE_FILE
from recipes.schema import Recipe

Key = tuple[str | int, ...]


def set_keys(folder: Path, values: Mapping[Key, Any]) -> None:
    path = folder / RECIPE_FILE
    text = with_values(read_settings(path), values)
    Recipe.parse(tomllib.loads(text), str(path))
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\r\n" if b"\r\n" in path.read_bytes() else "\n")


def with_values(text: str, values: Mapping[Key, Any]) -> str:
    """Among dotted keys, a new [header] would swallow the keys that follow it, so a new table is inline there.

    Comments are lost only if tomlkit misplaces that too.
    """
    wanted = _changed(tomllib.loads(text), values, dict)
    for new_table in (dict, tomlkit.inline_table):
        with suppress(ValueError):
            if tomllib.loads(edited := tomlkit.dumps(_changed(tomlkit.parse(text), values, new_table))) == wanted:
                return edited
    return tomlkit.dumps(wanted)


def _changed(document: Any, values: Mapping[Key, Any], new_table: Callable[[], Any]) -> Any:
    """A value that is a table sets each of its keys."""
    for key, value in values.items():
        steps, keys = (key, value) if isinstance(value, dict) else (key[:-1], {key[-1]: value})
        table = document
        for step in steps:
            if isinstance(step, str) and step not in table:
                table[step] = new_table()
            table = table[step]
        table.update(keys)
    return document

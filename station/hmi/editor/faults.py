"""What is wrong with a draft, in the schema's own words, each with the key that it is about."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from imaging.errors import InputError
from imaging.settings import key_text
from recipes.archive import is_plain
from recipes.folder import RECIPE_FILE
from recipes.schema import Recipe
from recipes.snapshot import Key, named_files
from station.hmi.editor.document import Table

_KEYED = re.compile(r"((?:views\.[^:]*)|[\w.\[\]]+): (.+)")


@dataclass(frozen=True)
class Fault:
    key: str
    problem: str

    def under(self, key: Key) -> bool:
        text = key_text(key)
        return self.key == text or self.key.startswith((f"{text}.", f"{text}["))


def faults_in(error: Exception, folder: Path) -> list[Fault]:
    """Where the draft lies on the server means nothing to its reader."""
    lines = str(error).replace(f"{folder}{os.sep}", "").splitlines()
    bare = (line.removeprefix(f"{RECIPE_FILE}: ") for line in lines)
    return [Fault(*found.groups()) if (found := _KEYED.fullmatch(line)) else Fault("", line) for line in bare]


def check(table: Table, folder: Path) -> tuple[Recipe | None, list[Fault]]:
    """A draft may name only its own files, or it could read any on the server."""
    try:
        recipe = Recipe.parse(table, RECIPE_FILE)
    except InputError as error:
        return None, faults_in(error, folder)
    strays = [
        Fault(key_text(key), f'"{name}" is not among the files of this draft. Upload it.')
        for key, name in named_files(recipe).items()
        if not (is_plain(name) and (folder / name).is_file())
    ]
    return None if strays else recipe, strays
